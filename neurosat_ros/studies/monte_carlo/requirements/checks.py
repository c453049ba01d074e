"""What makes a requirement impossible to judge, and the targets that the Earth hides."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurosat_ros.arrays import Floats, dot
from neurosat_ros.errors import UserError, suggest
from neurosat_ros.physics.bright_bodies import angle_between, earth_disc
from neurosat_ros.physics.environment import sky_of
from neurosat_ros.spec.pointing import Star, Station
from neurosat_ros.spec.requirements import Requirement
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.studies.monte_carlo.requirements.errors import cones_of
from neurosat_ros.studies.monte_carlo.requirements.instants import MOST_PER_PERIOD, PER_WINDOW, Instants

FASTEST_RATE_LIMIT = math.tau  # rad/s; no wheel turns a satellite so fast, so a limit beyond it lacks its unit
POLAR_STRETCH = np.array([1, 1, 1.00674])  # takes a place on the WGS 84 ellipsoid to its vertical
HORIZON_GRID = 1.0  # s


def _largest_error(need: Requirement, scenario: Scenario) -> tuple[float, str]:
    """A size that the error cannot reach, and the unit that a larger number was probably meant in."""
    wheels = scenario.truth.wheels
    return {
        "rate": (FASTEST_RATE_LIMIT, "deg/s"),
        "wheel_speed": (max((wheel.fastest_reading for wheel in wheels), default=math.inf), "rpm"),
        "momentum": (sum(wheel.inertia * wheel.fastest_reading for wheel in wheels), "mNms"),
    }.get(need.error, (math.pi, "deg or arcsec"))


def _without_its_sensor(need: Requirement, scenario: Scenario) -> str | None:
    if need.error == "attitude" and not scenario.points:
        return "is of the attitude, and no setpoint asks for one"
    if need.error == "knowledge" and not scenario.needs_outer_loop:
        return "is of the attitude's estimate, and there is none unless a setpoint asks for an attitude"
    if need.error == "keep_out" and not cones_of(need, scenario):
        names = [cone.name for cone in cones_of(need.model_copy(update={"cone": None}), scenario)]
        if names:
            return f"is of the cone '{need.cone}', which the satellite lacks; {suggest(need.cone or '', names)}"
        return "is of keep-out, and the satellite file has no `keep_out`"
    uses_attitude = need.error in ("attitude", "knowledge") or (need.error == "keep_out" and scenario.points)
    if uses_attitude and not (scenario.satellite.has_attitude_sensor and scenario.truth.has_attitude_sensor):
        return (
            "depends on the attitude, and the satellite file lists no sensor of it, so a perfect one would be flown; "
            "add its `star_tracker` or `sun_sensors`, or `star_tracker: {}` if you mean a perfect one"
        )
    return None


def _cannot_fail(need: Requirement, scenario: Scenario) -> str | None:
    key, size = ("band", need.band) if need.band else ("limit", need.limit)
    largest, unit = _largest_error(need, scenario)
    if size >= largest:
        own = need.model_copy(update={"index": "ape"}).unit
        return (
            f"has a {key} of {size:g} {own}, which no flight could exceed; "
            f"a bare number is {own}, so write {unit} if it is that"
        )
    return None


def _not_flown(need: Requirement, instants: Instants) -> str | None:
    scenario = instants.scenario
    if need.before and need.before > (scenario.duration or 0) * (1 + 1e-9):
        return f"counts until {need.before:g} s, and the flight ends at {scenario.duration:g} s"
    longest = max(map(len, instants.stretches(need)), default=0)
    if not longest or longest < round((need.window or 0) / instants.spacing):
        end = "the setpoints that point" if need.error == "attitude" else "the scenario"
        end = "the time that counts" if need.before else end
        return f"begins at {need.after:g} s, too near the end of {end}" + " for its window" * bool(need.window)
    if need.window and need.error == "knowledge" and need.window < 1.5 * scenario.period:
        return "has a window of less than two control periods, and the attitude is estimated only once a period"
    return None


def check_requirements(scenario: Scenario) -> None:
    instants = Instants(scenario)
    if instants.per_period > MOST_PER_PERIOD:
        raise UserError(
            f"the motion would have to be examined over {MOST_PER_PERIOD:,} times a period; a window must be at least "
            f"{PER_WINDOW * scenario.period / MOST_PER_PERIOD:g} s, and a disturbance or a wheel no faster than that"
        )
    for need in scenario.requirements:
        if cause := _without_its_sensor(need, scenario) or _cannot_fail(need, scenario) or _not_flown(need, instants):
            raise UserError(f"requirement '{need.name}' {cause}")


class Hidden(NamedTuple):
    """The time within a requirement's span for which its target is behind the Earth."""

    first: float  # s
    last: float  # s
    fails: bool  # or else it is only worth a caution


def _behind_the_earth(target: Station | Star, scenario: Scenario, seconds: Floats) -> NDArray[np.bool_]:
    sky = sky_of(scenario)
    position = sky.at(seconds).position
    if isinstance(target, Star):
        nadir, radius = earth_disc(position)
        return np.asarray(angle_between(nadir, target.direction[None]) < radius[:, 0])
    place = sky.station(target, seconds)
    return np.asarray(dot(position - place, place * POLAR_STRETCH) < 0)


def hidden_target(need: Requirement, instants: Instants) -> Hidden | None:
    """A place on the ground must be above the horizon for all the time that counts, or for some of it where that is a
    slew's. A star may be hidden, as telescopes hold their attitude while the Earth passes."""
    scenario = instants.scenario
    if need.error not in ("attitude", "rate") or not scenario.orbit:
        return None
    entries = scenario.schedule
    spans = [(stretch.start * instants.spacing, stretch[-1] * instants.spacing) for stretch in instants.stretches(need)]
    found = []
    for entry, until in zip(entries, [*(each.time - instants.spacing for each in entries[1:]), math.inf], strict=False):
        if not entry.point or isinstance(target := entry.point.at, str):
            continue
        for start, stop in ((max(start, entry.time), min(stop, until)) for start, stop in spans):
            if start <= stop:
                seconds = np.append(np.arange(start, stop, HORIZON_GRID), stop)
                behind = _behind_the_earth(target, scenario, seconds)
                if behind.any():
                    fails = isinstance(target, Station) and (need.index != "settling" or bool(behind.all()))
                    found.append(Hidden(seconds[behind].min(), seconds[behind].max(), fails))
    return max(found, key=lambda each: each.fails, default=None)
