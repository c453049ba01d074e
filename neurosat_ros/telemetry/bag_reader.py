"""Read the measured signals in a ROS bag, ours or another program's."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.physics.quaternions import inverse, product
from neurosat_ros.spec.satellite import Driver, Satellite
from neurosat_ros.tables.channels import JOINT, QUATERNIONS, RATES, SETPOINTS, Channels, Series
from neurosat_ros.tables.columns import Hints, factor, kind_in, kind_of
from neurosat_ros.telemetry.bag_files import read_messages
from neurosat_ros.telemetry.bag_writer import OPTIONS
from neurosat_ros.telemetry.flight import numbered
from neurosat_ros.telemetry.matching import name_joints
from neurosat_ros.telemetry.recording import read_configuration
from neurosat_ros.telemetry.schemas import SIMULATED, stamp_of

_KINDS = {"Imu": "gyro", "AttitudeRate": "gyro", "JointState": "wheels"}
_ON_REQUEST = ("Vector3Stamped", "TwistStamped")  # they may hold a rate, or anything else
LATENCY = 5.0  # s; a sensor whose stamps are further from their arrival has a clock of its own
APART = 0.2  # s between two such clocks, beyond which they are not the same


class _Log:
    """Readings by name. Times count from the first, as a float cannot hold a Unix time to the nanosecond."""

    def __init__(self) -> None:
        self._rows: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
        self._start: int | None = None

    def add(self, topic: str, stamp: int, names: Iterable[str], values: Iterable[float]) -> None:
        self._start = stamp if self._start is None else self._start
        for name, value in zip(names, values, strict=False):
            self._rows[topic, name].append(((stamp - self._start) / 1e9, value))

    def series(self, topic: str | None) -> dict[str, Series]:
        return {name: Series(*np.array(rows, float).T) for (own, name), rows in self._rows.items() if own == topic}


def _parts(vector: Any, names: str = "xyz") -> list[float]:
    return [getattr(vector, name) for name in names]


def _has_attitude(imu: Any) -> bool:
    """A driver without one says so, or leaves the message's default."""
    return bool(imu.orientation_covariance[0] != -1 and any(_parts(imu.orientation)))


def _ours(folder: Path) -> Channels:
    """What the controllers were given: `sample` where the graph relayed it, and otherwise the simulator's readings."""
    craft = read_configuration(folder)[0].satellite
    joints, unmounting = craft.joint_names, inverse(np.array(craft.driver.mounting))
    wheels, log = numbered("wheel", len(joints)), _Log()
    topics = ("sample", "rate", "wheel_states", "wheel_torque", "rate_setpoint", "attitude")

    def wanted(connection: Any) -> bool:
        return bool(connection.topic.rpartition("/")[2] in topics or connection.msgtype.endswith("/Imu"))

    for topic, arrived, m in read_messages(folder, wanted):
        name, stamp = topic.rpartition("/")[2], stamp_of(m)
        if hasattr(m, "orientation"):  # a driver's stamps may be on a clock of its own
            if _has_attitude(m):
                log.add("topics", arrived, QUATERNIONS, product(np.array(_parts(m.orientation, "xyzw")), unmounting))
        elif name == "sample":
            log.add("sample", stamp, SETPOINTS + RATES + wheels, [*m.setpoint, *m.rate, *m.wheel_speeds])
        elif name == "wheel_torque":
            log.add("topics", stamp, numbered("torque", len(joints)), m.torque)
        elif name == "rate_setpoint":
            log.add("topics", stamp, SETPOINTS, _parts(m))
        elif name == "attitude":
            log.add("topics", stamp, QUATERNIONS, _parts(m.pose.orientation, "xyzw"))
        elif name == "rate" and hasattr(m, "x"):
            log.add("topics", stamp, RATES, _parts(m))
        elif name == "wheel_states" and m.header.frame_id == SIMULATED:
            log.add("topics", stamp, wheels, m.velocity)
    return Channels(str(folder), log.series("topics") | log.series("sample"), dict(zip(wheels, joints, strict=True)))


def _named(topics: Iterable[str], names: Iterable[str]) -> set[str]:
    return {topic for topic in topics for name in names if f"/{topic}".endswith(f"/{name.strip('/')}")}


def _chosen(found: set[str], hints: Hints, usual: str) -> list[str]:
    return sorted(_named(found, hints.topics) or _named(found, [usual]) or found)


def _several(what: str, topics: list[str]) -> UserError:
    return UserError(f"has several topics of {what} ({', '.join(topics)}); choose with --topic")


def _turning(series: Series) -> Series:
    """A joint's speed from its positions, which may wrap at a full turn."""
    times, angles = series
    steps, turned = np.diff(times), np.diff(np.unwrap(angles) if np.ptp(angles) <= 2 * np.pi else angles)
    return Series((times[1:] - steps / 2)[steps > 0], turned[steps > 0] / steps[steps > 0])


def _joints(by_topic: dict[str, dict[str, Series]], satellite: Satellite | None) -> dict[str, Series]:
    """Several topics are joined if each has other joints, or is one wheel's."""
    names = [name for joints in by_topic.values() for name in joints]
    if len(set(names)) == len(names):
        return {name: series for joints in by_topic.values() for name, series in joints.items()}
    if len(names) == len(by_topic) == (len(satellite.wheels) if satellite else len(names)):
        return {JOINT + topic: series for topic, joints in by_topic.items() for series in joints.values()}
    raise _several("joint states", list(by_topic))


