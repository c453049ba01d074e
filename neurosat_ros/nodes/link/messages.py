"""Between messages and arrays, and the qualities of service that the nodes agree on."""

import math
from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from neurosat_ros.arrays import Floats
from neurosat_ros.msg import AttitudeRate, WheelTorque

SHORTEST_QUATERNION = 1e-6
DEPTH = 400  # the most that Fast DDS keeps by default
RELIABLE = QoSProfile(depth=DEPTH)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
NEWEST = QoSProfile(depth=5)  # a node that has fallen further behind skips the oldest
SENSOR = QoSProfile(depth=20, reliability=ReliabilityPolicy.BEST_EFFORT)  # accepts any publisher
SENSOR_LOG = QoSProfile(depth=DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)


def stamped(message: Any, stamp: int) -> Any:
    time = message.header.stamp
    time.sec, time.nanosec = divmod(stamp, 10**9)
    return message


def rate_message(stamp: int, rate: Floats, reused: AttitudeRate | None = None) -> AttitudeRate:
    """Making a message takes longer than filling one, and one that has been published may be filled again."""
    message = stamped(reused or AttitudeRate(), stamp)
    message.x, message.y, message.z = rate.tolist()
    return message


def torque_message(stamp: int, torque: Floats, reused: WheelTorque) -> WheelTorque:
    reused.torque = array("d", torque.tolist())
    return stamped(reused, stamp)


def vector_of(message: Any) -> Floats:
    return np.array([message.x, message.y, message.z])


def quaternion_of(message: Any) -> Floats:
    """Of unit length; NaN if it is no attitude, such as the zeros of a driver that has none."""
    parts = message.x, message.y, message.z, message.w
    size = math.hypot(*parts)
    return np.array(parts) / size if SHORTEST_QUATERNION < size < math.inf else np.full(4, np.nan)


def set_quaternion(message: Any, quaternion: Floats) -> None:
    message.x, message.y, message.z, message.w = quaternion.tolist()


def by_joint(names: Sequence[str], values: Sequence[float], joints: Sequence[str]) -> Floats:
    """A JointState's values, whatever their order and whatever other joints it has. NaN for those that it lacks."""
    found = dict(zip(names, values, strict=False))
    return np.array([found.get(joint, np.nan) for joint in joints])
