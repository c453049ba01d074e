"""Fit the inertia, and whatever else the balance of momentum shows to be off.

Rates and speeds seldom fix the inertia and all the axes at once: without stored momentum they give only the products
inverse(I) g. So an axis, the gyro's bias and the rest are each freed only if the data demand it.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.studies.identification import parameters as p
from neurosat_ros.studies.identification.momentum import MOST_UNEXPLAINED, Body, unexplained
from neurosat_ros.studies.identification.problem import Problem
from neurosat_ros.studies.identification.windows import Windows

Group = tuple[int, ...]  # places in the vector that are freed together

SIGNIFICANT = 25.0  # fall in chi squared
AS_GOOD = 9.0  # likewise; a rival within it cannot be ruled out
LEAST_GAIN, WORTH_TRYING = 0.02, 0.15  # shares of the misfit, however many or few the samples are
MOST_TRIED = 4  # groups that are fitted in a round, of those that look best to first order
RECURRING = 3  # windows
MOUNTING = np.radians(1.0)  # by which an axis that seems right may still be off
LEAST_TILT = np.radians(0.2)
SLIGHT = np.radians(8.0)  # two tilts below it are likelier a part of many
KNOWN_INERTIA = 0.1  # the largest standard deviation of an entry that counts as determined, over its size
KNOWN_AXIS = np.radians(5.0)


class BodyFit(NamedTuple):
    body: Body  # nominal in what is not determined
    inertia_sd: Floats  # (3, 3) kg m^2; NaN where it is not determined
    axis_sd: Floats  # (wheels,) rad; likewise
    bias_sd: Floats  # (3,) rad/s; likewise
    rivals: dict[int, list[int]]  # for a tilted wheel, those whose tilt would explain the data as well
    white: bool  # whether the sensors' noise accounts for the roughness of the errors
    unexplained: float  # the share of the motion that the model does not account for; infinite if there is too little
    moment_sd: Floats = np.full(3, np.nan)  # (3,) kg m
    drag_sd: float = np.nan  # N m s

    @classmethod
    def nothing(cls, nominal: Body, unexplained: float = np.inf) -> "BodyFit":
        inertia_sd, axis_sd, bias_sd = (np.full(shape, np.nan) for shape in ((3, 3), len(nominal.rotors), 3))
        return cls(nominal, inertia_sd, axis_sd, bias_sd, rivals={}, white=False, unexplained=unexplained)

    @property
    def explains(self) -> bool:
        return self.unexplained < MOST_UNEXPLAINED


def _flat(groups: Iterable[Group]) -> list[int]:
    return [place for group in groups for place in group]


def _needed(problem: Problem, cost: float) -> float:
    """The fall from `cost` that an F test calls significant."""
    return cost * max(SIGNIFICANT / (SIGNIFICANT + problem.expected), LEAST_GAIN)


def _promising(problem: Problem, vector: Floats, free: list[int], groups: list[Group], least: float) -> list[Group]:
    """The groups that would lower the misfit most, to first order."""
    slopes, here = problem.jacobian(vector), problem.residuals(vector)
    normal, pull = slopes.T @ slopes + np.eye(len(vector)), slopes.T @ here + vector

    def fall(group: Group) -> float:
        places = [*free, *group]
        return float(pull[places] @ np.linalg.solve(normal[np.ix_(places, places)], pull[places]))

    return sorted((group for group in groups if fall(group) > least), key=fall, reverse=True)[:MOST_TRIED]


def _select(problem: Problem, axes: list[Group], on_bearing: bool) -> tuple[list[Group], Floats]:
    """Free the groups one by one, readily, as one fault hides another. Then take back all that are not needed."""
    chosen: list[Group] = [p.INERTIA + p.BEARING * on_bearing]
    # Within one window any slow error looks like a bias, a steady torque or a slight tilt, so those must recur.
    recur = len(problem.windows.times) >= RECURRING
    steady, least = ([p.BIAS, p.EXTERNAL], LEAST_TILT) if recur else ([], MOUNTING)
    cost, vector = problem.settle(problem.space.start, chosen[0])
    while True:
        needed = min(_needed(problem, cost), WORTH_TRYING * cost)
        # Feedback ties the wheels' slope to the gyro's noise, which would pass for a skew.
        late = [p.SKEW] if problem.exceeds_noise(vector) else []
        left = [group for group in (*axes, *steady, *late) if group not in chosen]
        tried = _promising(problem, vector, _flat(chosen), left, needed / 2)
        trials = {group: problem.solve(vector, _flat([*chosen, group])) for group in tried}
        if not trials or cost - trials[best := min(trials, key=lambda group: trials[group][0])][0] < needed:
            break
        chosen.append(best)
        cost, vector = problem.settle(trials[best][1], _flat(chosen))
    while len(chosen) > 1:
        trials = {group: problem.solve(vector, _flat(each for each in chosen if each != group)) for group in chosen[1:]}
        slight = [group for group in trials if group in axes and np.hypot(*vector[list(group)]) * p.TILT < least]
        worst = min(slight or trials, key=lambda group: trials[group][0])
        if not slight and trials[worst][0] - cost > _needed(problem, trials[worst][0]):
            break
        chosen.remove(worst)
        cost, vector = problem.settle(trials[worst][1], _flat(chosen))
    return chosen, vector


def _share_tilt(problem: Problem, chosen: list[Group], vector: Floats, axes: list[Group]) -> tuple[list[Group], Floats]:
    """If all wheels are a little off, blaming a few would skew the inertia. Then take the least tilts that fit."""
    tilts = [np.hypot(*vector[list(group)]) * p.TILT for group in chosen if group in axes]
    if not tilts and len(problem.windows.times) < RECURRING:
        return chosen, vector
    everything = [*chosen, *(group for group in axes if group not in chosen)]
    cost = problem.solve(vector, _flat(chosen))[0]
    lower, shared = problem.solve(vector, _flat(everything), tilt=max(np.median(tilts or [0]), 2 * MOUNTING))
    # So many free figures also soak up outside torques, so they must halve the misfit.
    better = cost - lower > max(_needed(problem, cost), cost / 2)
    if better or len(tilts) > 2 or (len(tilts) == 2 and max(tilts) < SLIGHT):
        return everything, shared
    return chosen, vector


def _covariance(problem: Problem, information: Floats, free: Sequence[int], tilt: float) -> Floats:
    """In SI units. A free axis may be off by `tilt`, and any other by its mounting, which widens all the rest."""
    places = np.arange(len(information))
    freed, of_axis = np.isin(places, free), places >= p.axis_of(0)[0]
    prior = np.where(of_axis, (p.TILT / np.where(freed, tilt, MOUNTING)) ** 2, np.where(freed, 1, 1e8))
    return np.asarray(np.linalg.inv(information + np.diag(prior)) * np.outer(problem.space.sizes, problem.space.sizes))


def _rivals(problem: Problem, chosen: list[Group], vector: Floats, axes: list[Group]) -> dict[int, list[int]]:
    cost, rivals = problem.solve(vector, _flat(chosen))[0], {}
    for tilted in set(chosen) & set(axes):
        others = _flat(group for group in chosen if group != tilted)
        simpler = problem.solve(vector, others)[1]
        tried = _promising(problem, simpler, others, [group for group in axes if group not in chosen], 0)
        if equal := [group for group in tried if problem.solve(simpler, [*others, *group])[0] < cost + AS_GOOD]:
            rivals[axes.index(tilted)] = sorted(map(axes.index, equal))
    return rivals


def fit_body(nominal: Body, windows: Windows, on_bearing: bool) -> BodyFit:
    problem, axes = Problem(nominal, windows), [p.axis_of(wheel) for wheel in range(len(nominal.rotors))]
    chosen, vector = _share_tilt(problem, *_select(problem, axes, on_bearing), axes)
    best, information = problem.space.body(vector), problem.information(vector)
    left = unexplained(best._replace(inertia=p.physical(best.inertia)), windows)
    explains = left < MOST_UNEXPLAINED
    rivals = _rivals(problem, chosen, vector, axes) if explains else {}

    tilt = max(np.abs(vector[_flat(axes)]).max() * p.TILT, MOUNTING)

    def deviations(free: list[int]) -> tuple[Floats, Floats]:
        """Of each place, and of each axis if it were free."""
        tilts = [_covariance(problem, information, [*free, *group], p.TILT)[np.ix_(group, group)] for group in axes]
        return np.diag(_covariance(problem, information, free, tilt)) ** 0.5, np.linalg.eigvalsh(tilts)[:, -1] ** 0.5

    # Whether a figure is determined is judged with the right wheel taken to be tilted; how well, without that.
    sd, axis_sd = deviations(_flat(chosen))
    known = explains & (sd[:6] < KNOWN_INERTIA * p.entry_sizes(p.physical(best.inertia)))
    known &= [known[row] and known[column] for row, column in p.ENTRIES.values()]
    seen = known.any() & (axis_sd < KNOWN_AXIS)
    biased = p.BIAS in chosen and known.all() and np.linalg.norm(best.bias - nominal.bias) > 4 * sd[6:9].max()
    sd, axis_sd = deviations(_flat([*chosen, *(axes[wheel] for wheels in rivals.values() for wheel in wheels)]))
    body = nominal._replace(
        inertia=p.physical(np.where(p.tensor(known), best.inertia, nominal.inertia)),
        axes=np.where(seen, best.axes, problem.space.origin.axes if known.any() else nominal.axes),
        bias=best.bias if biased else nominal.bias,
        external=best.external if known.all() else nominal.external,
        skew=best.skew,
    )
    unknown = (p.tensor(np.where(known, sd[:6], np.nan)), np.where(seen, axis_sd, np.nan))
    return BodyFit(body, *unknown, np.where(biased, sd[6:9], np.nan), rivals, problem.is_white(vector), left)
