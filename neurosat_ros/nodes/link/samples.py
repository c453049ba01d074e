"""Where a controller's samples come from: the simulator's topics joined by stamp, a driver, or pid_fallback."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sensor_msgs.msg import JointState

from neurosat_ros.arrays import Floats
from neurosat_ros.msg import AttitudeRate, ControlSample, PointingSample
from neurosat_ros.nodes.drivers.readings import GyroReadings, WheelReadings
from neurosat_ros.nodes.fallback.steering import NO_ATTITUDE, NONE
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.lifecycle.placement import guided, relayed
from neurosat_ros.nodes.link.clock import LONGEST_GAP
from neurosat_ros.nodes.link.messages import NEWEST, SENSOR, by_joint, vector_of
from neurosat_ros.telemetry.schemas import SIMULATED, stamp_of

MOST_UNJOINED = 100  # stamps of which only some topics have come


class Sample(NamedTuple):
    stamp: int
    setpoint: Floats | None  # None if it is the user's to give
    rate: Floats
    wheel_speeds: Floats
    fresh_start: bool  # time has jumped, as when a simulator is started again or a bag loops
    acceleration: Floats = NONE  # of the setpoint, where it is known
    known_torque: Floats = np.zeros(3)
    attitude: Floats = NO_ATTITUDE  # a new reading
    field: Floats = NONE
    target: Floats = NO_ATTITUDE  # a scenario's; the setpoint is then its rate
    spin_down: bool = False


class Feed:
    """It calls `on_sample` whenever it has added to `samples`."""

    def __init__(self, node: GraphNode, on_sample: Callable[[], None]) -> None:
        self.samples: deque[Sample] = deque(maxlen=NEWEST.depth)
        self._on_sample, self._longest_gap, self._last = on_sample, LONGEST_GAP * node.scenario.period * 1e9, 0

    def _offer(self, stamp: int, setpoint: Floats | None, rate: Floats, speeds: Floats, **more: Any) -> None:
        if stamp != self._last:
            jumped = not 0 < stamp - self._last < self._longest_gap
            self.samples.append(Sample(stamp, setpoint, rate, speeds, jumped, **more))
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
            node.create_subscription(PointingSample, "pointing", self._on_pointing, qos)
        node.create_subscription(JointState, "wheel_states", self._on_wheels, SENSOR if self._mixed else qos)
        node.create_subscription(AttitudeRate, "rate", lambda m: self._join(m, "rate", vector_of(m)), qos)

    def _on_wheels(self, message: JointState) -> None:
        if message.header.frame_id == SIMULATED or not self._mixed:
            self._join(message, "speeds", by_joint(message.name, message.velocity, self._joints))

    def _on_pointing(self, m: PointingSample) -> None:
        more = {"attitude": m.attitude, "field": m.field, "target": m.target, "spin_down": m.spin_down}
        self._join(m, "more", more | {"acceleration": m.target_acceleration})

    def _join(self, message: Any, key: str, value: Any) -> None:
        stamp = stamp_of(message)
        parts = self._parts.setdefault(stamp, {})
        parts[key] = value
        if len(parts) == 3 - self._manual + self._guided:
            del self._parts[stamp]
            self._offer(stamp, parts.get("goal"), parts["rate"], parts["speeds"], **parts.get("more", {}))
        elif len(self._parts) > MOST_UNJOINED:
            del self._parts[next(iter(self._parts))]


class RelayedFeed(Feed):
    def __init__(self, node: GraphNode, on_sample: Callable[[], None], qos: Any = NEWEST) -> None:
        super().__init__(node, on_sample)
        node.create_subscription(ControlSample, "sample", self._on_relayed, qos)

    def _on_relayed(self, message: ControlSample) -> None:
        more = {"acceleration": message.acceleration, "known_torque": message.known_torque} if message.guided else {}
        self._offer(stamp_of(message), message.setpoint, message.rate, np.array(message.wheel_speeds), **more)


class DriverFeed(Feed):
    """A sample each period of the run's clock."""

    def __init__(self, node: GraphNode, on_sample: Callable[[], None]) -> None:
        super().__init__(node, on_sample)
        self._gyro, self._wheels, self._clock = GyroReadings(node), WheelReadings(node), node.clock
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
            self._offer(stamp, None, rate, speeds * np.nan if unusable else speeds, attitude=attitude)


def follower_feed(node: GraphNode, on_sample: Callable[[], None], qos: Any = NEWEST) -> Feed:
    """For any node but pid_fallback."""
    return (RelayedFeed if relayed(node.scenario) else SimulatorFeed)(node, on_sample, qos)
