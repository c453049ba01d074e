"""The error that a requirement is of, from a part of a flight."""

from collections.abc import Sequence

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.physics.bright_bodies import clearance
from neurosat_ros.physics.environment import sky_of
from neurosat_ros.spec.keep_out import Cone
from neurosat_ros.spec.requirements import Requirement
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.studies.monte_carlo.requirements.flights import Trace
from neurosat_ros.studies.monte_carlo.requirements.indices import length

# A depth d in a cone, which is negative outside it, is tallied as exp(d / DEPTH_SCALE): a size whose limit is 1.
DEPTH_SCALE = 0.2  # rad; a level of `quantiles` is then 0.05 deg, and half a turn either way fits their range


def over_limit(need: Requirement, values: Floats) -> Floats:
    """A requirement's values as sizes whose limit is 1."""
    return np.asarray(np.exp(values / DEPTH_SCALE) if need.error == "keep_out" else values / need.limit)


def in_units(need: Requirement, sizes: Floats) -> Floats:
    """The inverse of `over_limit`."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(sizes) * DEPTH_SCALE if need.error == "keep_out" else sizes * need.limit)


def cones_of(need: Requirement, scenario: Scenario) -> list[Cone]:
    """Those of the true satellite, or else those that the controller is told."""
    cones = {cone.name: cone for cone in (*scenario.satellite.keep_out, *scenario.truth.keep_out)}
    return [cone for name, cone in cones.items() if need.cone in (None, name)]


def depths(need: Requirement, scenario: Scenario, trace: Trace) -> Floats:
    """(episodes, instants) rad: how far an axis is inside its cone, at the worst; negative if all are outside."""
    around = sky_of(scenario).at(trace.times / 1e9)
    attitudes = np.moveaxis(np.asarray(trace.observed.attitude), 0, -1)
    least = np.min([clearance(cone, attitudes, around) for cone in cones_of(need, scenario)], axis=0)
    return np.fmin(-least, np.inf)


def _stored_momentum(episodes: Sequence[Scenario], speeds: Floats) -> Floats:
    rotors = np.array([each.truth.axes * each.truth.per_wheel("inertia") for each in episodes])
    return np.asarray(np.einsum("eiw,wet->iet", rotors, speeds))


def _swing(axis: Floats, turns: Floats) -> Floats:
    """From rotation vectors: the shortest turn that takes this axis of the body to where it should point.

    It is in the target's frame, so that a roll about the axis changes nothing.
    """
    along = axis[:, None, None]
    angle = length(turns)
    with np.errstate(invalid="ignore"):  # of an episode that was lost
        vector = turns * np.sinc(angle / (2 * np.pi)) / 2  # of the quaternion
        tilt = np.cross(vector, along, axis=0)
        pointing = along - 2 * np.cos(angle / 2) * tilt + 2 * np.cross(vector, tilt, axis=0)  # the axis, as it is
        swing = np.cross(pointing, along, axis=0)
        sine = length(swing)
        size = np.arctan2(sine, np.tensordot(axis, pointing, 1))
        # Exactly opposite, every direction is as short as any other.
        return np.where(sine > 0, swing / np.where(sine > 0, sine, 1), 3**-0.5) * size


def errors(need: Requirement, episodes: Sequence[Scenario], trace: Trace, per_period: int) -> Floats:
    """(components, episodes, instants), of any requirement but `keep_out`."""
    observed = trace.observed
    if need.error == "wheel_speed":
        return np.asarray(np.abs(observed.wheel_speeds).max(axis=0, keepdims=True))
    if need.error == "momentum":
        vectors = _stored_momentum(episodes, observed.wheel_speeds)
    elif need.error == "knowledge":  # each sample stands for its period
        vectors = np.repeat(np.asarray(observed.knowledge_error), per_period, axis=-1)[..., : len(trace.times)]
    else:
        vectors = getattr(observed, f"{need.error}_error")
    if need.axis:
        return np.tensordot(need.axis, vectors, 1)[None]
    if need.across and need.error in ("attitude", "knowledge"):
        return _swing(np.array(need.across), vectors)
    if need.across:
        return np.asarray(np.cross(np.array(need.across)[:, None, None], vectors, axis=0))
    return vectors
