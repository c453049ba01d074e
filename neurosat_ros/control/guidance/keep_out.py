"""Steer a slew so that no axis enters its cone. In order of precedence, the body

1. leaves a cone that it is in, by the nearest way;
2. brakes, if it could soon no longer stop short of a cone;
3. turns straight to its goal, if that way is clear;
4. or else follows the route of `route.py`, or waits until there is one.

The goal is the target or, if that is inside a cone, the nearest attitude outside. Whichever way the body turns, the
slew is told of only a share of the angle that is free that way, so it is never too fast to stop.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, any_of, choose, clip, dot, iterate, times, when
from neurosat_ros.control.guidance import route as routes
from neurosat_ros.control.guidance.arcs import free_turn, nearest_approach
from neurosat_ros.control.guidance.slew import Braking
from neurosat_ros.control.safety.status import Cause
from neurosat_ros.physics.bright_bodies import PlacedCones, clearances
from neurosat_ros.physics.quaternions import (
    between,
    from_rotation_vector,
    length,
    product,
    shortest_turn,
    to_inertial,
    unit,
)

# Margins, rad. The first is from the cone, for the errors of control, and the others are from the first.
LEAST_MARGIN = np.radians(0.4)
RESTING_MARGIN = np.radians(0.3)  # of a goal
RETREAT = np.radians(2.0)  # at most, beyond that, for a target inside: its goal may run along the edge, and be lagged
HEADING_MARGIN = np.radians(1.5)  # of the leg that is being flown
ROUTE_MARGIN = np.radians(3.0)  # of later legs; as it is wider, a corner is turned before it is reached
SAG = np.radians(0.1)  # by which a leg may come nearer to a cone than its ends, where those are within the margin
KNOWLEDGE = 2.0  # times the attitude's root mean square error that is added: 3.5 standard deviations about an axis
RATE_ERROR = 7e-4  # rad/s that a rate loop may be off by, as when a wheel sticks, until the attitude loop responds
JOLT = 8e-3  # rad/s that it may be off by for one period, as when a wheel breaks away
SWERVE = 6e-3  # rad/s at which a body may leave its course as it speeds up or turns, likewise; for the later margins
ORBIT_RATE = 1.3e-3  # rad/s, the most at which the Earth moves across the sky of a satellite in a low orbit
BRAKING = 0.5  # of the angle to stop in that a body which is too fast is told of; with all, it would stay too fast
NO_ROUTE_AFTER = 30  # periods of searching before the status says so; the first few seldom have a safe route
MOST_LEEWAY = np.radians(6.0)  # that a slow loop adds to them
RECOIL = 6.0  # times the angle by which it would overrun a cone: the turn back that it is told of
STRAYING = 0.08  # of the angle to stop in, by which a body may stray sideways as it stops
GRAZING = 10.0  # times the clearance: the most angle that the slew is told of, as a fast body strays sideways too
MOST_PUSHES = 12  # out of one cone after another, before no attitude is thought to be outside all
LEAN = 0.03  # towards the present attitude, so that a target at a cone's very centre has one nearest way out


class KeepOutState(NamedTuple):
    search: routes.Search
    searching: Array  # (1,) the flag that the search ran in the last period
    stuck: Array  # (1,) periods for which it has had no safe route


class Heading(NamedTuple):
    turn: Array  # (3,) rad, in the body frame: for the slew to take in place of the turn to the target
    direct: Array  # (1,) the flag that it is that turn, so that the target's own rate is to be followed too
    urgent: Array  # (1,) the flag that the body must brake for a cone, or leave one
    cause: Array  # (1,) a `Cause`
    cone: Array  # (1,) the number of the cone that is the cause


def start_keep_out(batch: int) -> KeepOutState:
    zero = np.zeros((batch, 1))
    return KeepOutState(routes.start_search(zero + np.eye(4)[3]), zero > 0, zero)


class Barriers(NamedTuple):
    """The cones with their margins."""

    hard: PlacedCones  # that the body must not enter
    for_goals: PlacedCones  # wider where they move, as the body is behind a goal that they push along

    @classmethod
    def of(cls, cones: PlacedCones, of_earth: Array, variance: Array, response: Array, period: Array) -> "Barriers":
        """`variance` is the attitude's, rad^2, and `response` and `period` the loop's, s."""
        drift = np.where(of_earth, ORBIT_RATE * response, 0.0)
        control_error = LEAST_MARGIN + RATE_ERROR * response + JOLT * period
        hard = cones.half_angles + control_error + KNOWLEDGE * np.sqrt(variance) + drift
        return cls(
            *(cones._replace(half_angles=np.minimum(each, np.pi - ROUTE_MARGIN)) for each in (hard, hard + drift))
        )


def _least(values: Array) -> Array:
    return np.min(values, axis=-1, keepdims=True)


def _nearest_cone(values: Array) -> Array:
    """(1,): the number of the least."""
    return np.argmin(values, axis=-1)[..., None]


def pushed_out(cones: PlacedCones, attitude: Array, present: Array) -> tuple[Array, Array]:
    """The nearest attitude that has `RESTING_MARGIN` to every cone, and whether one was found."""

    def push(carried: tuple[Array, Array, Array]) -> tuple[tuple[Array, Array, Array], Array]:
        old, room, pushes = carried
        worst = 1.0 * (np.arange(room.shape[-1]) == _nearest_cone(room))
        body_axis, centre = (times(each.swapaxes(-1, -2), worst) for each in (cones.axes, cones.centres))
        axis, rim = to_inertial(old, body_axis), dot(worst, cones.half_angles)[..., None] + 1.2 * RESTING_MARGIN
        outwards = unit(shortest_turn(centre, unit(axis + LEAN * to_inertial(present, body_axis))))
        on_the_rim = to_inertial(from_rotation_vector(rim * outwards), centre)
        new = unit(product(from_rotation_vector(shortest_turn(axis, on_the_rim)), old))
        room = clearances(cones, new)
        return (new, room, pushes + 1), (_least(room) < RESTING_MARGIN) & (pushes < MOST_PUSHES)

    room = clearances(cones, attitude)
    attitude, room, _ = iterate(_least(room) < RESTING_MARGIN, push, (attitude, room, 1 + 0 * _least(room)))
    return attitude, _least(room) > RESTING_MARGIN / 2


def _edges(cones: PlacedCones, margin: Array, ends: Array = np.pi) -> Array:
    """The cosines at that margin, or at the clearance of a leg's `ends` where that is less."""
    return np.cos(cones.half_angles + np.maximum(np.minimum(margin, ends - SAG), 0.0))


