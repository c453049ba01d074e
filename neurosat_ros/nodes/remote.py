"""Steer, arm, stop and read a running graph, for those who have no `ros2` command."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import rclpy
from geometry_msgs.msg import QuaternionStamped
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import Empty
from std_srvs.srv import Trigger

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.msg import Checkpoint, ControlStatus, Heartbeat
from neurosat_ros.nodes import network
from neurosat_ros.nodes.fallback.steering import STOPPED
from neurosat_ros.nodes.link.messages import LATCHED, RELIABLE, rate_message, set_quaternion, stamped

RETRY = 0.5  # s; a message can be lost until both ends have found each other
STOP_RETRY = 0.05  # s, as a stop is urgent


class Remote(Node):
    def __init__(self, namespace: str, timeout: float) -> None:
        super().__init__(
            f"_neurosat_{os.getpid()}", namespace=f"/{namespace.strip('/')}", start_parameter_services=False
        )
        self._deadline, self._statuses = time.monotonic() + timeout, list[ControlStatus]()
        self.create_subscription(ControlStatus, "status", self._statuses.append, LATCHED)

    def _until(self, done: Callable[[], Any], attempt: Callable[[], Any] = lambda: None, retry: float = RETRY) -> None:
        again = 0.0
        while not done():
            if (now := time.monotonic()) > self._deadline:
                topics = [
                    name for name, kinds in self.get_topic_names_and_types() if "neurosat_ros/msg/Heartbeat" in kinds
                ]
                others = {name.rpartition("/")[0] or "/" for name in topics} - {self.get_namespace()}
                hint = f"try --namespace {' or '.join(sorted(others))}" if others else "is a run under way?"
                raise UserError(f"no answer from pid_fallback in the namespace {self.get_namespace()}; {hint}")
            if now > again:
                attempt()
                again = now + retry
            rclpy.spin_once(self, timeout_sec=0.02)

    def status(self) -> ControlStatus:
        self._until(lambda: self._statuses)
        return self._statuses[-1]

    def arm(self) -> str:
        """It asks until it is granted, as the node or a driver may be starting."""
        client, answers = self.create_client(Trigger, "arm"), list[Trigger.Response]()

        def ask() -> None:
            client.call_async(Trigger.Request()).add_done_callback(lambda future: answers.append(future.result()))

        self._until(client.service_is_ready)
        try:
            self._until(lambda: any(answer.success for answer in answers), ask)
        except UserError as silence:
            raise UserError(answers[-1].message if answers else str(silence)) from None
        return str(next(answer.message for answer in answers if answer.success))

    def stop(self) -> str:
        """By `stop_request`, which the other nodes keep for a pid_fallback that is away."""
        requests, copies, beats = self.create_publisher(Empty, "stop_request", RELIABLE), list[Any](), list[Any]()
        self.create_subscription(Checkpoint, "checkpoint_copy", copies.append, LATCHED)
        self.create_subscription(Heartbeat, "heartbeat", beats.append, RELIABLE)

        def stopped() -> bool:
            return bool(self._statuses) and self._statuses[-1].state == ControlStatus.STOPPED

        def commissioning_ended() -> bool:
            return any((beat.role, beat.state) == ("commissioning", Heartbeat.ENDED) for beat in beats)

        try:
            self._until(lambda: stopped() or commissioning_ended(), lambda: requests.publish(Empty()), STOP_RETRY)
        except UserError:
            if not any(copy.state == ControlStatus.STOPPED for copy in copies):
                raise
            return "pid_fallback is away; the other nodes keep the stop for it, until `arm` is called"
        return STOPPED if stopped() else "commissioning has ended, with zero torque"

    def _follows(self, setpoint: Floats) -> bool:
        status = self.status()
        if status.scripted:
            raise UserError(
                "this run follows its scenario's setpoints; to steer by hand, start it with scenario manual"
            )
        if status.state == ControlStatus.STOPPED:
            raise UserError(f"the run is stopped ({status.reason}); call `neurosat arm` first")
        if len(setpoint) == 4:
            return bool(np.abs(status.attitude_setpoint - setpoint).max() < 1e-9)
        return np.array_equal(status.setpoint, setpoint) and bool(np.isnan(status.attitude_setpoint).all())

    def steer(self, setpoint: Floats) -> None:
        """A rate, or a unit quaternion. Returns once pid_fallback says that it has it."""
        self._follows(setpoint)
        if len(setpoint) == 3:
            topic, message = "rate_setpoint", rate_message(time.time_ns(), setpoint)
        elif self.status().can_point:
            topic, message = "attitude_setpoint", stamped(QuaternionStamped(), time.time_ns())
            set_quaternion(message.quaternion, setpoint)
        else:
            raise UserError("this run cannot read the attitude; that takes an Imu, and `driver.rate: imu`")
        publisher, seen = self.create_publisher(type(message), topic, RELIABLE), len(self._statuses)
        self._until(publisher.get_subscription_count)
        self._until(
            lambda: len(self._statuses) > seen and self._follows(setpoint),
            lambda: publisher.publish(message),
        )


@contextmanager
def connected(namespace: str, chosen_network: str, timeout: float) -> Iterator[Remote]:
    network.enter(chosen_network)
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    remote = Remote(namespace, timeout)
    try:
        yield remote
    finally:
        remote.destroy_node()
        rclpy.shutdown()