def _clocks(arrivals: dict[str, Series]) -> dict[str, Floats]:
    """For sensors that count from their own boot: a line from each topic's stamps to the recorder's clock."""
    lines, offsets = {}, []
    for topic, (stamps, arrived) in arrivals.items():
        if len(stamps) < 4 or not 0.9 * np.ptp(stamps) < np.ptp(arrived) < 1.1 * np.ptp(stamps):
            return {}  # the recorder's clock tells nothing, as when a bag was written afterwards
        late = arrived - stamps - (first := arrived[0] - stamps[0])
        drift = np.polyfit(stamps - stamps[0], late, 1)[0]
        offset = first + np.percentile(late - drift * stamps, 10)  # the quickest messages show it best
        lines[topic] = np.array([1 + drift, offset])
        offsets.append(offset + drift * stamps[[0, -1]])
    own_clocks = offsets and np.abs(offsets).max() > LATENCY and np.ptp(offsets, axis=0).max() > APART
    return lines if own_clocks else {}


def _read_foreign(path: Path, hints: Hints, notes: list[str]) -> tuple[_Log, dict[str, set[str]]]:
    """Also the topics of each kind."""

    def wanted(connection: Any) -> bool:
        kind = connection.msgtype.rpartition("/")[2]
        asked = kind in _ON_REQUEST and bool(_named([connection.topic], hints.topics))
        return asked or (kind in _KINDS and not connection.topic.endswith("setpoint"))

    log, topics = _Log(), defaultdict(set)
    for topic, time, m in read_messages(path, wanted, notes):
        stamp = stamp_of(m) or time
        log.add(f"arrival {topic}", stamp, ["late"], [(time - stamp) / 1e9])
        if hasattr(m, "velocity"):
            topics["wheels"].add(topic)
            names = [JOINT + name for name in m.name or map(str, range(max(len(m.velocity), len(m.position))))]
            log.add(topic, stamp, names, m.velocity)
            log.add(f"position {topic}", stamp, names, m.position)
        elif getattr(m, "angular_velocity_covariance", [0])[0] == -1:
            topics["no rates"].add(topic)
        else:
            topics["gyro"].add(topic)
            rate = m.twist.angular if hasattr(m, "twist") else getattr(m, "angular_velocity", getattr(m, "vector", m))
            log.add(topic, stamp, RATES, _parts(rate))
            if hasattr(m, "orientation") and _has_attitude(m):
                log.add(topic, stamp, QUATERNIONS, _parts(m.orientation, "xyzw"))
    return log, topics


def _in_si(channels: Channels, hints: Hints) -> None:
    """ROS messages are SI, unless the user says that a driver's are not."""
    for key, (times, values) in list(channels.series.items()):
        kind = str(kind_of(key))
        if kind in ("rates", "wheels") and (unit := hints.units.get(key) or hints.units.get(kind)):
            del channels.series[key]
            key = key.replace("wheel", "momentum") if (kind := kind_in(unit, kind)) == "momenta" else key
            channels.series[key] = Series(times, values * factor(unit, kind))


def _foreign_channels(path: Path, hints: Hints, satellite: Satellite | None) -> Channels:
    channels, driver = Channels(str(path), from_driver=True), satellite.driver if satellite else Driver()
    log, topics = _read_foreign(path, hints, channels.notes)
    gyros, wheels = (
        _chosen(topics["gyro"], hints, driver.rate_topic),
        _chosen(topics["wheels"], hints, driver.states_topic),
    )
    late = {topic: log.series(f"arrival {topic}")["late"] for topic in gyros + wheels}
    if clocks := _clocks({topic: Series(times, times + delays) for topic, (times, delays) in late.items()}):
        channels.notes.append("the sensors have clocks of their own, so each is set by when its messages arrived")

    def timed(topic: str) -> dict[str, Series]:
        found = log.series(topic)
        for key, angles in log.series(f"position {topic}").items():
            if np.ptp(angles.values) and not (key in found and np.nan_to_num(found[key].values).any()):
                found[key] = _turning(angles)
        slope, offset = clocks.get(topic, (1.0, 0.0))
        return {key: Series(slope * times + offset, x) for key, (times, x) in found.items()}

    try:
        everything = sorted(topics["gyro"] | topics["wheels"])
        marked = topics["no rates"] - topics["gyro"]
        if blank := sorted(_named(marked, hints.topics) or (() if gyros else marked)):
            cause = f"{blank[0]} marks its rates as missing, with -1 in angular_velocity_covariance[0]"
            if satellite or not wheels or _named(blank, hints.topics):
                raise UserError(f"{cause}; if they are real, have its driver write zeros there")
            channels.notes.append(cause)
        if not everything:
            raise UserError("has no messages of type sensor_msgs/Imu or sensor_msgs/JointState with readings")
        for name in hints.topics:
            if not _named(everything, [name]):
                raise UserError(f"--topic {name}: no such Imu or JointState topic; it has {', '.join(everything)}")
        if len(gyros) > 1:
            raise _several("rates", gyros)
        channels.series = _joints({topic: timed(topic) for topic in wheels}, satellite) | timed(min(gyros, default=""))
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    name_joints(channels, hints, satellite)
    return channels


def is_ours(path: Path) -> bool:
    return (path / OPTIONS).is_file()


def read_bag(path: Path, hints: Hints, satellite: Satellite | None) -> Channels:
    """Of another program's bag, the satellite tells the topics and the joints."""
    if is_ours(path):
        return _ours(path)
    channels = _foreign_channels(path, hints, satellite)
    _in_si(channels, hints)
    return channels
