"""A batch of episodes as plain arrays, and one period of them as a pure function that gradients can pass through."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip, dot, namespace, stack_trees, times, tree_map
from neurosat_ros.control.model import Derivatives, Model, Reading, Scales
from neurosat_ros.learning.datasets import derivatives_of
from neurosat_ros.physics import wheels
from neurosat_ros.physics.dynamics import runge_kutta, spin_slope
from neurosat_ros.physics.plant import Plant
from neurosat_ros.physics.sensors import Sensors
from neurosat_ros.physics.signals import Signal, nanos
from neurosat_ros.physics.vehicle import RATE, SPEEDS, Vehicle
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.studies.metrics import settled_samples

LEAST_DEPTH = 8  # commands remembered; the same for most batches, so that one compiled graph serves them


class World(NamedTuple):
    """What stays the same through an episode."""

    vehicle: Vehicle
    model: Model
    to_axes: Array
    tick: Array
    torque: Array
    reach: Array  # (1,)
    period: Array  # (1,)
    older: Array  # (wheels, depth) picks the command that acts in the first part of a period
    newer: Array  # and the one for the rest
    switch: Array  # (wheels,) the share of a period that is the first part


class Moment(NamedTuple):
    """What is given at each sample. The axes are (sample, batch, ...)."""

    setpoint: Array
    reference: Array  # (3, 4) its derivatives, in reaches
    rate_error: Array
    speed_error: Array
    strength: Array
    brake: Array
    external: Array
    settled: Array


class Motion(NamedTuple):
    spin: Array  # the rate and the wheel speeds
    motor: Array
    sent: Array  # (wheels, depth) shares, newest first


def _widen(array: Array, axis: int, width: int, fill: float) -> Array:
    padding = [(0, 0)] * array.ndim
    padding[axis] = (0, width - array.shape[axis])
    return np.pad(array, padding, constant_values=fill)


def _same_count(scenarios: Sequence[Scenario], unit: float, depth: int) -> tuple[World, Moment, Motion]:
    plant, period = Plant(scenarios), scenarios[0].period
    samples = round((scenarios[0].duration or 0) / period)
    scales = [Scales.of(scenario.satellite, period) for scenario in scenarios]
    whole, part = np.divmod(plant.delays / nanos(period), 1)
    picks = np.eye(depth)
    world = World(
        plant.vehicle,
        stack_trees([each.model for each in scales]),
        to_axes=np.array([each.to_axes for each in scales]),
        tick=np.array([each.tick for each in scales]),
        torque=np.array([each.torque for each in scales]),
        reach=np.array([[each.reach * unit / period] for each in scales]),
        period=np.full((len(scales), 1), period),
        older=picks[whole.astype(int) + 1],
        newer=picks[whole.astype(int)],
        switch=np.clip(part, 1e-3, 1 - 1e-3),
    )
    instants = nanos(period) * np.arange(samples)
    middles = np.tile(instants + nanos(period) // 2, (len(scales), 1))
    setpoints = Signal([scenario.schedule for scenario in scenarios]).at(instants)
    goals = times(world.to_axes, setpoints.swapaxes(0, 1))
    moments = Moment(
        setpoints,
        np.array([np.stack(each, axis=-1) for each in derivatives_of(goals)]).swapaxes(0, 1),
        *Sensors(scenarios, plant.faults).errors(instants),
        strength=plant.faults.strength(instants) * plant.vehicle.gain[:, None],
        brake=plant.faults.seized(instants) * plant.vehicle.max_torque[:, None],
        external=plant.external_torque(middles),
        settled=settled_samples(scenarios, scales, unit, samples).astype(float),
    )
    spin = np.hstack([plant.state[:, RATE], plant.state[:, SPEEDS]])
    return world, moments, Motion(spin, 0 * part, 0 * world.older)


def _with_ghosts(world: World, moments: Moment, motion: Motion, width: int) -> tuple[World, Moment, Motion]:
    """Add wheels that have no axis and no motor, so that satellites with fewer wheels fit in one batch."""
    ones = {"rotor", "max_torque", "max_speed", "lag", "top", "tick", "torque"}
    wheel_axis = {"inverse": -2, "older": -2, "newer": -2, "sent": -2}
    plain = {"inertia", "free_inverse", "coupling", "stretch", "leverage", "latency", "to_axes", "reach", "period"}
    plain |= {"setpoint", "reference", "rate_error", "external", "settled"}

    def widen(tree: Array) -> Array:
        def leaf(key: str, array: Array) -> Array:
            if isinstance(array, tuple):
                return widen(array)
            fill = 0.5 if key == "switch" else float(key in ones)
            return array if key in plain else _widen(array, wheel_axis.get(key, -1), width + 3 * (key == "spin"), fill)

        return type(tree)(*map(leaf, tree._fields, tree))

    return widen(world), widen(moments), widen(motion)


def build(scenarios: Sequence[Scenario], unit: float, width: int) -> tuple[World, Moment, Motion]:
    """The scenarios share their timing, and have at most `width` wheels. They are reordered by number of wheels."""
    depth = max(LEAST_DEPTH, *(int(each.truth.per_wheel("delay").max() / each.period) + 3 for each in scenarios))
    counts = sorted({len(scenario.truth.wheels) for scenario in scenarios})
    groups = [
        _with_ghosts(*_same_count([each for each in scenarios if len(each.truth.wheels) == count], unit, depth), width)
        for count in counts
    ]
    world, moments, motion = (tree_map(lambda *x: np.concatenate(x), *trees) for trees in zip(*groups, strict=True))
    return world, tree_map(lambda array: array.swapaxes(0, 1), moments), motion


def sense(world: World, moment: Moment, motion: Motion) -> Reading:
    return Reading(
        times(world.to_axes, moment.setpoint),
        times(world.to_axes, motion.spin[..., :3] + moment.rate_error),
        (motion.spin[..., 3:] + moment.speed_error) / world.tick,
        motion.sent[..., 0],
        Derivatives(*(moment.reference[..., n] for n in range(4))),
        0 * moment.setpoint,
        1 + 0 * moment.speed_error,
    )


def act(world: World, moment: Moment, motion: Motion, shares: Array) -> Motion:
    """One period, as one step of the integrator."""
    vehicle, period = world.vehicle, world.period
    shares = shares * (vehicle.gain > 0)
    sent = namespace(shares).concat([shares[..., None], motion.sent[..., :-1]], axis=-1)
    first, motor = wheels.follow(vehicle.lag, motion.motor, dot(sent, world.older), world.switch * period)
    second, motor = wheels.follow(vehicle.lag, motor, dot(sent, world.newer), (1 - world.switch) * period)
    mean = (second + world.switch * (first - second)) * world.torque * moment.strength
    torque = wheels.net_torque(vehicle, motion.spin[..., 3:], mean, moment.brake, period)
    spin = runge_kutta(lambda spin: spin_slope(vehicle, spin, torque, moment.external), motion.spin, period)
    # One step cannot follow a flight that is lost and tumbling; keep its numbers finite.
    bound = namespace(spin).concat([1 / period] * 3 + [2 * vehicle.max_speed], axis=-1)
    return Motion(clip(spin, -bound, bound), motor, sent)


def fly_period(
    law: Array, world: World, moment: Moment, motion: Motion, state: Array
) -> tuple[Array, Array, Motion, Array]:
    """The squared error and change of command of one sample, each (batch,), and what follows it."""
    shares, state = law.advance(world.model, state, sense(world, moment, motion))
    error = (moment.setpoint - motion.spin[..., :3]) / world.reach
    after = act(world, moment, motion, shares)
    change = after.sent[..., 0] - motion.sent[..., 0]
    real = (world.vehicle.gain > 0).sum(-1)
    return dot(error, error) / 3, dot(change, change) / real, after, state


def cost(errors: Array, changes: Array, settled: Array) -> Array:
    """Of each episode, from squares by sample. Logarithms make a tenth off a small error worth a tenth off a large."""
    xp = namespace(errors)
    calm = xp.sqrt((errors * settled).sum(0) / (settled.sum(0) + 1e-3) + 1e-8)
    whole, chatter = xp.sqrt(errors.mean(0) + 1e-8), xp.sqrt(changes.mean(0) + 1e-8)
    return xp.log(calm + 0.04) + 3 * xp.log(whole + 0.3) + 0.42 * xp.log(chatter + 0.06)
