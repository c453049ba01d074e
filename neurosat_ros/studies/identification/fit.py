"""From telemetry and a nominal satellite to a fitted one, with a test on data that the fit did not see."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.spec.base import validate
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.studies.identification.body import BodyFit, fit_body
from neurosat_ros.studies.identification.cleaning import QUIETEST, Cleaned, clean
from neurosat_ros.studies.identification.momentum import Body, Prediction
from neurosat_ros.studies.identification.motors import KEYS, MotorFit, fit_motor
from neurosat_ros.studies.identification.parameters import ENTRIES, nominal_body
from neurosat_ros.studies.identification.windows import PIECES, cut, hold_out
from neurosat_ros.telemetry.measured import Telemetry, usual_step

FEWEST_POINTS = 12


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

    @property
    def enough(self) -> bool:
        """Whether the whole inertia tensor is determined."""
        return not any(name.startswith("inertia") for name in self.undetermined)

    @property
    def useful(self) -> bool:
        """Whether any of it is."""
        return any(name.startswith("inertia") for name in self.determined)


def _cleaned(records: Sequence[Telemetry], nominal: Satellite) -> list[Cleaned]:
    wheels = len(nominal.wheels)
    if not wheels:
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
    return [clean(record) for record in records]


def _body(records: Sequence[Cleaned], nominal: Body) -> BodyFit:
    windows = cut(records)
    if windows is not None and windows.real.sum() >= FEWEST_POINTS:
        fit = fit_body(nominal, windows)
        # Rotors as heavy as the body are no satellite, but a sign of wrong units.
        if np.linalg.eigvalsh(0.98 * fit.body.inertia - (fit.body.axes * nominal.rotors) @ fit.body.axes.T)[0] > 0:
            return fit
    inertia_sd, axis_sd, bias_sd = (np.full(shape, np.nan) for shape in ((3, 3), len(nominal.rotors), 3))
    return BodyFit(nominal, inertia_sd, axis_sd, bias_sd, rivals={}, white=False, explains=False)


def _test(
    records: list[Cleaned], others: list[Cleaned], fitted: Body, nominal: Body, horizon: float | None
) -> HeldOut | None:
    if others:
        windows = cut(others, PIECES, horizon)
    else:
        rest, windows = hold_out(records)
        fitted = _body(rest, nominal).body
    if windows is None:
        return None
    prediction = Prediction.of(fitted, windows)
    errors = (prediction.errors, Prediction.of(nominal, windows).errors, prediction.changes)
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
    nominal: Satellite, fit: BodyFit, motors: list[MotorFit], records: list[Cleaned]
) -> tuple[Satellite, dict[str, bool]]:
    """Also whether each figure is determined."""
    data, body, doubts = nominal.plain(), fit.body, []
    known = {f"inertia.{name}": bool(np.isfinite(fit.inertia_sd[place])) for name, place in ENTRIES.items()}
    if any(known.values()):
        data["inertia"] = np.where(body.inertia == nominal.inertia, body.inertia, _plain(body.inertia)).tolist()
    gyro, speed_noise = _noise(records, nominal) if fit.white else ({}, np.full(len(motors), np.nan))
    known |= {"gyro.noise": fit.white, "gyro.bias": bool(np.isfinite(fit.bias_sd).all())}
    data["gyro"] = data.get("gyro", {}) | {key: _plain(value) for key, value in gyro.items()}
    if known["gyro.bias"]:
        data["gyro"]["bias"] = _plain(body.bias)
    for n, (wheel, motor) in enumerate(zip(data["wheels"], motors, strict=True)):
        if not np.allclose(body.axes[:, n], wheel["axis"], rtol=0, atol=1e-12):
            wheel["axis"] = (body.axes[:, n] + 0.0).tolist()
        found = {key: value for key, (value, _) in motor.values.items()} | {"speed_noise": speed_noise[n]}
        wheel |= {key: _plain(value) for key, value in found.items() if np.isfinite(value)}
        doubts.append({"axis": _plain(fit.axis_sd[n])} | {key: _plain(sd) for key, (_, sd) in motor.values.items()})
        known[f"wheels[{n}].axis"] = bool(np.isfinite(fit.axis_sd[n]))
        known |= {f"wheels[{n}].{key}": bool(np.isfinite(found.get(key, np.nan))) for key in (*KEYS, "speed_noise")}
    bias_sd = _plain(fit.bias_sd) if known["gyro.bias"] else None
    data["uncertainty"] = {"inertia": _plain(fit.inertia_sd), "gyro_bias": bias_sd, "wheels": doubts}
    return validate(Satellite, data, "the fitted satellite"), known


def _notes(nominal: Satellite, fit: BodyFit, motors: list[MotorFit], records: list[Cleaned]) -> list[str]:
    names, notes = nominal.joint_names, []
    if spikes := sum(each.spikes for each in records):
        notes.append(f"Readings left out as spikes: {spikes:,}.")
    if not fit.explains:
        notes.append(
            "The wheels' speeds do not account for the changes of rate: there are too few whole samples or too little "
            "motion, or it is lost in noise or outside torques, or the wheels' order or a unit is wrong."
        )
    for n in np.flatnonzero((fit.body.axes * nominal.axes).sum(axis=0) < 0):
        notes.append(f"{names[n]} turns the other way than its nominal axis says, so the axis is reversed.")
    if fit.rivals and np.isfinite(fit.inertia_sd).any():
        rivals = " or ".join(names[n] for n in sorted(set().union(*fit.rivals.values())))
        notes.append(
            f"Tilting {rivals} instead, with another inertia, fits as well; momentum in the wheels would tell."
        )
    if fit.body.skew:
        notes.append(f"The wheel speeds' times are off by {fit.body.skew:+.2g} s from the rates'; that is allowed for.")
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
    cleaned, others, start = _cleaned(records, nominal), _cleaned(test, nominal), nominal_body(nominal)
    fit, driven = _body(cleaned, start), cleaned if nominal.driver.command != "velocity" else []
    motors = [fit_motor(driven, n, wheel, fit.body.axes[:, n]) for n, wheel in enumerate(nominal.wheels)]
    satellite, known = _satellite(nominal, fit, motors, cleaned)
    return Identification(
        satellite=satellite,
        nominal=nominal,
        determined=tuple(name for name in known if known[name]),
        undetermined=tuple(name for name in known if not known[name]),
        held_out=_test(cleaned, others, fit.body, start, horizon),
        dead_wheels={n: motor.died[max(motor.died)] for n, motor in enumerate(motors) if motor.died},
        notes=tuple(_notes(nominal, fit, motors, cleaned)),
    )