def _is_clear(cones: PlacedCones, start: Array, end: Array, edges: Array) -> Array:
    return ~any_of(nearest_approach(cones, start, end)[0] > edges)


def _go_around(course: routes.Course, last: KeepOutState) -> tuple[routes.Search, Array, Array]:
    """The search, the turn that its route begins with, and whether that route is safe."""
    straight = routes.straight(course)
    search = choose(last.searching, last.search, last.search._replace(route=straight, rival=straight))
    second = search.route.second
    shorter = routes.Route(second, routes.between_attitudes(second, course.end, 0.5))
    passed = _is_clear(course.cones, course.start, second, course.first_edges)
    search = routes.improve(course, search._replace(route=choose(passed, shorter, search.route)))

    cosines, whole = routes.legs(course, search.route)
    safe = ~any_of(np.max(cosines, axis=-2) > np.cos(course.cones.half_angles))
    leg, following = between(course.start, search.route.first), between(search.route.first, search.route.second)
    ahead = np.maximum(dot(unit(leg), unit(following))[..., None], 0.0) ** 2  # 0 for a corner at which it must stop
    return search, unit(leg) * (length(leg) + ahead * (whole - length(leg))), safe


def _within_braking(
    cones: PlacedCones, attitude: Array, room: Array, turn: Array, braking: Braking, route_margin: Array
) -> tuple[Array, Array, Array]:
    """The turn, cut to what is free ahead, or one that brakes in its place.

    Also the flags that the body is too fast for that way, and that it would overrun a cone with the slew's own torque.
    """
    stopping, heading = length(braking.turn), unit(braking.turn)
    edges = np.cos(cones.half_angles + clip(STRAYING * stopping, 0.0, np.maximum(room, 0.0) / 2))
    wanted, now, later = (
        free_turn(cones, attitude, unit(way), edges) for way in (turn, braking.turn, braking.later_turn)
    )
    spare = np.maximum(_least(room) + RESTING_MARGIN, 0.0)
    caution = np.minimum(2 * spare / route_margin, 1.0)  # it creeps where it has strayed into its margin
    free_ahead = np.minimum(braking.share * wanted, GRAZING * caution * spare)
    turn = unit(turn) * clip(free_ahead, 0.0, length(turn))

    too_fast = (stopping > braking.share * now) | (length(braking.later_turn) > later)
    onwards = clip(dot(turn, heading)[..., None], 0.0, BRAKING * np.minimum(braking.share * now, stopping))
    back = clip(RECOIL * (stopping - now), 0.0, 2 * route_margin)  # it is not stopping, as when a wheel sticks
    return np.where(too_fast, (onwards - back) * heading, turn), too_fast, stopping > now


