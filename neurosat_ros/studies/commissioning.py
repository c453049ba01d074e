"""Judge a driver from a gentle pulse of each wheel: its signs, order, axes and units."""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.spec.satellite import Satellite

CLEAR = 5.0  # times the noise: a change that is real
LARGEST_TILT = np.radians(20)
SPEED_UNITS = {"rpm": 30 / np.pi, "deg/s": 180 / np.pi, "rev/s": 1 / (2 * np.pi)}
RATE_UNITS = {"deg/s": 180 / np.pi}


class Pulse(NamedTuple):
    """What a wheel's pulse changed, beyond the drift that was there before it."""

    wheel: int
    impulse: float  # N m s, as commanded
    speeds: Floats  # (wheels,) as reported; NaN for a wheel that is not real
    rate: Floats | None  # (3,) as reported, in the body frame; None without a gyro


class Finding(NamedTuple):
    good: bool
    text: str


def _unit(ratio: float, units: dict[str, float]) -> str | None:
    """Friction takes some of a gentle pulse, so a ratio may fall well short of its unit's."""
    return next((name for name, factor in units.items() if 0.5 < ratio / factor < 1.4), None)


def _vector(direction: Floats) -> str:
    return "[" + ", ".join(f"{part + 0:.2f}" for part in np.round(direction, 2)) + "]"


def _speed_findings(craft: Satellite, pulse: Pulse, noise: Floats) -> list[Finding]:
    names, expected = craft.joint_names, pulse.impulse / craft.wheels[pulse.wheel].inertia
    moved = int(np.nanargmax(np.abs(pulse.speeds)))
    ratio = pulse.speeds[moved] / expected
    if abs(pulse.speeds[moved]) < max(CLEAR * noise[moved], 0.02 * abs(expected)):
        return [Finding(False, "no wheel moved: check power and the command topic, or give a larger --torque")]
    findings = []
    if moved != pulse.wheel:
        findings.append(Finding(False, f"wrong order: its command turned {names[moved]}"))
    if ratio < 0:
        findings.append(Finding(False, "wrong sign: a positive torque lowered the reported speed"))
    if not 0.5 < abs(ratio) < 1.5:
        unit = _unit(abs(ratio), SPEED_UNITS)
        cause = (
            f"the speed seems to be in {unit}, not rad/s" if unit else "check the torque's unit and the rotor's inertia"
        )
        findings.append(
            Finding(False, f"wrong unit: the speed changed {abs(ratio):.3g} times as much as expected; {cause}")
        )
    return findings or [Finding(True, f"its speed changed by {ratio:.0%} of what the file predicts")]


def _axis_findings(craft: Satellite, pulse: Pulse, noise: float) -> list[Finding]:
    assert pulse.rate is not None
    wheel, inertia = craft.wheels[pulse.wheel], np.array(craft.inertia)
    if np.linalg.norm(pulse.rate) < CLEAR * noise + 1e-9:
        return [Finding(False, "the gyro saw nothing: is the body free to turn? Or give a larger --torque")]
    momentum = -inertia @ pulse.rate / pulse.impulse  # the wheel's axis, if all is well
    size = float(np.linalg.norm(momentum))
    # The angle is judged both in momentum and in rate, since a slender body magnifies a small error in either.
    predicted = -np.linalg.solve(inertia, wheel.axis) * np.sign(pulse.impulse)
    cosines = [
        momentum @ wheel.axis / size,
        pulse.rate @ predicted / np.linalg.norm(pulse.rate) / np.linalg.norm(predicted),
    ]
    tilt, findings = np.arccos(np.clip(max(cosines, key=abs), -1, 1)), []
    if tilt > np.pi - LARGEST_TILT:
        findings.append(Finding(False, f"wrong sign: the body turned as if its axis were {_vector(momentum / size)}"))
    elif tilt > LARGEST_TILT:
        findings.append(
            Finding(
                False,
                f"wrong axis: measured {_vector(momentum / size)}, {np.degrees(tilt):.0f} deg from the file's; "
                "check the axis and the gyro's mounting",
            )
        )
    if not 0.4 < size < 2:
        unit = _unit(size, RATE_UNITS)
        cause = f"the rate seems to be in {unit}, not rad/s" if unit else "check the gyro's unit and the body's inertia"
        findings.append(Finding(False, f"wrong unit: the body turned {size:.3g} times as fast as expected; {cause}"))
    return findings or [Finding(True, f"its axis is within {np.degrees(tilt):.0f} deg of the file's")]


def judge_pulse(craft: Satellite, pulse: Pulse, speed_noise: Floats, rate_noise: float) -> list[Finding]:
    findings = _speed_findings(craft, pulse, speed_noise)
    if pulse.rate is not None and not findings[0].text.startswith("no wheel moved"):
        findings += _axis_findings(craft, pulse, rate_noise)
    return [Finding(good, f"{craft.joint_names[pulse.wheel]}: {text}") for good, text in findings]


def judge_silence(held: float) -> Finding:
    """`held` is the share of a torque that the wheel still gave once its commands had stopped for the time-out."""
    if held < 0.4:
        return Finding(True, "the driver drops a stale command by itself")
    return Finding(True, "the driver holds a stale torque, so only the watchdog stops a wheel: give it a time-out too")
