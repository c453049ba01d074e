"""From telemetry and a nominal satellite to a fitted one, with a test on data that the fit did not see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.physics.quaternions import unit
from neurosat_ros.spec.base import validate
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.structure import StructuralMode
from neurosat_ros.studies.identification.bearing import fit_sphere, fit_table
from neurosat_ros.studies.identification.body import BodyFit, fit_body
from neurosat_ros.studies.identification.cleaning import QUIETEST, Cleaned, clean
from neurosat_ros.studies.identification.diagnosis import check_attitude, likely_slip
from neurosat_ros.studies.identification.momentum import Body, Prediction
from neurosat_ros.studies.identification.motors import KEYS, MotorFit, fit_motor
from neurosat_ros.studies.identification.parameters import ENTRIES, nominal_body
from neurosat_ros.studies.identification.ringing import Ringing, find_ringing, held_modes, without_ringing
from neurosat_ros.studies.identification.windows import PIECES, cut, hold_out
from neurosat_ros.telemetry.measured import Telemetry, usual_step

FEWEST_POINTS = 12
MOST_SHIFTS = 4
ROUGH = 0.1  # of the motion; a fit that leaves more unexplained gets a warning
SHORTEST_DELAY, LONGEST_DELAY = 2e-3, 0.3  # s, of a gyro; rates that are later or earlier are on another clock
SAME_MODE = 0.4  # the cosine between two couplings, times the lower frequency over the higher


def _rms(errors: Floats) -> float:
    return float(np.sqrt(np.mean(np.sum(errors**2, axis=-1))))


@dataclass(frozen=True)
class HeldOut:
    """Rates predicted from wheel speeds, on data left out of the fit. Errors are rms of the vector, rad/s."""

    prediction: Prediction
    error: float
    nominal_error: float  # with the nominal satellite
    no_change_error: float  # of holding each stretch's first rate
    horizon: float  # s, the usual length of a stretch
    separate: bool  # other records, and not pieces of the same


@dataclass(frozen=True)
class Identification:
    satellite: Satellite  # nominal in what is not determined
    nominal: Satellite
    determined: tuple[str, ...]  # such as inertia.xy, wheels[2].axis, gyro.noise
    undetermined: tuple[str, ...]
    held_out: HeldOut | None  # None if too little could be left out
    dead_wheels: dict[int, float]  # the time (s, in its record) from which each ignores its commands
    notes: tuple[str, ...]
    misfit: str | None = None  # why the model does not fit, if there is motion and it does not

    @property
    def enough(self) -> bool:
        """Whether the whole inertia tensor is determined."""
        return not any(name.startswith("inertia") for name in self.undetermined)

    @property
    def useful(self) -> bool:
        """Whether any of it is, or of a bearing's figures."""
        return any(name.startswith(("inertia", "bearing")) for name in self.determined)


def _still(record: Telemetry, wheels: int) -> Telemetry:
    return replace(record, wheel_speeds=np.zeros((len(record.times), wheels)))


def _as_it_turns(cleaned: Cleaned, nominal: Satellite) -> Cleaned:
    """A table has no rate across its axis, and the attitude matters only on a spherical bearing."""
    record, free, bias = cleaned.record, nominal.free_axes, np.array(nominal.gyro.bias)
    if free.shape[1] == 1:
        along = (record.rates - bias)[:, free[:, 0] != 0] @ free[free[:, 0] != 0]
        record = replace(record, rates=along @ free.T + bias)
    if (
        not nominal.bearing
        or nominal.bearing.axis
        or not np.isfinite(record.quaternions if record.quaternions is not None else np.nan).any()
    ):
        record = replace(record, quaternions=None)
    return cleaned._replace(record=record)