def avoid(
    barriers: Barriers, last: KeepOutState, attitude: Array, target: Array, braking: Braking, on: Array
) -> tuple[KeepOutState, Heading]:
    """While it is not `on`, no route is searched for."""
    cones, leeway = barriers.hard, np.minimum(SWERVE * braking.response, MOST_LEEWAY)
    heading_margin, route_margin = HEADING_MARGIN + leeway, ROUTE_MARGIN + leeway
    room, target_room = clearances(cones, attitude), clearances(barriers.for_goals, target)
    inside, forbidden = _least(room) < 0, _least(target_room) < RESTING_MARGIN
    refuge, _ = pushed_out(barriers.for_goals, attitude, attitude)
    wider = barriers.for_goals.half_angles + clip(RESTING_MARGIN - target_room, 0.0, RETREAT + leeway)
    goal, exists = pushed_out(cones._replace(half_angles=np.minimum(wider, np.pi - ROUTE_MARGIN)), target, attitude)
    goal = np.where(exists, goal, refuge)
    goal_room = clearances(cones, goal)

    straight_edges = _edges(cones, heading_margin, np.minimum(room, goal_room))
    cuts = nearest_approach(cones, attitude, goal)[0] - straight_edges
    searching = on & ~inside & any_of(cuts > 0)
    course = routes.Course(
        cones,
        start=attitude,
        end=goal,
        first_edges=_edges(cones, heading_margin, room),
        edges=_edges(cones, route_margin),
        last_edges=_edges(cones, route_margin, goal_room),
        slopes=1 / np.sin(cones.half_angles + ROUTE_MARGIN / 2),
    )
    straight = last.search, between(attitude, goal), searching | True
    search, turn, safe = when(searching, lambda _: _go_around(course, last), straight)
    turn = np.where(safe, turn, between(attitude, refuge))

    turn, too_fast, overrunning = _within_braking(cones, attitude, room, turn, braking, route_margin)
    turn = np.where(inside, between(attitude, refuge) + too_fast * turn, turn)

    stuck = np.where(searching & ~safe, last.stuck + 1, 0.0)
    cause = searching * np.where(stuck > NO_ROUTE_AFTER, int(Cause.NO_ROUTE), int(Cause.GOING_AROUND))
    cause, cone = choose(
        forbidden, (int(Cause.TARGET_INSIDE), _nearest_cone(target_room)), (cause, _nearest_cone(-cuts))
    )
    cause, cone = choose(inside, (int(Cause.INSIDE_CONE), _nearest_cone(room)), (cause, cone))
    urgent = inside | overrunning
    direct = ~(searching | forbidden | inside | too_fast)
    return KeepOutState(search, searching, stuck), Heading(turn, direct, urgent, cause, cone)
