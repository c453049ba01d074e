"""Keep a ROS process on this machine, or refuse to start it."""

import ctypes
import os
import socket
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from neurosat_ros.errors import UserError
from neurosat_ros.spec.presets import CONFIG

# Each major version of Fast DDS reads its own variable, and drops a whole profile that is written for the other.
PROFILES = {
    2: ("FASTRTPS_DEFAULT_PROFILES_FILE", CONFIG / "loopback_fastdds2.xml"),
    3: ("FASTDDS_DEFAULT_PROFILES_FILE", CONFIG / "loopback_fastdds3.xml"),
}
_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
_REACHING_OUT = (
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "ROS_LOCALHOST_ONLY",  # since Iron it overrides the profile, and listens on every interface
    "ROS2_EASY_MODE",
    "FASTDDS_BUILTIN_TRANSPORTS",
    "FASTDDS_ENVIRONMENT_FILE",
    "RMW_FASTRTPS_USE_QOS_FROM_XML",
    *(variable for variable, _ in PROFILES.values()),
)
_WAY_OUT = "To use your own network settings, give network:=ros"


def _fast_dds_version(middleware: str) -> int:
    """By the library that the middleware loads, which version 3 renamed."""
    try:
        ctypes.CDLL(f"lib{middleware}.so")
    except OSError:
        raise UserError(
            f"{middleware} is not installed, and only Fast DDS can be kept to this machine. {_WAY_OUT}"
        ) from None
    return 3 if "/libfastdds" in Path("/proc/self/maps").read_text() else 2


def environment(network: str, base: Mapping[str, str] = os.environ) -> dict[str, str]:
    if network == "ros":
        return dict(base)
    middleware = base.get("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp"
    if not middleware.startswith("rmw_fastrtps"):
        raise UserError(
            f"{middleware} cannot be kept to this machine, as network:=local asks; only Fast DDS can "
            f"(RMW_IMPLEMENTATION=rmw_fastrtps_cpp). {_WAY_OUT}"
        )
    variable, profile = PROFILES[_fast_dds_version(middleware)]
    return (
        {key: value for key, value in base.items() if key not in _REACHING_OUT}
        | {variable: str(profile)}
        | {"RMW_IMPLEMENTATION": middleware, _RANGE: "SYSTEM_DEFAULT", "SKIP_DEFAULT_XML_FILE": "1"}
        | ({"ROS_LOCALHOST_ONLY": "1"} if base.get("ROS_DISTRO") == "humble" else {})  # it knows no range
    )


def _listening() -> set[tuple[str, int]]:
    """The addresses of this process's sockets."""
    found = set()
    for descriptor in Path("/dev/fd").iterdir():
        with suppress(OSError), socket.fromfd(int(descriptor.name), socket.AF_INET, socket.SOCK_DGRAM) as copy:
            address = copy.getsockname()
            found |= {address[:2]} if isinstance(address, tuple) and isinstance(address[0], str) else set()
    return found


def _check_confined() -> None:
    """Fast DDS goes on with its defaults if it rejects a profile. A node with discovery off shows that, silently."""
    from rclpy.context import Context
    from rclpy.node import Node

    before, context = _listening(), Context()
    os.environ[_RANGE] = "OFF"
    try:
        context.init(args=[], initialize_logging=False)
        probe = Node("_network_check", context=context, enable_rosout=False, start_parameter_services=False)
        opened = {host for host, port in _listening() - before if port}
        probe.destroy_node()
    finally:
        context.try_shutdown()
        os.environ[_RANGE] = "SYSTEM_DEFAULT"
    if opened - {"127.0.0.1"}:
        raise UserError(f"Fast DDS did not accept the profile in {CONFIG} that keeps it to this machine. {_WAY_OUT}")


def enter(network: str) -> None:
    """Apply it to this process. Call this before `rclpy.init`."""
    settings = environment(network)
    os.environ.clear()
    os.environ.update(settings)
    if network != "ros":
        _check_confined()