def _cleaned(records: Sequence[Telemetry], nominal: Satellite) -> list[Cleaned]:
    wheels = len(nominal.wheels)
    if nominal.bearing and not nominal.bearing.axis:  # a swing needs no wheels
        records = [_still(record, wheels) if not record.wheel_speeds.size else record for record in records]
    elif not wheels:
        raise UserError("the satellite has no wheels, and only they give its inertia a scale")
    for record in records:
        if len(record.times) and not np.isfinite(record.rates).any():
            raise UserError(f"{record.name}: has no body rates; add their file, or name them with --column wx=NAME")
        for what, values in (("speeds", record.wheel_speeds), ("torques", record.torques)):
            if values is not None and values.shape[1] != wheels:
                raise UserError(
                    f"{record.name}: the data are not enough for this satellite: the number of wheel {what} is "
                    f"{values.shape[1]}, and it has {wheels} wheels; check the satellite, the files and --column"
                )
    cleaned = [_as_it_turns(clean(record, nominal.gyro.range), nominal) for record in records]
    for each in cleaned:
        check_attitude(each.record)
    return cleaned


def _body(records: Sequence[Cleaned], satellite: Satellite) -> BodyFit:
    windows, nominal, bearing = cut(records), nominal_body(satellite), satellite.bearing
    fit = BodyFit.nothing(nominal)
    if windows is None or windows.real.sum() < FEWEST_POINTS:
        return fit
    if bearing and bearing.axis:
        fit = fit_table(nominal, windows)
    elif not bearing or np.ptp(windows.speeds, axis=1).any():
        fit = fit_body(nominal, windows, bool(bearing))
    # Rotors as heavy as the body are no satellite, but a sign of wrong units.
    if np.linalg.eigvalsh(0.98 * fit.body.inertia - (fit.body.axes * nominal.rotors) @ fit.body.axes.T)[0] <= 0:
        fit = BodyFit.nothing(nominal, max(fit.unexplained, 1))
    if bearing and not bearing.axis:
        fit = fit_sphere(fit, nominal, windows)
    return fit if fit.explains else BodyFit.nothing(nominal._replace(skew=fit.body.skew), fit.unexplained)


def _shifted(records: list[Cleaned], skew: float) -> list[Cleaned]:
    """With the wheel speeds taken that much later (s)."""

    def shift(record: Telemetry) -> Telemetry:
        speeds = [np.interp(record.times + skew, record.times, own, np.nan, np.nan) for own in record.wheel_speeds.T]
        return replace(record, wheel_speeds=np.column_stack(speeds))

    return [each._replace(record=shift(each.record)) for each in records] if skew else records


def _synchronised(records: list[Cleaned], nominal: Satellite, skew: float = 0.0) -> tuple[BodyFit, float]:
    """The fit allows for an offset between the clocks only to first order, so a large one is taken out first."""
    fit = _body(_shifted(records, skew), nominal)
    step = max((usual_step(each.record.times) for each in records), default=1)
    for _ in range(MOST_SHIFTS):
        if abs(fit.body.skew) < step:
            break
        better = _body(_shifted(records, skew + fit.body.skew), nominal)
        if not better.unexplained <= fit.unexplained:
            break
        fit, skew = better, skew + fit.body.skew
    return (fit, skew) if fit.explains else (BodyFit.nothing(nominal_body(nominal), fit.unexplained), 0.0)


class _Motion(NamedTuple):
    """What accounts for the rates."""

    fit: BodyFit
    shift: float  # s by which the wheel speeds were taken later for that fit
    ringing: Ringing | None = None

    @property
    def skew(self) -> float:
        return self.shift + self.fit.body.skew

    def rigid(self, records: list[Cleaned], lag: float) -> list[Cleaned]:
        """The records as the fit takes them: without the modes' part, and on one clock."""
        if self.ringing:
            records = without_ringing(records, self.fit.body._replace(skew=self.skew), lag, self.ringing)
        return _shifted(records, self.shift)


def _motion(records: list[Cleaned], nominal: Satellite) -> _Motion:
    """Ringing spoils the fit of a rigid body, which the search for modes needs in turn. So each is done twice."""
    motion, lag = _Motion(*_synchronised(records, nominal)), nominal.gyro.lag
    if (nominal.bearing and not nominal.bearing.axis) or not nominal.wheels:
        return motion
    body, ringing = motion.fit.body._replace(skew=motion.skew), None
    for _ in range(2):
        if not (ringing := find_ringing(records, body, lag, ringing)):
            break
        fit, shift = _synchronised(without_ringing(records, body, lag, ringing), nominal, -ringing.delay - lag)
        if not fit.explains:
            break
        motion = _Motion(fit, shift, ringing)
        body = fit.body._replace(skew=motion.skew)
        if not ringing.modes:
            break
    return motion


