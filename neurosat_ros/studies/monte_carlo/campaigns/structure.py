"""Draw how an episode's satellite bends and shakes, and how late its gyro is."""

from typing import Any

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.control.model import Scales
from neurosat_ros.spec.campaign import Suite
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.structure import FREQUENCY_RANGE, MAX_MODES, StructuralMode

SKEWS = (0.0, 0.1, 0.1, 0.7)  # of a mode's axis from a principal one; panels are mostly mounted square
LARGEST_DAMPING = 0.99
LEAST_HUB = 0.03  # of the inertia is left to the hub, however the modes add up


def spread(rng: np.random.Generator, span: tuple[float, float], count: int | None = None) -> Any:
    """Evenly in the logarithm, which suits sizes that span decades; evenly if the span starts at zero."""
    low, high = span
    return low * (high / low) ** rng.random(count) if low > 0 else rng.uniform(low, high, count)


def _root(inertia: Floats) -> Floats:
    """The symmetric square root."""
    moments, frame = np.linalg.eigh(inertia)
    return np.asarray(frame * np.sqrt(moments) @ frame.T)


def _mode(frequency: float, damping: float, coupling: Floats) -> StructuralMode:
    return StructuralMode.model_construct(
        frequency=float(np.clip(frequency, *FREQUENCY_RANGE)),
        damping=min(float(damping), LARGEST_DAMPING),
        coupling=tuple(coupling.tolist()),
    )


def draw_modes(satellite: Satellite, suite: Suite, count: int, period: float, rng: np.random.Generator) -> Satellite:
    """The satellite with so many more modes, each near another principal axis."""
    inertia, modes = np.array(satellite.inertia), list(satellite.modes)
    rotors = (satellite.axes * satellite.per_wheel("inertia")) @ satellite.axes.T
    hub = (1 - LEAST_HUB) * inertia - rotors - satellite.mode_couplings @ satellite.mode_couplings.T
    if np.linalg.eigvalsh(hub)[0] <= 0:
        return satellite
    principal = rng.permutation(np.linalg.eigh(inertia)[1].T)
    for n in range(min(count, MAX_MODES - len(modes))):
        axis = principal[n % 3] + rng.choice(SKEWS) * rng.normal(size=3)
        coupling = _root(hub) @ axis * np.sqrt(spread(rng, suite.mode_share)) / np.linalg.norm(axis)
        hub = hub - np.outer(coupling, coupling)
        modes.append(_mode(1 / (period * spread(rng, suite.mode_period)), spread(rng, suite.mode_damping), coupling))
    return satellite.model_copy(update={"modes": tuple(modes)})


def _dispersed_modes(truth: Satellite, stated: Satellite, suite: Suite, rng: np.random.Generator) -> Satellite:
    """Each stated mode keeps its share of the inertia, as that is dispersed."""
    stretch = _root(np.array(truth.inertia)) @ np.linalg.inv(_root(np.array(stated.inertia)))
    modes = tuple(
        _mode(
            mode.frequency * spread(rng, suite.frequency_scale),
            mode.damping * spread(rng, suite.damping_scale),
            stretch @ coupling,
        )
        for mode, coupling in zip(stated.modes, stated.mode_couplings.T, strict=True)
    )
    return truth.model_copy(update={"modes": modes})


def with_structure(
    truth: Satellite, stated: Satellite, suite: Suite, scales: Scales, rng: np.random.Generator
) -> Satellite:
    """`scales` are those of the campaign's period."""
    if stated.modes:
        truth = _dispersed_modes(truth, stated, suite, rng)
    if suite.unstated_modes:
        truth = draw_modes(truth, suite, suite.unstated_modes, scales.period, rng)
    if suite.gyro_lag[1]:
        lag = truth.gyro.lag + scales.period * spread(rng, suite.gyro_lag)
        gyro = truth.gyro.model_copy(update={"bandwidth": float(1 / (2 * np.pi * lag))})
        truth = truth.model_copy(update={"gyro": gyro})
    if suite.imbalance[1]:
        momentum = spread(rng, suite.imbalance) * scales.reach * np.linalg.eigvalsh(stated.inertia)[1]
        wheels = tuple(
            wheel.model_copy(update={"dynamic_imbalance": float(wheel.dynamic_imbalance + momentum / wheel.max_speed)})
            for wheel in truth.wheels
        )
        truth = truth.model_copy(update={"wheels": wheels})
    return truth
