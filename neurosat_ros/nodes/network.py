"""The environment that keeps a ROS process on this machine."""

import os
from collections.abc import Mapping

from neurosat_ros.spec.presets import CONFIG

PROFILE = CONFIG / "loopback.xml"
_REACHING_OUT = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "ROS_LOCALHOST_ONLY",
    "ROS2_EASY_MODE",
    "FASTDDS_BUILTIN_TRANSPORTS",
    "FASTDDS_ENVIRONMENT_FILE",
    "RMW_FASTRTPS_USE_QOS_FROM_XML",
    "CYCLONEDDS_URI",
)


def environment(network: str, base: Mapping[str, str] = os.environ) -> dict[str, str]:
    if network == "ros":
        return dict(base)
    # Only Fast DDS reads the profile. Under SYSTEM_DEFAULT another middleware would multicast.
    fast = "fastrtps" in (base.get("RMW_IMPLEMENTATION") or "fastrtps")
    return {key: value for key, value in base.items() if key not in _REACHING_OUT} | {
        "RMW_IMPLEMENTATION": base.get("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT" if fast else "LOCALHOST",
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(PROFILE),
        "FASTDDS_DEFAULT_PROFILES_FILE": str(PROFILE),
        "SKIP_DEFAULT_XML_FILE": "1",
    }


def enter(network: str) -> None:
    """Apply it to this process. Call this before `rclpy.init`."""
    settings = environment(network)
    os.environ.clear()
    os.environ.update(settings)
