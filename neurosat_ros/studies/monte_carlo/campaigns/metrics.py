"""Fly a batch of episodes, and measure each."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.control.model import Scales
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.physics.signals import corners
from neurosat_ros.simulation.record import Record
from neurosat_ros.simulation.rollout import Rollout
from neurosat_ros.simulation.rows import Timing
from neurosat_ros.spec.scenario import Scenario

SETTLING_PERIODS = 25
BAND = 0.05  # of a step: settled
SMALLEST_STEP = 2.0  # reaches; the band of a smaller one is lost in the noise
LOST = 0.5  # reaches of settled error, or
LOST_SHARE = 0.3  # of the setpoint's rms if that is more
FIGURES = {
    "rms": "rad/s",
    "settled": "rad/s",
    "drift": "rad",
    "settling_time": "s",
    "overshoot": "of the step",
    "effort": "of full torque",
    "chatter": "of full torque",
    "saturation": "of the time",
}


def _steps(scenario: Scenario) -> list[tuple[float, Floats]]:
    """The time and size of each plain step of the setpoint."""
    levels = np.array([(0, 0, 0), *(entry.rate for entry in scenario.schedule)])
    plain = [not (entry.ramp or entry.sine or entry.pulse) for entry in scenario.schedule]
    return [(entry.time, levels[n + 1] - levels[n]) for n, entry in enumerate(scenario.schedule) if plain[n]]


def settled_samples(
    scenarios: Sequence[Scenario], scales: Sequence[Scales], unit: float, samples: int
) -> NDArray[np.bool_]:
    """(batch, samples): those SETTLING_PERIODS of `unit` seconds after each corner, and longer after a long slew."""
    settled = np.ones((len(scenarios), samples), bool)
    for row, scenario, own in zip(settled, scenarios, scales, strict=True):
        waits = dict.fromkeys((0, *corners(scenario.schedule, samples * scenario.period)), SETTLING_PERIODS * unit)
        # A tumble takes longer than a slew of its size, as the wheels that can slow it keep changing.
        for time, step in [*_steps(scenario), (0, 1.5 * np.array(scenario.initial.rate))]:
            slew = np.abs(own.model.inverse @ own.to_axes @ step).max() * own.period
            waits[time] = max(waits.get(time, 0), SETTLING_PERIODS * unit, 10 * unit + 1.5 * slew)
        for time, wait in waits.items():
            row[round(time / scenario.period) : round((time + wait) / scenario.period)] = False
    return settled


def _step_response(scenario: Scenario, errors: Floats, reach: float) -> tuple[float, float]:
    """The mean settling time and overshoot of an episode's steps; NaN if it has none."""
    ends = [round(entry.time / scenario.period) for entry in scenario.schedule] + [len(errors)]
    found = []
    for time, step in _steps(scenario):
        first, size = round(time / scenario.period), np.linalg.norm(step)
        after = errors[first : next(end for end in ends if end > first)] if first < len(errors) else errors[:0]
        if size > SMALLEST_STEP * reach and len(after) > SETTLING_PERIODS:
            outside = np.flatnonzero((after**2).sum(axis=1) > (BAND * size) ** 2)
            found.append(((outside.max(initial=-1) + 1) * scenario.period, max(0, (-after @ step).max() / size**2)))
    return tuple(np.mean(found, axis=0)) if found else (np.nan, np.nan)


def _keep(record: Record) -> tuple[Array, Array]:
    return record.truth.rate, record.command.torque


def bare_rollout(controller: Controller, scenarios: Sequence[Scenario]) -> Rollout:
    return Rollout(controller.system, scenarios, _keep)


def measure(controller: Controller, scenarios: Sequence[Scenario], scales: Scales) -> dict[str, Floats]:
    """FIGURES and `lost`, for each episode. The controller flies alone, with no fallback to hide its failures.

    An episode whose numbers cease to be finite is lost, and its errors are NaN.
    """
    rollout = bare_rollout(controller, scenarios)
    limits = scenarios[0].satellite.per_wheel("max_torque")
    conditions = rollout.script.draw(samples := Timing(scenarios[0]).last_index)
    (rates, torques), setpoints = rollout.run(conditions), conditions.request.rate
    shares = torques / limits
    errors = setpoints - rates
    squares = np.einsum("tbi,tbi->bt", errors, errors) / 3
    counted = settled_samples(scenarios, [scales] * len(scenarios), scales.period, samples)
    with np.errstate(invalid="ignore"):  # an episode may have no settled sample
        settled = np.sqrt((squares * counted).sum(axis=1) / counted.sum(axis=1))
    responses = np.array([_step_response(each, errors[:, n], scales.reach) for n, each in enumerate(scenarios)])
    too_far = settled > np.maximum(LOST * scales.reach, LOST_SHARE * _rms(setpoints))
    return {
        "rms": np.sqrt(squares.mean(axis=1)),
        "settled": settled,
        "drift": np.linalg.norm((errors * counted.T[..., None]).cumsum(axis=0), axis=2).max(axis=0)
        * scenarios[0].period,
        "settling_time": responses[:, 0],
        "overshoot": responses[:, 1],
        "effort": _rms(shares),
        "chatter": _rms(np.diff(shares, axis=0)),
        "saturation": (np.abs(shares) > 0.999 * scales.torque / limits).any(axis=2).mean(axis=0),
        "lost": (too_far | ~np.isfinite(squares).all(axis=1)).astype(float),
    }


def _rms(values: Floats) -> Floats:
    return np.sqrt(np.einsum("tbi,tbi->b", values, values) / (values.shape[0] * values.shape[2]))
