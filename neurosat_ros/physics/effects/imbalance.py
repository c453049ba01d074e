"""Wheels that are out of balance. With W a wheel's speed, and u the direction of its heavy side, the body meets

    W^2 (static_imbalance (position - center_of_mass) x u + dynamic_imbalance u)

This is the model that Basilisk calls JitterSimple. The force, which shakes the body by micrometres, is left out.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, stack_trees
from neurosat_ros.physics.complex_numbers import Complex, real_product
from neurosat_ros.physics.waves import Exponential, Wave
from neurosat_ros.spec.scenario import Scenario

SEED_STREAM = 100  # of the heavy sides, apart from the sensors' noise


def _heavy_sides(scenario: Scenario) -> Floats:
    """(wheels, 3) at time zero."""
    wheels, axes = scenario.truth.wheels, scenario.truth.axes.T
    drawn = np.random.default_rng([scenario.seed, SEED_STREAM]).standard_normal(axes.shape)
    sides = np.array([wheel.imbalance_direction or side for wheel, side in zip(wheels, drawn, strict=True)])
    across = sides - axes * (axes * sides).sum(axis=1, keepdims=True)
    return across / np.linalg.norm(across, axis=1, keepdims=True)


class Imbalance(NamedTuple):
    """Its state is exp(i angle) of each wheel, since time zero."""

    moment: Complex  # (3, wheels) kg m^2; the torque is Re(moment W^2 exp(i angle))

    @classmethod
    def of(cls, scenarios: Sequence[Scenario]) -> "Imbalance | None":
        """Of a batch."""
        if not any(scenario.truth.unbalanced for scenario in scenarios):
            return None
        return stack_trees([cls._of_one(scenario) for scenario in scenarios])

    @classmethod
    def _of_one(cls, scenario: Scenario) -> "Imbalance":
        satellite, sides = scenario.truth, _heavy_sides(scenario)
        turning = sides - 1j * np.cross(satellite.axes.T, sides)
        arms = satellite.per_wheel("position") - satellite.center_of_mass
        static, dynamic = satellite.per_wheel("static_imbalance"), satellite.per_wheel("dynamic_imbalance")
        return cls(Complex.of(static * np.cross(arms, turning).T + dynamic * turning.T))

    def unturned(self) -> Complex:
        return Complex.from_real(np.ones_like(self.moment.real[..., 0, :]))


class Shaking(NamedTuple):
    """Of one step."""

    wave: Wave  # at the wheels' mean speeds
    offset: Array  # (3,) N m, the mean torque that their change of speed adds
    angles: Complex  # the state at its end


def shake(imbalance: Imbalance, angles: Complex, mean_speeds: Array, speed_gains: Array, step: Array) -> Shaking:
    """Without the offset, a wheel that speeds up through a whole number of turns a step would kick the body."""
    turn = Exponential.of(Complex.from_imag(mean_speeds * step))
    wave = Wave(imbalance.moment * (angles * mean_speeds**2).at(np.s_[..., None, :]), turn)
    ended = angles * turn.end
    by_parts = (angles + ended) * 0.5 - angles * turn.mean
    offset = real_product(imbalance.moment, by_parts * Complex.from_imag(-speed_gains / step))
    return Shaking(wave, offset, ended)