def _gyro_delay(motion: _Motion, nominal: Satellite) -> float | None:
    """None if the rates are not late, or later than any gyro makes them."""
    late = motion.ringing.delay if motion.ringing else -motion.skew - nominal.gyro.lag
    if not (motion.fit.explains and motion.skew and -SHORTEST_DELAY < late <= LONGEST_DELAY):
        return None
    return late if late >= SHORTEST_DELAY else 0.0


def _modes(found: list[StructuralMode], nominal: Satellite) -> list[StructuralMode]:
    """Each that was found takes the place of the stated one that is most like it, if any is."""

    def likeness(one: StructuralMode, other: StructuralMode) -> float:
        along = unit(np.array(one.coupling)) @ unit(np.array(other.coupling))
        return float(abs(along) * min(one.frequency, other.frequency) / max(one.frequency, other.frequency))

    stated = list(nominal.modes)
    for mode in found:
        if alike := [other for other in stated if likeness(mode, other) > SAME_MODE]:
            stated.remove(max(alike, key=partial(likeness, mode)))
    return found + stated


def _misfit(records: Sequence[Cleaned], nominal: Satellite, fit: BodyFit) -> str | None:
    if fit.explains or fit.unexplained == np.inf or (windows := cut(records)) is None:
        return None
    share, free = min(fit.unexplained, 1), nominal.free_axes.shape[1] == 3 and nominal.wheels
    slip = likely_slip(nominal_body(nominal), windows, nominal.joint_names, share) if free else None
    others = "check the units, the wheels' order and axes, the clocks, and whether anything else turned the body"
    others += ", such as a bearing that the satellite's file lacks" * (not nominal.bearing)
    return f"The model does not fit: {share:.0%} of the motion is left unexplained. " + (
        f"The likely cause: {slip}." if slip else f"The data are not enough, or not of this satellite: {others}."
    )


def _test(
    records: list[Cleaned], others: list[Cleaned], fitted: Body, satellite: Satellite, horizon: float | None
) -> HeldOut | None:
    if others:
        windows = cut(others, PIECES, horizon)
    else:
        rest, windows = hold_out(records)
        fitted = _body(rest, satellite).body
    if windows is None:
        return None
    prediction = Prediction.of(fitted, windows)
    errors = (prediction.errors, Prediction.of(nominal_body(satellite), windows).errors, prediction.changes)
    error, nominal_error, no_change = map(_rms, errors)
    return HeldOut(
        prediction, error, nominal_error, no_change, float(np.median(np.ptp(windows.times, 1))), bool(others)
    )


def _noise(records: list[Cleaned], nominal: Satellite) -> tuple[dict[str, float], Floats]:
    """The gyro's keys, and each wheel's noise (NaN of one that never moved), from the longest record."""
    longest = max(records, key=lambda each: len(each.record.times))
    steps = [nominal.gyro.resolution] * 3 + list(nominal.per_wheel("speed_resolution"))
    noise = np.sqrt(np.maximum(longest.noise**2 - np.square(steps) / 12, 0))
    reading = float(np.sqrt(np.mean(noise[:3] ** 2)))
    gyro = {"noise": reading, "noise_density": 0.0}
    if nominal.gyro.noise_density:  # one sampling rate cannot tell the two apart, so the file's choice stands
        gyro = {"noise": 0.0, "noise_density": reading * usual_step(longest.record.times) ** 0.5}
    return gyro, np.where(longest.noise[3:] > QUIETEST, noise[3:], np.nan)


def _plain(values: Any) -> Any:
    """Lists of five-digit numbers, with None for NaN."""
    if np.ndim(values):
        return [_plain(value) for value in values]
    return None if np.isnan(values) else float(f"{values:.5g}")


