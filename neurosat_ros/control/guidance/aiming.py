"""From the attitude that is asked for to the turn that the slew is given: the free roll, acquisition, and keep-out."""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, any_of, choose
from neurosat_ros.control.contract import Measurement, Request, readable
from neurosat_ros.control.estimation.attitude.filter import FilterState, in_full_sunlight, knows_the_sun
from neurosat_ros.control.guidance import acquisition, free_roll, keep_out
from neurosat_ros.control.guidance.slew import Braking, Relative, seen_from
from neurosat_ros.control.safety.status import Cause
from neurosat_ros.physics.bright_bodies import Cones, PlacedCones, place
from neurosat_ros.physics.quaternions import length, to_body, unit
from neurosat_ros.spec.orbit import EARTH_RADIUS
from neurosat_ros.spec.satellite import Satellite

UNREPORTED = 5.0  # s without an attitude before the status says so: a slow tracker's first reading is no news
NOTICE_TIME = 2.0  # s
LOWEST = 0.99 * EARTH_RADIUS  # m; a position below is in another unit, or was never set
ANYWHERE = np.array([2 * EARTH_RADIUS, 0, 0])  # m; stands for a position that is not known, to keep the sums finite


class AimParameters(NamedTuple):
    period: Array  # (1,) s
    roll: free_roll.RollParameters | None
    search: acquisition.SearchParameters | None
    cones: Cones | None

    @classmethod
    def of(cls, satellite: Satellite, period: float) -> "AimParameters":
        return cls(
            period=np.array([period]),
            roll=free_roll.RollParameters.of(satellite, period),
            search=acquisition.SearchParameters.of(satellite),
            cones=Cones.of(satellite.keep_out) if satellite.keep_out else None,
        )


class Notice(NamedTuple):
    """What the status says of the cones. Each is (1,)."""

    cause: Array
    cone: Array
    left: Array  # s for which it stays, so that a cause which comes and goes with the noise does not fill a log


class AimState(NamedTuple):
    waited: Array  # (1,) s for which an attitude has been asked, and none known
    roll: free_roll.RollState | None
    keep_out: keep_out.KeepOutState | None
    notice: Notice | None


class Target(NamedTuple):
    """A request, with all of it finite."""

    attitude: Array  # (4,)
    rate: Array  # (3,) rad/s, in its own frame
    acceleration: Array  # (3,) rad/s^2, likewise
    asked: Array  # (1,) a flag: there is a request
    pointing: Array  # (1,) a flag: it has an attitude


class Aim(NamedTuple):
    relative: Relative  # for the slew
    possible: Array  # (1,) a flag: there is something to turn by. If not, the body is held at rest
    cause: Array  # (1,) a `Cause`
    cone: Array | None  # (1,) the number of the cone that the cause is about
    urgent: Array | None = None  # (1,) see `keep_out.Heading`


class _Sky(NamedTuple):
    """All finite."""

    sun: Array
    position: Array
    has_sun: Array
    has_position: Array

    @classmethod
    def of(cls, measurement: Measurement) -> "_Sky":
        missing = np.nan + measurement.rate
        sun, position = (missing if each is None else each for each in (measurement.model_sun, measurement.position))
        has_sun, has_position = readable(sun), readable(position / EARTH_RADIUS)
        has_position = has_position & (length(position) > LOWEST)
        return cls(
            np.where(has_sun, sun, np.eye(3)[0]), np.where(has_position, position, ANYWHERE), has_sun, has_position
        )

    def places(self, cones: Cones) -> Array:
        """The flag that all that these cones need is known."""
        return ~any_of(np.where(cones.of_earth, ~self.has_position, ~self.has_sun))


def start_aim(parameters: AimParameters, batch: int) -> AimState:
    return AimState(
        waited=np.zeros((batch, 1)),
        roll=parameters.roll and free_roll.start_roll(batch),
        keep_out=parameters.cones and keep_out.start_keep_out(batch),
        notice=parameters.cones and Notice(*np.zeros((3, batch, 1))),
    )


def roll_target(
    parameters: AimParameters, state: AimState, target: Target, free_axis: Array | None, measurement: Measurement
) -> tuple[AimState, Target]:
    if not (parameters.roll and state.roll) or free_axis is None:
        return state, target
    sky = _Sky.of(measurement)
    axis = np.where(target.pointing & readable(free_axis) & sky.places(parameters.roll.cones), unit(free_axis), 0.0)
    roll, rolling = free_roll.choose_roll(
        parameters.roll, state.roll, target.attitude, target.rate, axis, sky.sun, sky.position
    )
    attitude, rate, acceleration = free_roll.rolled(
        roll, rolling, axis, target.attitude, target.rate, target.acceleration
    )
    return state._replace(roll=roll), target._replace(attitude=attitude, rate=rate, acceleration=acceleration)


