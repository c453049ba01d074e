"""The nominal satellite at rest, on which the loop's margins and frequency response are measured."""

from typing import Any, NamedTuple

from neurosat_ros.control.model import Scales
from neurosat_ros.spec.attitude_sensors import StarTracker
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.spec.sky_needs import unmet_need

TURNING = 0.2  # of their limit: the wheels' speed at the start, as stopped ones could stick and so seem at rest


class LawScales(NamedTuple):
    decimation: int  # samples to a period of the law
    period: float  # s, of the law
    reach: float  # rad/s, in that period


def law_scales(scenario: Scenario) -> LawScales:
    decimation = Scales.of(scenario.satellite, scenario.period).time_scale
    period = scenario.period * decimation
    return LawScales(decimation, period, Scales.of(scenario.satellite, period).reach)


def needs_sky(craft: Satellite) -> bool:
    return unmet_need(craft, orbit=False, epoch=False) is not None


def _always_seeing(craft: Satellite) -> Satellite:
    """With no cones, and a tracker that is never blind in place of sun sensors, so that it needs no orbit."""
    if not needs_sky(craft):
        return craft
    tracker = (craft.star_tracker or StarTracker()).model_copy(update={"sun_exclusion": 0.0, "earth_exclusion": None})
    return craft.model_copy(update={"keep_out": (), "sun_sensors": (), "star_tracker": tracker})


def at_rest(scenario: Scenario, samples: int, **initial: Any) -> Scenario:
    """It holds its attitude if the scenario points, and otherwise a rate of zero. Its wheels are balanced."""
    craft = _always_seeing(scenario.satellite)
    truth = _always_seeing(scenario.truth)
    balanced = {"static_imbalance": 0.0, "dynamic_imbalance": 0.0}
    truth = truth.model_copy(update={"wheels": tuple(wheel.model_copy(update=balanced) for wheel in truth.wheels)})
    plan = {
        "satellite": craft,
        "true_satellite": truth,
        "period": scenario.period,
        "duration": 1,
        "setpoints": [{"time": 0, "attitude": [0, 0, 0, 1]} if scenario.points else {"time": 0}],
        "initial": {"wheel_speeds": (TURNING * craft.per_wheel("max_speed")).tolist(), **initial},
    }
    # Set afterwards, as it may be longer than a file may ask.
    return Scenario.model_validate(plan).model_copy(update={"duration": (samples - 1) * scenario.period})
