"""The simulator's topics."""

import time

import numpy as np
from geometry_msgs.msg import PoseStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from neurosat_ros.arrays import Floats
from neurosat_ros.msg import AttitudeRate, PointingSample, TrueState
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.lifecycle.placement import guided, relayed
from neurosat_ros.nodes.link.messages import rate_message, set_quaternion, stamped, to_time
from neurosat_ros.nodes.link.pointing_samples import pointing_message
from neurosat_ros.physics.environment import sky_of
from neurosat_ros.physics.signals import Nanos
from neurosat_ros.physics.state import State
from neurosat_ros.simulation.simulator import Simulator
from neurosat_ros.telemetry.schemas import SIMULATED


class StatePublisher:
    def __init__(self, node: GraphNode) -> None:
        publisher, self._joints = node.peers.publisher, node.scenario.satellite.joint_names
        listeners = ("pid_fallback", "recorder", *["neurocontroller"] * (not relayed(node.scenario)))
        self._setpoints = None if node.scenario.manual else publisher(AttitudeRate, "rate_setpoint", *listeners)
        self._wheels = publisher(JointState, "wheel_states", *listeners)
        self._rates = publisher(AttitudeRate, "rate", *listeners)
        self._pointing = publisher(PointingSample, "pointing", *listeners) if guided(node.scenario) else None
        self._sky = sky_of(node.scenario) if node.scenario.orbit else None
        self.epoch = 0  # the stamp of the first sample
        self._attitudes = publisher(PoseStamped, "attitude", "recorder")
        self._truths = publisher(TrueState, "true_state", "recorder")
        self._clocks = publisher(Clock, "clock", "recorder")

    def pointing(self, stamp: int, simulator: Simulator) -> None:
        if self._pointing:
            self._pointing.publish(stamped(pointing_message(simulator.measurement, simulator.request), stamp))

    def _placed(self, stamps: Nanos, states: State) -> State:
        """With the orbit's position and velocity, or else those that thrusters gave, or else zeros."""
        if self._sky:
            around = self._sky.at((stamps - self.epoch) / 1e9)
            return states._replace(position=around.position, velocity=around.velocity)
        if states.position is None:
            return states._replace(position=np.zeros_like(states.rate), velocity=np.zeros_like(states.rate))
        return states

    def setpoint(self, stamp: int, setpoint: Floats) -> None:
        if self._setpoints:
            self._setpoints.publish(rate_message(stamp, setpoint))

    def wheels(self, stamp: int, speeds: Floats) -> None:
        states = stamped(JointState(name=self._joints), stamp)
        states.header.frame_id, states.velocity = SIMULATED, speeds.tolist()
        self._wheels.publish(states)

    def rate(self, stamp: int, rate: Floats) -> float:
        """It completes a sample. Returns the steady time at which it was sent."""
        message, sent_at = rate_message(stamp, rate), time.monotonic()
        self._rates.publish(message)
        return sent_at

    def attitude(self, stamp: int, state: State) -> None:
        pose = stamped(PoseStamped(), stamp)
        place = pose.pose.position
        set_quaternion(pose.pose.orientation, state.attitude)
        place.x, place.y, place.z = np.asarray(self._placed(np.array([stamp]), state.at(None)).position)[0].tolist()
        pose.header.frame_id = "inertial"
        self._attitudes.publish(pose)
        self._clocks.publish(Clock(clock=to_time(stamp)))

    def truth(self, stamps: Nanos, states: State) -> None:
        states = self._placed(stamps, states)
        for row, stamp in enumerate(stamps.tolist()):
            state = states.at(row)
            truth = TrueState(quaternion=state.attitude, rate=state.rate, wheel_speeds=state.wheel_speeds.tolist())
            truth.position, truth.velocity = state.position, state.velocity
            if state.deflections is not None:
                truth.deflections = state.deflections.tolist()
            self._truths.publish(stamped(truth, stamp))
