"""Search for the shortest route round the cones: turns about fixed axes, through two attitudes on the way.

    cost = the angle turned + SHYNESS * how far the legs cut into the cones and a margin around them

Each leg is checked whole (`arcs.py`). Every period tries a fixed number of changes, so its time is bounded, and the
route follows a moving target, Sun and Earth. Half of them refine the route that is flown. The others refine a rival,
which begins anew at intervals from anywhere, and takes the route's place if it is better. So the search is not caught
on the wrong side of a cone. The changes come from a Weyl sequence: the same flight gives the same route.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, choose, dot, repeat
from neurosat_ros.control.guidance.arcs import nearest_approach
from neurosat_ros.physics.bright_bodies import PlacedCones
from neurosat_ros.physics.quaternions import product, unit

SHYNESS = 30.0  # rad of detour that it is worth to stay one more out of the margin
TRIALS = 160  # a period, shared among the cones; about 100,000 instructions of a flight computer
RIVAL_TRIALS = 60  # after which the rival begins anew
SMALLEST_CHANGE = 0.01  # of a quaternion's parts; the largest is 1
WORTH_A_CHANGE = 0.002  # rad: a smaller gain would only make the heading restless
WORTH_A_SWITCH = 0.05  # rad: to the rival, which may lie the other way
# Square roots of primes have no common measure. As multiples of 2^-16 their sums are exact in single precision too.
WEYL_STEPS = (np.floor(np.sqrt([2, 3, 5, 7, 11, 13, 17, 19]) % 1 * 2**15) * 2 + 1) / 2**16


class Course(NamedTuple):
    """Where a route must lead, and the cosines to stay under, each (cones,)."""

    cones: PlacedCones
    start: Array  # (4,)
    end: Array  # (4,)
    first_edges: Array  # on the first leg
    edges: Array  # on the second
    last_edges: Array  # on the third
    slopes: Array  # rad for a unit of cosine, there


class Route(NamedTuple):
    first: Array  # (4,) the attitude at the end of the first leg
    second: Array  # (4,)


class Search(NamedTuple):
    route: Route
    rival: Route
    rival_age: Array  # (1,) trials
    draws: Array  # (8,) from 0 to 1


def start_search(attitude: Array) -> Search:
    route, zero = Route(attitude, attitude), 0 * attitude[..., :1]
    return Search(route, route, zero, zero + WEYL_STEPS)


def between_attitudes(start: Array, end: Array, share: float) -> Array:
    """About so far along the short way."""
    return unit((1 - share) * start + share * np.where(dot(start, end)[..., None] < 0, -end, end))


def straight(course: Course) -> Route:
    return Route(*(between_attitudes(course.start, course.end, share) for share in (1 / 3, 2 / 3)))


def legs(course: Course, route: Route) -> tuple[Array, Array]:
    """Each leg's largest cosines, (3, cones), and the angle of all three, (1,)."""
    starts = np.stack([course.start, route.first, route.second], axis=-2)
    ends = np.stack([route.first, route.second, course.end], axis=-2)
    cones = PlacedCones(course.cones.axes[..., None, :, :], course.cones.centres[..., None, :, :], None)
    cosines, angles = nearest_approach(cones, starts, ends)
    return cosines, angles.sum(axis=-2)


def cost(course: Course, route: Route) -> Array:
    cosines, angle = legs(course, route)
    edges = np.stack([course.first_edges, course.edges, course.last_edges], axis=-2)
    cuts = np.maximum(cosines - edges, 0.0).sum(axis=-2) * course.slopes
    return angle + SHYNESS * cuts.sum(axis=-1, keepdims=True)


def _fraction(number: Array) -> Array:
    return number - np.floor(number)


def _changed(route: Route, draws: Array, size: Array) -> Route:
    """With its first attitude turned, its second, or both."""
    turns = size[..., None] * np.stack([2 * draws[..., :3] - 1, 2 * draws[..., 3:6] - 1], axis=-2)
    which = draws[..., 6:7]
    parts = (which < 0.7) * turns[..., 0, :], (which > 0.3) * turns[..., 1, :]
    rest = 1 - 0.9 * size
    return Route(
        *(unit(product(old, np.concatenate([part, rest], -1))) for old, part in zip(route, parts, strict=True))
    )


class _Trial(NamedTuple):
    search: Search
    route_cost: Array
    rival_cost: Array
    number: Array  # in this period


def _try_one(course: Course, last: _Trial) -> _Trial:
    """The first two trials of a period change nothing, and find what the route and the rival now cost."""
    search = last.search
    draws = _fraction(search.draws + WEYL_STEPS)
    for_rival, changes = _fraction(last.number / 2) > 0.25, last.number > 1.5
    anew = for_rival & changes & (search.rival_age >= RIVAL_TRIALS)
    spread = np.where(for_rival, draws[..., 7:] ** 2, draws[..., 7:] ** 4)  # most changes are small, and some large
    size = np.where(anew, 1.0, SMALLEST_CHANGE + (1 - SMALLEST_CHANGE) * spread)
    tried = _changed(choose(for_rival, search.rival, search.route), draws, changes * size)
    found = cost(course, tried)
    new_rival = for_rival & (anew | (found < last.rival_cost))
    new_route = found < last.route_cost - np.where(for_rival, WORTH_A_SWITCH, WORTH_A_CHANGE)
    search = Search(
        route=choose(new_route, tried, search.route),
        rival=choose(new_rival, tried, search.rival),
        rival_age=np.where(anew, 0.0, search.rival_age + for_rival),
        draws=draws,
    )
    costs = np.where(new_route, found, last.route_cost), np.where(new_rival, found, last.rival_cost)
    return _Trial(search, *costs, last.number + 1)


def improve(course: Course, last: Search) -> Search:
    zero, cones = 0 * last.rival_age, course.slopes.shape[-1]
    first = _Trial(last, zero + 1e9, zero + 1e9, zero)
    return repeat(zero + TRIALS // (cones + 2), lambda trial: _try_one(course, trial), first).search
