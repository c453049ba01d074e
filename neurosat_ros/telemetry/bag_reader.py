"""Read the measured signals in a rosbag2 bag, ours or another program's."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from neurosat_ros.errors import UserError
from neurosat_ros.physics.dynamics import rotate
from neurosat_ros.spec.satellite import Driver, Satellite
from neurosat_ros.spec.tables.columns import Hints
from neurosat_ros.telemetry.bag_writer import OPTIONS
from neurosat_ros.telemetry.flight import RATES, SETPOINTS, numbered
from neurosat_ros.telemetry.measured import QUATERNIONS, Channels, Series
from neurosat_ros.telemetry.recording import read_configuration, read_messages
from neurosat_ros.telemetry.schemas import SIMULATED, stamp_of

_KINDS = {"Imu": "gyro", "AttitudeRate": "gyro", "JointState": "wheels"}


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


def _ours(folder: Path) -> Channels:
    """What the controllers were given: `sample` where the graph relayed it, and otherwise the simulator's readings."""
    joints = read_configuration(folder)[0].satellite.joint_names
    wheels, log = numbered("wheel", len(joints)), _Log()
    topics = ("sample", "rate", "wheel_states", "wheel_torque", "rate_setpoint", "attitude")
    for topic, _, m in read_messages(folder, lambda connection: connection.topic.rpartition("/")[2] in topics):
        name, stamp = topic.rpartition("/")[2], stamp_of(m)
        if name == "sample":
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


def _topic(found: set[str], hints: Hints, usual: str, what: str) -> str | None:
    for wanted in (hints.topics, [usual]):
        if named := {topic for topic in found for name in wanted if f"/{topic}".endswith(f"/{name.strip('/')}")}:
            found = named
            break
    if len(found) > 1:
        raise UserError(f"has several topics of {what} ({', '.join(sorted(found))}); choose with --topic")
    return min(found, default=None)


def _joints(found: Iterable[str], hints: Hints, satellite: Satellite | None, channels: Channels) -> dict[str, str]:
    """Each wheel's joint: as the user maps it, as the satellite names it, or else in the order of the names."""
    names = sorted(found, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(9), name))
    if mapped := {key: name for key, name in hints.columns.items() if key.startswith("wheel_") and name in names}:
        channels.used |= mapped.keys()
        return mapped
    if satellite and set(satellite.joint_names) <= set(names):
        names = satellite.joint_names
    elif satellite and names:
        if len(names) != len(satellite.wheels) or set(names) & {wheel.name for wheel in satellite.wheels}:
            raise UserError(
                f"has speeds of the joints {', '.join(names)}, and the satellite's are "
                f"{', '.join(satellite.joint_names)}; name them in its file, or map each with --column wheel_0=JOINT"
            )
        channels.notes.append(f"took the joints {', '.join(names)} for the wheels, in that order")
    return dict(zip(numbered("wheel", len(names)), names, strict=True))


def _kind(connection: Any) -> str | None:
    return None if connection.topic.endswith("setpoint") else _KINDS.get(connection.msgtype.rpartition("/")[2])


def _theirs(path: Path, hints: Hints, satellite: Satellite | None) -> Channels:
    log, channels, topics = _Log(), Channels(str(path)), defaultdict(set)
    driver = satellite.driver if satellite else Driver()
    mounting = rotate(np.array(driver.mounting), np.eye(3))
    for topic, time, m in read_messages(path, _kind):
        stamp = stamp_of(m) or time
        if hasattr(m, "velocity"):
            topics["wheels"].add(topic)
            log.add(topic, stamp, m.name, m.velocity)
        else:
            topics["gyro"].add(topic)
            log.add(topic, stamp, RATES, _parts(getattr(m, "angular_velocity", m)) @ mounting)
    try:
        everything = sorted(topics["gyro"] | topics["wheels"])
        if not everything:
            raise UserError("has no messages of type sensor_msgs/Imu or sensor_msgs/JointState")
        for name in hints.topics:
            if not any(f"/{topic}".endswith(f"/{name.strip('/')}") for topic in everything):
                raise UserError(f"--topic {name}: no such Imu or JointState topic; it has {', '.join(everything)}")
        channels.series = log.series(_topic(topics["gyro"], hints, driver.rate_topic, "rates"))
        speeds = log.series(_topic(topics["wheels"], hints, driver.states_topic, "joint states"))
        channels.labels = _joints(speeds, hints, satellite, channels)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    channels.series |= {key: speeds[joint] for key, joint in channels.labels.items()}
    return channels


def is_ours(path: Path) -> bool:
    return (path / OPTIONS).is_file()


def read_bag(path: Path, hints: Hints, satellite: Satellite | None) -> Channels:
    """Of another program's bag, the satellite tells the topics, the joints and how the gyro is mounted."""
    return _ours(path) if is_ours(path) else _theirs(path, hints, satellite)
