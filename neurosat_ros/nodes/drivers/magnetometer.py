"""A real magnetometer, which cannot be read while the coils beside it are on.

So the two take turns. A reading counts once the coils have been off for the driver's time-out. It then serves for
`SERVES`, carried along by the gyro. After that the field is unknown, upon which the cycle turns the coils off.
"""

import math

import numpy as np
from sensor_msgs.msg import MagneticField

from neurosat_ros.arrays import Floats
from neurosat_ros.nodes.drivers.readings import NO_DATA
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.link.messages import SENSOR, vector_of
from neurosat_ros.physics.quaternions import to_body, to_inertial, turned
from neurosat_ros.spec.base import UNTURNED
from neurosat_ros.telemetry.schemas import stamp_of

SERVES = 4.0  # time-outs, so that the coils are on for about three quarters of the time
STRONGEST = 0.01  # T: some ten times what a Helmholtz cage makes. A field in gauss or microtesla reads far more
UNKNOWN = np.full(3, np.nan)


class FieldReadings:
    def __init__(self, node: GraphNode) -> None:
        driver, self._clock = node.scenario.satellite.driver, node.clock
        self.topic = node.resolve_topic_name(driver.field_topic)
        self.settling = driver.stale_after(node.scenario.period)  # s
        self._mounting = to_inertial(np.array(driver.mounting), np.eye(3))
        self._clean_from = self._clock.seconds() + self.settling  # a predecessor may have left the coils on
        self._clean: Floats | None = (
            None  # only the newest: after a hold-up, older ones are spoilt though they come late
        )
        self._field, self._read_at, self._taken_at = UNKNOWN, -math.inf, 0.0
        self._stamp, self._heard_at = 0, -math.inf
        self.newest = UNKNOWN  # T in the body frame, whatever the coils do and however strong
        node.create_subscription(MagneticField, driver.field_topic, self._on_field, SENSOR)

    def _on_field(self, message: MagneticField) -> None:
        stamp = stamp_of(message)
        if 0 != stamp == self._stamp or message.magnetic_field_covariance[0] == NO_DATA:
            return
        self._stamp, self._heard_at = stamp, self._clock.seconds()
        self.newest = vector_of(message.magnetic_field) @ self._mounting
        if self._heard_at >= self._clean_from and math.hypot(*self.newest) < STRONGEST:
            self._clean = self.newest

    def coils_commanded(self, on: bool) -> None:
        self._clean_from = math.inf if on else min(self._clean_from, self._clock.seconds() + self.settling)

    def take(self, rate: Floats) -> Floats:
        """Once a period: the outside field in the body frame, or NaN if the coils must be off."""
        now = self._clock.seconds()
        if self._clean is not None:
            self._field, self._read_at, self._clean = self._clean, now, None
        elif now - self._read_at < SERVES * self.settling:
            self._field = to_body(turned(np.array(UNTURNED), rate * (now - self._taken_at)), self._field)
        else:
            self._field = UNKNOWN
        self._taken_at = now
        return self._field

    @property
    def trouble(self) -> str:
        """Why there is no field to work with, if so."""
        if self._clock.seconds() - self._heard_at > SERVES * self.settling:
            return f"no field comes on {self.topic}"
        if not math.hypot(*self.newest) < STRONGEST and self._clean_from < self._heard_at:
            return f"the field on {self.topic} is NaN, or not in tesla"
        return ""
