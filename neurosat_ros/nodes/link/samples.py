"""Where a controller's samples come from: the simulator's topics joined by stamp, a driver, or pid_fallback."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sensor_msgs.msg import JointState

from neurosat_ros.control.contract import Measurement, Request
from neurosat_ros.msg import AttitudeRate, ControlSample, PointingSample
from neurosat_ros.nodes.drivers.magnetometer import FieldReadings
from neurosat_ros.nodes.drivers.readings import GyroReadings, WheelReadings
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.lifecycle.placement import guided, relayed
from neurosat_ros.nodes.link.clock import LONGEST_GAP
from neurosat_ros.nodes.link.messages import NEWEST, SENSOR, by_joint, vector_of
from neurosat_ros.nodes.link.pointing_samples import with_pointing
from neurosat_ros.telemetry.schemas import SIMULATED, stamp_of

MOST_UNJOINED = 100  # stamps of which only some topics have come


class Sample(NamedTuple):
    stamp: int
    measurement: Measurement
    request: Request | None  # None if it is the user's to give
    fresh_start: bool = False  # time has jumped, as when a simulator is started again or a bag loops
    relayed: ControlSample | None = None  # with all that `prepare` made of it, if it comes from pid_fallback


class Feed:
    """It calls `on_sample` whenever it has added to `samples`."""

    def __init__(self, node: GraphNode, on_sample: Callable[[], None]) -> None:
        self.samples: deque[Sample] = deque(maxlen=NEWEST.depth)
        self.magnetometer: FieldReadings | None = None  # a real one
        self._on_sample, self._longest_gap, self._last = on_sample, LONGEST_GAP * node.scenario.period * 1e9, 0

    def _offer(self, stamp: int, measurement: Measurement, request: Request | None, relayed: Any = None) -> None:
        if stamp != self._last:
            jumped = not 0 < stamp - self._last < self._longest_gap
            self.samples.append(Sample(stamp, measurement, request, jumped, relayed))
            self._last = stamp
            self._on_sample()

    def missing(self) -> list[str]:
        """The topics that have never brought what is needed."""
        return []

    def gyro_age(self) -> float:
        """Seconds since a real gyro's last good reading."""
        return 0.0

    def discard(self) -> None:
        """The samples so far, as the node is not ready for them."""
        self.samples.clear()


class SimulatorFeed(Feed):
    def __init__(self, node: GraphNode, on_sample: Callable[[], None], qos: Any = NEWEST) -> None:
        super().__init__(node, on_sample)
        self._joints, self._manual = node.scenario.satellite.joint_names, node.scenario.manual
        self._parts: dict[int, dict[str, Any]] = {}
        self._guided = guided(node.scenario)
        self._mixed = node.options.plant == "wheels"  # a driver's states, perhaps best-effort, come on the same topic
        if not self._manual:
            node.create_subscription(AttitudeRate, "rate_setpoint", lambda m: self._join(m, "goal", vector_of(m)), qos)
        if self._guided:
            node.create_subscription(PointingSample, "pointing", lambda m: self._join(m, "pointing", m), qos)
        node.create_subscription(JointState, "wheel_states", self._on_wheels, SENSOR if self._mixed else qos)
        node.create_subscription(AttitudeRate, "rate", lambda m: self._join(m, "rate", vector_of(m)), qos)

    def _on_wheels(self, message: JointState) -> None:
        if message.header.frame_id == SIMULATED or not self._mixed:
            self._join(message, "speeds", by_joint(message.name, message.velocity, self._joints))

    def _joined(self, parts: dict[str, Any]) -> tuple[Measurement, Request | None]:
        measurement, request = Measurement(parts["rate"], parts["speeds"]), Request(parts.get("goal"))
        if more := parts.get("pointing"):
            measurement, request = with_pointing(measurement, request, more)
        return measurement, None if self._manual else request

    def _join(self, message: Any, key: str, value: Any) -> None:
        stamp = stamp_of(message)
        parts = self._parts.setdefault(stamp, {})
        parts[key] = value
        if len(parts) == 3 - self._manual + self._guided:
            del self._parts[stamp]
            self._offer(stamp, *self._joined(parts))
        elif len(self._parts) > MOST_UNJOINED:
            del self._parts[next(iter(self._parts))]


class RelayedFeed(Feed):
    def __init__(self, node: GraphNode, on_sample: Callable[[], None], qos: Any = NEWEST) -> None:
        super().__init__(node, on_sample)
        node.create_subscription(ControlSample, "sample", self._on_relayed, qos)

    def _on_relayed(self, message: ControlSample) -> None:
        self._offer(stamp_of(message), Measurement(message.rate, np.array(message.wheel_speeds)), None, message)


class DriverFeed(Feed):
    """A sample each period of the run's clock."""

    def __init__(self, node: GraphNode, on_sample: Callable[[], None]) -> None:
        super().__init__(node, on_sample)
        self._gyro, self._wheels, self._clock = GyroReadings(node), WheelReadings(node), node.clock
        self.magnetometer = FieldReadings(node) if node.scenario.satellite.magnetorquers else None
        self._shortest_gap = node.scenario.period / 2 * 1e9
        self._needs_all = node.scenario.satellite.driver.command == "velocity"  # an unknown speed cannot be held
        node.create_timer(node.scenario.period, self._sample, clock=node.clock.source)

    def missing(self) -> list[str]:
        return ["/clock"] * (not self._clock.seconds()) + self._gyro.missing() + self._wheels.missing()

    def gyro_age(self) -> float:
        return self._gyro.age()

    def discard(self) -> None:
        super().discard()
        self._gyro.forget_orientation()

    def _sample(self) -> None:
        stamp, speeds = self._clock.stamp(), self._wheels.speeds()
        if abs(stamp - self._last) >= self._shortest_gap:  # a timer that was held up fires twice in quick succession
            unusable = self._needs_all and self._wheels.missing()
            rate = self._gyro.take()
            attitude = self._gyro.take_attitude()
            if abs(stamp - self._last) >= self._longest_gap:  # the attitude filter starts afresh
                self._gyro.forget_orientation()
            field = self.magnetometer.take(rate) if self.magnetometer else None
            speeds = speeds * np.nan if unusable else speeds
            measurement = Measurement(rate, speeds, attitude=attitude, field=field, averaged=self._gyro.count)
            self._offer(stamp, measurement, None)


def follower_feed(node: GraphNode, on_sample: Callable[[], None], qos: Any = NEWEST) -> Feed:
    """For any node but pid_fallback."""
    return (RelayedFeed if relayed(node.scenario) else SimulatorFeed)(node, on_sample, qos)
