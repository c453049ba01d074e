"""The loop's gain and delay margins, as measured: a network has no transfer function to take them from.

The satellite is knocked, and must come to rest again. The wheels' true gain, or their delay, is raised without the
controller being told, until it does not.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.spec.satellite import MAX_DELAY
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.studies.monte_carlo.requirements.flights import FlightSoftware
from neurosat_ros.studies.monte_carlo.requirements.instants import Instants
from neurosat_ros.studies.monte_carlo.requirements.nominal import at_rest, law_scales

GAINS = np.arange(0, 24.1, 0.5)  # dB
DELAYS = np.concatenate([np.arange(0, 4, 0.25), np.arange(4, 10, 0.5), np.arange(10, 21)])  # the law's periods
PERIODS = 900  # of the law, of which the last third is judged
KNOCK = 1.0  # reaches
KNOCK_OF_LIMIT = 0.3  # of the rate limit, if that is less
KNOCK_DIRECTION = np.array([0.6, -0.5, 0.6])  # it has a part about every axis
RESTLESS = 0.2  # reaches rms; a loop has failed if it still swings by so much, and
NOISIER = 5.0  # by so many times what the noise makes of the nominal loop


class Margin(NamedTuple):
    value: float | None  # the most that was borne; None if even the nominal loop does not come to rest
    bounded: bool  # whether the next step failed


class Margins(NamedTuple):
    gain: Margin  # dB
    delay: Margin  # s


def _last_good(steps: Floats, swings: Floats, fell_back: Array, reach: float) -> Margin:
    failed = ~(swings < max(RESTLESS * reach, min(NOISIER * swings[0], KNOCK * reach))) | fell_back
    if failed[0]:
        return Margin(None, True)
    return Margin(float(steps[failed.argmax() - 1]), bool(failed.any()))


def _worsened(plan: Scenario, gain: float = 1.0, delay: float = 0.0) -> Scenario:
    truth = plan.truth
    wheels = [each.model_copy(update={"gain": each.gain * gain, "delay": each.delay + delay}) for each in truth.wheels]
    return plan.model_copy(update={"true_satellite": truth.model_copy(update={"wheels": tuple(wheels)})})


def measure_margins(scenario: Scenario, software: FlightSoftware) -> Margins:
    """A scenario that points is judged with its attitude loop closed. A takeover by the fallback is a failure."""
    craft, law = scenario.satellite, law_scales(scenario)
    samples = PERIODS * law.decimation
    knock = min(KNOCK * law.reach, KNOCK_OF_LIMIT * craft.rate_limit) * KNOCK_DIRECTION
    plan = at_rest(scenario, samples, rate=(knock @ craft.free_axes @ craft.free_axes.T).tolist())
    delays = DELAYS * law.period
    delays = delays[delays + plan.truth.per_wheel("delay").max() <= MAX_DELAY]
    plans = [_worsened(plan, gain=10 ** (step / 20)) for step in GAINS]
    plans += [_worsened(plan, delay=step) for step in delays]

    judged = samples // 3
    squares = np.zeros(len(plans))
    fell_back = np.zeros(len(plans), bool)
    for trace in software.fly(plans, Instants(plan)):
        late = slice(max(samples - judged - trace.first, 0), None)
        squares += (trace.observed.rate_error[..., late] ** 2).sum(axis=(0, 2))
        fell_back |= trace.out_of_command[:, late].any(axis=1)
    swings = np.sqrt(squares / judged)
    return Margins(
        _last_good(GAINS, swings[: len(GAINS)], fell_back[: len(GAINS)], law.reach),
        _last_good(delays, swings[len(GAINS) :], fell_back[len(GAINS) :], law.reach),
    )