def _satellite(
    nominal: Satellite, motion: _Motion, motors: list[MotorFit], records: list[Cleaned]
) -> tuple[Satellite, dict[str, bool]]:
    """Also whether each figure is determined."""
    fit = motion.fit
    data, body, wheel_sds = nominal.plain(), fit.body, []
    known = {f"inertia.{name}": bool(np.isfinite(fit.inertia_sd[place])) for name, place in ENTRIES.items()}
    if nominal.free_axes.shape[1] == 1:
        known = {"inertia.axis": any(known.values())}
    if any(known.values()):
        data["inertia"] = np.where(body.inertia == nominal.inertia, body.inertia, _plain(body.inertia)).tolist()
    gyro, speed_noise = _noise(records, nominal) if fit.white else ({}, np.full(len(motors), np.nan))
    known |= {"gyro.noise": fit.white, "gyro.bias": bool(np.isfinite(fit.bias_sd).all())}
    data["gyro"] = data.get("gyro", {}) | {key: _plain(value) for key, value in gyro.items()}
    if known["gyro.bias"]:
        data["gyro"]["bias"] = _plain(body.bias)
    if (delay := _gyro_delay(motion, nominal)) is not None:
        data["gyro"]["delay"] = round(delay, 4)
        known["gyro.delay"] = True
    for n, (wheel, motor) in enumerate(zip(data.get("wheels", ()), motors, strict=True)):
        if not np.allclose(body.axes[:, n], wheel["axis"], rtol=0, atol=1e-12):
            wheel["axis"] = (body.axes[:, n] + 0.0).tolist()
        found = {key: value for key, (value, _) in motor.values.items()} | {"speed_noise": speed_noise[n]}
        wheel |= {key: _plain(value) for key, value in found.items() if np.isfinite(value)}
        wheel_sds.append({"axis": _plain(fit.axis_sd[n])} | {key: _plain(sd) for key, (_, sd) in motor.values.items()})
        known[f"wheels[{n}].axis"] = bool(np.isfinite(fit.axis_sd[n]))
        known |= {f"wheels[{n}].{key}": bool(np.isfinite(found.get(key, np.nan))) for key in (*KEYS, "speed_noise")}
    if motion.ringing and motion.ringing.modes:
        timing = (float(np.median([wheel.get(key, 0) for wheel in data["wheels"]])) for key in ("delay", "lag"))
        modes = held_modes(motion.ringing, body.inertia, *timing)
        rounded = [mode.replace(**{key: _plain(value) for key, value in mode.plain().items()}) for mode in modes]
        data["modes"] = _modes(rounded, nominal)
        known |= {f"modes[{n}]": True for n in range(len(modes))}
    bias_sd = _plain(fit.bias_sd) if known["gyro.bias"] else None
    data["uncertainty"] = {"inertia": _plain(fit.inertia_sd), "gyro_bias": bias_sd, "wheels": wheel_sds}
    if nominal.bearing:
        known["bearing.drag"] = bool(np.isfinite(fit.drag_sd))
        data["bearing"]["drag"] = _plain(body.drag) if known["bearing.drag"] else nominal.bearing.drag
        data["uncertainty"]["drag"] = _plain(fit.drag_sd)
    if nominal.bearing and not nominal.bearing.axis:
        known |= {
            f"bearing.offset.{name}": bool(np.isfinite(sd)) for name, sd in zip("xyz", fit.moment_sd, strict=True)
        }
        data["bearing"]["offset"] = _plain(body.moment / nominal.mass)
        data["uncertainty"]["offset"] = _plain(fit.moment_sd / nominal.mass)
    return validate(Satellite, data, "the fitted satellite"), known


