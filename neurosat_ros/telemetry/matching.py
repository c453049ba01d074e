"""Match a log's signals to a satellite: its joints, its gyro's mounting, its rotors and its bearing."""

import re

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.tables.channels import ANGLES, JOINT, QUATERNIONS, RATES, Channels, Series
from neurosat_ros.tables.columns import Hints


def _stacked(channels: Channels, keys: list[str]) -> tuple[Floats, Floats] | None:
    """Times and values, of signals that are all there, and in the same rows."""
    parts = [channels.series[key] for key in keys if key in channels.series]
    if len(parts) < len(keys) or len({len(part.times) for part in parts}) > 1:
        return None
    return parts[0].times, np.column_stack([part.values for part in parts])


def _put(channels: Channels, keys: list[str], times: Floats, values: Floats) -> None:
    channels.series |= {key: Series(times, column) for key, column in zip(keys, values.T, strict=True)}


def name_joints(channels: Channels, hints: Hints, satellite: Satellite | None) -> None:
    """Each wheel's joint is as the user maps it, as the satellite names it, or else in the order of the names."""
    joints = {key.removeprefix(JOINT): channels.series.pop(key) for key in [*channels.series] if key.startswith(JOINT)}
    names = sorted(joints, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(9), name))
    wheels = {key: name for key, name in hints.columns.items() if key.startswith("wheel_") and name in names}
    channels.used |= wheels.keys()
    if satellite and set(satellite.joint_names) <= set(names):
        names = satellite.joint_names
    elif satellite and names and not wheels:
        if len(names) != len(satellite.wheels) or set(names) & {wheel.name for wheel in satellite.wheels}:
            raise UserError(
                f"{channels.name}: has speeds of the joints {', '.join(names)}, and the satellite's are "
                f"{', '.join(satellite.joint_names)}; name them in its file, or map each with --column wheel_0=JOINT"
            )
        channels.notes.append(f"took the joints {', '.join(names)} for the wheels, in that order")
    wheels = wheels or {f"wheel_{n}": name for n, name in enumerate(names)}
    channels.series |= {key: joints[name] for key, name in wheels.items()}
    channels.labels |= wheels


def _attitude_from_angles(channels: Channels) -> None:
    """Yaw, then pitch, then roll, as ROS has them."""
    angles = _stacked(channels, ANGLES)
    for key in ANGLES:
        channels.series.pop(key, None)
    if angles and "qw" not in channels.series:
        from scipy.spatial.transform import Rotation

        read = np.isfinite(angles[1]).all(axis=1)
        _put(channels, QUATERNIONS, angles[0][read], Rotation.from_euler("xyz", angles[1][read]).as_quat())


def _unmount(channels: Channels, mounting: tuple[float, ...]) -> None:
    from scipy.spatial.transform import Rotation

    turn = Rotation.from_quat(mounting)
    if rates := _stacked(channels, RATES):
        _put(channels, RATES, rates[0], rates[1] @ turn.as_matrix().T)
    if attitudes := _stacked(channels, QUATERNIONS):
        read = np.linalg.norm(attitudes[1], axis=1) > 0.5
        _put(channels, QUATERNIONS, attitudes[0][read], (Rotation.from_quat(attitudes[1][read]) * turn.inv()).as_quat())


def _speeds_from_momenta(channels: Channels, satellite: Satellite) -> None:
    keys = channels.family("momentum")
    if not keys or channels.family("wheel"):
        return
    if len(keys) != len(satellite.wheels):
        raise UserError(
            f"{channels.name}: has momenta of {len(keys)} wheels, and the satellite {len(satellite.wheels)}"
        )
    for n, (key, wheel) in enumerate(zip(keys, satellite.wheels, strict=True)):
        times, momenta = channels.series.pop(key)
        channels.series[f"wheel_{n}"] = Series(times, momenta / wheel.inertia)
    channels.notes.append("took the wheels' speeds from their momenta, by the satellite's rotor inertia")


def _rates_on_table(channels: Channels, axis: tuple[float, ...]) -> None:
    """A table's log may have one rate: that about a body axis near its own, or about its own."""
    if len(keys := [key for key in RATES if key in channels.series]) == 1:
        (times, rates), share = channels.series[keys[0]], axis[RATES.index(keys[0])]
        _put(channels, RATES, times, np.outer(rates / (share if abs(share) > 0.5 else 1), axis))


def match(channels: Channels, satellite: Satellite | None) -> Channels:
    _attitude_from_angles(channels)
    if satellite:
        if channels.from_driver and satellite.driver.mounting[3] ** 2 < 1:
            _unmount(channels, satellite.driver.mounting)
        _speeds_from_momenta(channels, satellite)
        if satellite.bearing and satellite.bearing.axis:
            _rates_on_table(channels, satellite.bearing.axis)
    return channels


def check_speeds(name: str, speeds: Floats, satellite: Satellite) -> None:
    """A few such readings are spikes. Many are a wrong unit."""
    for column, joint, wheel in zip(speeds.T, satellite.joint_names, satellite.wheels, strict=False):
        sizes = np.abs(column[np.isfinite(column)])
        lasting = np.minimum(np.minimum(sizes[:-2], sizes[1:-1]), sizes[2:])  # through three readings
        fast = lasting[(lasting > wheel.fastest_reading) & (np.diff(sizes)[1:] != 0)]  # and not a code for "no data"
        if len(fast) > 0.01 * len(sizes):
            raise UserError(
                f"{name}: {joint} reaches {np.percentile(fast, 90):.4g} rad/s, far above its max_speed of "
                f"{wheel.max_speed:.4g}; if these are rpm, give --unit wheels=rpm, or else mend the satellite file"
            )
