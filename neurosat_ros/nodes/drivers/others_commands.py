"""What another controller gives the wheels. In shadow mode our laws are told that, as their filters need the truth."""

import math
from typing import Any

import numpy as np
from std_msgs.msg import Float64MultiArray

from neurosat_ros.arrays import Floats
from neurosat_ros.msg import WheelTorque
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.link.messages import SENSOR


class OthersCommands:
    """Its torques where they are published. Otherwise the torques that explain the change of the wheels' speeds."""

    def __init__(self, node: GraphNode) -> None:
        craft, self._clock, self._period = node.scenario.satellite, node.clock, node.scenario.period
        self._stale_after = craft.driver.stale_after(self._period)
        self._inertia, self._max_torque = craft.per_wheel("inertia"), craft.per_wheel("max_torque")
        self._coulomb, self._viscous = craft.per_wheel("coulomb_friction"), craft.per_wheel("viscous_friction")
        self._heard: list[Floats] = []  # since the last sample
        self._newest, self._heard_at = 0 * self._inertia, -math.inf
        self._speeds = np.nan * self._inertia
        if craft.driver.command == "effort":
            node.create_subscription(Float64MultiArray, craft.driver.command_topic, lambda m: self._on(m.data), SENSOR)
        else:
            node.create_subscription(WheelTorque, "wheel_torque", lambda m: self._on(m.torque), SENSOR)

    def _on(self, torque: Any) -> None:
        if len(torque) == len(self._inertia) and np.isfinite(torque).all():
            self._newest, self._heard_at = np.array(torque), self._clock.seconds()
            self._heard = [*self._heard[-SENSOR.depth :], self._newest]

    def applied(self, speeds: Floats) -> Floats:
        """Once a sample, with its wheel speeds: the torques of the period that has just ended."""
        heard, self._heard = self._heard, []
        before, self._speeds = self._speeds, speeds
        if self._clock.seconds() - self._heard_at < self._stale_after:
            torque = np.mean(heard, axis=0) if heard else self._newest
        else:
            friction = self._coulomb * np.sign(speeds) + self._viscous * speeds
            torque = np.nan_to_num(self._inertia * (speeds - before) / self._period + friction)
        return np.clip(torque, -self._max_torque, self._max_torque)