def _keep_out(
    cones: Cones,
    period: Array,
    last: keep_out.KeepOutState,
    known: FilterState,
    sky: _Sky,
    goal: Array,
    braking: Braking,
    on: Array,
) -> tuple[keep_out.KeepOutState, keep_out.Heading]:
    """While only the Sun's direction is known, only its cones can be heeded."""
    belief = known.belief
    variance = np.where(known.found, belief.angle_variance, belief.variance_across(to_body(belief.attitude, sky.sun)))
    unplaced = cones.of_earth & ~known.found

    def without_unplaced(placed: PlacedCones) -> PlacedCones:
        """No axis is within a cone that has no centre and no width."""
        centres = np.where(unplaced[..., None], 0.0, placed.centres)
        return PlacedCones(placed.axes, centres, np.where(unplaced, 0.0, placed.half_angles))

    barriers = keep_out.Barriers.of(
        place(cones, sky.sun, sky.position), cones.of_earth, variance, braking.response, period
    )
    return keep_out.avoid(keep_out.Barriers(*map(without_unplaced, barriers)), last, belief.attitude, goal, braking, on)


def _next_notice(last: Notice, cause: Array, cone: Array, period: Array) -> Notice:
    same = (cause == last.cause) & (cone == last.cone)
    replaced = same | (last.left <= 0) | (cause > last.cause)  # a later `Cause` is the graver
    return choose(replaced, Notice(cause, cone, NOTICE_TIME * (cause > 0)), last._replace(left=last.left - period))


def aim(
    parameters: AimParameters,
    state: AimState,
    target: Target,
    known: FilterState,
    rate: Array,
    measurement: Measurement,
    braking: Braking,
    on: Array,
) -> tuple[AimState, Aim]:
    """`rate` is the body's. The flag `on` says that an attitude is asked, and that the wheels could turn to it."""
    attitude, found, sky = known.belief.attitude, known.found, _Sky.of(measurement)
    waited = np.where(on & ~found, state.waited + parameters.period, 0.0)
    state, possible = state._replace(waited=waited), found
    cause = (waited > UNREPORTED) * int(Cause.NO_ATTITUDE)
    goal = Request(target.rate, target.acceleration, target.attitude)

    if parameters.search:
        sun_alone = ~found & sky.has_sun & knows_the_sun(known, sky.sun)
        rolling = acquisition.roll_about_the_sun(parameters.search, waited, target.attitude, sky.sun)
        partial = goal._replace(
            attitude=acquisition.by_the_sun(attitude, target.attitude, sky.sun), rate=target.rate + rolling
        )
        in_orbit = sky.has_sun | sky.has_position  # on a bench, a silent sensor is no reason to turn
        searching, search_rate = acquisition.search(parameters.search, waited * in_orbit, in_full_sunlight(measurement))
        goal = choose(found, goal, choose(sun_alone, partial, Request(search_rate, 0 * search_rate, attitude)))
        possible = found | sun_alone | searching
        cause = np.where(searching, int(Cause.SEARCHING), cause)
        cause = np.where(sun_alone & (waited > UNREPORTED), int(Cause.SUN_ALONE), cause)

    relative = seen_from(attitude, rate, goal)
    if not (parameters.cones and state.keep_out and state.notice):
        return state, Aim(relative, possible, cause, None)

    placed = sky.places(parameters.cones)
    possible = possible & placed
    avoiding, heading = _keep_out(
        parameters.cones, parameters.period, state.keep_out, known, sky, goal.attitude, braking, on & possible
    )
    relative = Relative(heading.turn, heading.direct * relative.rate, heading.direct * relative.acceleration)
    reported = possible & np.where(on, heading.cause > 0, heading.cause == int(Cause.INSIDE_CONE))
    notice = _next_notice(state.notice, reported * heading.cause, heading.cone, parameters.period)
    cause = np.where(on & ~placed, int(Cause.NO_SKY), np.where(notice.cause > 0, notice.cause, cause))
    return state._replace(keep_out=avoiding, notice=notice), Aim(relative, possible, cause, notice.cone, heading.urgent)