def _notes(nominal: Satellite, motion: _Motion, motors: list[MotorFit], records: list[Cleaned]) -> list[str]:
    fit, names, notes = motion.fit, nominal.joint_names, []
    if spikes := sum(each.spikes for each in records):
        notes.append(f"Readings left out as spikes: {spikes:,}.")
    if clipped := sum(each.clipped for each in records):
        notes.append(f"Readings left out as clipped, at the end of the gyro's range: {clipped:,}.")
    if fit.unexplained == np.inf:
        notes.append("There are too few whole samples, or too little motion above the noise.")
    if nominal.bearing and not nominal.bearing.axis:
        if all(each.record.quaternions is None for each in records):
            notes.append("The bearing's offset needs the attitude: qx, qy, qz, qw; roll, pitch, yaw; or an Imu's.")
        elif np.isfinite(fit.moment_sd).any() and np.isnan(np.diag(fit.inertia_sd)).any():
            notes.append("The offset and drag rest on the nominal inertia. Driving the wheels would measure that too.")
    for n in np.flatnonzero((fit.body.axes * nominal.axes).sum(axis=0) < 0):
        notes.append(f"{names[n]} turns the other way than its nominal axis says, so the axis is reversed.")
    if fit.rivals and np.isfinite(fit.inertia_sd).any():
        rivals = " or ".join(names[n] for n in sorted(set().union(*fit.rivals.values())))
        notes.append(
            f"Tilting {rivals} instead, with another inertia, fits as well; momentum in the wheels would tell."
        )
    if fit.explains and fit.unexplained > ROUGH:
        notes.append(f"The fit leaves {fit.unexplained:.0%} of the motion unexplained, so take it as rough.")
    ratios = np.diag(fit.body.inertia) / np.diag(nominal.inertia)
    for option, size in (("wheels=rpm", 30 / np.pi), ("rates=deg/s", np.pi / 180)):
        if abs(np.log(np.median(ratios) / size)) < 0.4:
            notes.append(f"The inertia is {np.median(ratios):.3g} times nominal. Is --unit {option} needed?")
    if delay := _gyro_delay(motion, nominal):
        notes.append(
            f"The rates come {delay:.2g} s late. That is taken as the gyro's delay, and not as a clock's error."
        )
    elif delay is None and motion.skew:
        notes.append(f"The wheel speeds' times are off by {motion.skew:+.2g} s from the rates'; that is allowed for.")
    if motion.ringing and motion.ringing.modes:
        notes.append(
            "The rates ring. The inertia is fitted to them, and tried on them, with the modes' part taken out."
        )
    for name, motor in zip(names, motors, strict=True):
        for index, time in motor.died.items():
            where = f" of {records[index].record.name}" * (len(records) > 1)
            notes.append(f"{name} ignores its commands from {time:.1f} s{where}; its figures are those from before.")
    if nominal.driver.command == "velocity" or all(each.record.torques is None for each in records):
        notes.append("Gain, friction, delay and lag need the commands of wheels that are driven in torque.")
    return notes


def identify(
    records: Sequence[Telemetry], nominal: Satellite, test: Sequence[Telemetry] = (), horizon: float | None = None
) -> Identification:
    """Fit to all of `records`.

    The fit is tried on `test`, in stretches of `horizon` seconds if that is given. Without `test`, a second fit that
    leaves out a quarter of the records is tried on that quarter.
    """
    cleaned, others = _cleaned(records, nominal), _cleaned(test, nominal)
    motion = _motion(cleaned, nominal)
    fit, driven = motion.fit, cleaned if nominal.driver.command != "velocity" else []
    rigid, rigid_others = (motion.rigid(each, nominal.gyro.lag) for each in (cleaned, others))
    motors = [fit_motor(driven, n, wheel, fit.body.axes[:, n]) for n, wheel in enumerate(nominal.wheels)]
    satellite, known = _satellite(nominal, motion, motors, rigid)
    return Identification(
        satellite=satellite,
        nominal=nominal,
        determined=tuple(name for name in known if known[name]),
        undetermined=tuple(name for name in known if not known[name]),
        held_out=_test(rigid, rigid_others, fit.body, nominal, horizon),
        dead_wheels={n: motor.died[max(motor.died)] for n, motor in enumerate(motors) if motor.died},
        notes=tuple(_notes(nominal, motion, motors, cleaned)),
        misfit=_misfit(cleaned, nominal, fit),
    )
