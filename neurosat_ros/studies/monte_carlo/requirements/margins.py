"""The loop's gain and delay margins, as measured: a network has no Bode plot.

The satellite is knocked, and must come to rest again. The wheels' true gain, or their delay, is raised without the
controller being told, until it does not.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.control.model import Scales
from neurosat_ros.spec.satellite import MAX_DELAY
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.studies.monte_carlo.requirements.flights import Crew

GAINS = np.arange(0, 24.1, 0.5)  # dB
DELAYS = np.concatenate([np.arange(0, 4, 0.25), np.arange(4, 10, 0.5), np.arange(10, 21)])  # the law's periods
PERIODS = 900  # of the law, of which the last third is judged
KNOCK = 1.0  # reaches
TURNING = 0.2  # of their limit: the wheels' speed at the start, as stopped ones could stick and so seem at rest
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


def measure_margins(scenario: Scenario, crew: Crew) -> Margins:
    """A scenario that points is judged with its attitude loop closed. A takeover by the fallback is a failure."""
    craft, truth, period = scenario.satellite, scenario.truth, scenario.period
    pace = Scales.of(craft, period).pace
    reach, samples = Scales.of(craft, period * pace).reach, int(PERIODS * pace)
    knock = (
        min(KNOCK * reach, 0.3 * craft.rate_limit) * np.array([0.6, -0.5, 0.6]) @ craft.free_axes @ craft.free_axes.T
    )
    hold = {"time": 0, "attitude": [0, 0, 0, 1]} if scenario.points else {"time": 0}
    start = {"rate": knock.tolist(), "wheel_speeds": (TURNING * craft.per_wheel("max_speed")).tolist()}
    plan = Scenario.model_validate(
        {"satellite": craft, "period": period, "duration": 1, "setpoints": [hold], "initial": start}
    ).model_copy(update={"duration": samples * period})
    delays = DELAYS * period * pace
    delays = delays[delays + truth.per_wheel("delay").max() <= MAX_DELAY]
    plans = []
    for gain, delay in [*((10 ** (step / 20), 0.0) for step in GAINS), *((1.0, step) for step in delays)]:
        wheels = [
            each.model_copy(update={"gain": each.gain * gain, "delay": each.delay + delay}) for each in truth.wheels
        ]
        plans.append(plan.model_copy(update={"true_satellite": truth.model_copy(update={"wheels": tuple(wheels)})}))
    traces = crew.fly(plans, samples)
    swings = np.sqrt((traces.rate_error[..., -samples // 3 :] ** 2).sum(axis=0).mean(axis=1))
    fell_back, cut = np.asarray(traces.fallback[:, -samples // 3 :].any(axis=1)), len(GAINS)
    return Margins(
        _last_good(GAINS, swings[:cut], fell_back[:cut], reach),
        _last_good(delays, swings[cut:], fell_back[cut:], reach),
    )
