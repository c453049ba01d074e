"""One period of a control law, from SI readings to torques: screen, average, govern, differentiate, and run the law."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, choose, clip, times, tree_map, when
from neurosat_ros.control.contract import Law, Measurement, Reference, readable
from neurosat_ros.control.guidance.governor import Governor, govern, resting_rate
from neurosat_ros.control.guidance.reference import Differences, differentiate, minmod, start_differences
from neurosat_ros.control.model import Model, Reading, Scales, whole_periods
from neurosat_ros.control.safety.readings import UNREAD, Screen, screen
from neurosat_ros.spec.satellite import Satellite

RESTING_FILTER = 0.1  # a period; noise in the resting rate would reach the law as a trend of the setpoint
FAILED = 0.2  # of its command: guidance does not count on a wheel that delivers less
PATIENCE = 1.1  # more than where samples are averaged, as slow gains add no delay; see `Scales.slowdown`


def stride_for(kind: type[Law], satellite: Satellite, period: float) -> int:
    """How many samples make one period of the law."""
    slowdown = Scales.of(satellite, period).slowdown(kind.latency, kind.noise, tachometers=kind.tachometers)
    return 1 if kind.every_sample else whole_periods(slowdown)


def slowdown_for(kind: type[Law], satellite: Satellite, period: float) -> float:
    """By how much a law that runs on every sample must slow its gains."""
    if not kind.every_sample:
        return 1.0
    scales = Scales.of(satellite, period)
    return scales.slowdown(kind.latency, kind.noise, PATIENCE, kind.tachometers)


class Installation(NamedTuple):
    """A satellite and a period, as one law is told them."""

    model: Model
    stride: Array  # (1,) see `stride_for`
    slowdown: Array  # (1,) see `slowdown_for`
    period: Array  # (1,) s, of the law
    to_axes: Array  # (3, 3) see `Scales`
    per_torque: Array  # (3, 3) reaches a period, for 1 N m on the body
    tick: Array  # (wheels,) rad/s
    torque: Array  # (wheels,) N m
    screen: Screen
    governor: Governor

    @classmethod
    def of(cls, satellite: Satellite, scales: Scales, stride: int = 1, slowdown: float = 1.0) -> "Installation":
        free = satellite.free_axes
        lightness = free @ np.linalg.solve(free.T @ np.array(satellite.inertia) @ free, free.T)
        numbers = np.array([[stride], [slowdown], [scales.period]], float)
        units = scales.to_axes, scales.period * scales.to_axes @ lightness, scales.tick, scales.torque
        return cls(
            scales.model, numbers[0], numbers[1], numbers[2], *units, Screen.of(satellite), Governor.of(satellite)
        )


class RateParameters(NamedTuple):
    weights: Mapping[str, Array]
    installation: Installation


class Sample(NamedTuple):
    """In SI units. The sum of several is one too."""

    count: Array  # (1,)
    rate: Array
    speeds: Array
    applied: Array
    acceleration: Array
    known: Array


class RateState(NamedTuple):
    law: Any
    differences: Differences
    resting: Array  # (3,) rad/s, filtered
    goal: Array  # (3,) rad/s; what is followed
    limited: Array  # (1,) the flag that this is not what was asked
    torque: Array  # (wheels,) N m; the law's last command
    fresh: Array  # (1,) the flag that the law is to start afresh
    gyro: Array  # (3,) see `screen`
    speeds: Array  # (wheels,) rad/s; the last good readings
    applied: Array  # (wheels,) N m; the last command. Whoever changes that on its way sets this
    window: Sample | None  # the sum of the samples since the law last ran
    setpoints: Array | None  # (2, 3) the last two, newest first


@dataclass(frozen=True)
class RateLoop:
    """The step of a `Pilot`, whose status is the flag `limited`.

    A sample that cannot be flown on gets zero torque, and the law starts afresh at the next good one.
    """

    kind: type[Law]
    strided: bool = False  # the law may run on the mean of every few samples

    def law(self, parameters: RateParameters) -> Law:
        return self.kind(parameters.weights, parameters.installation.slowdown)

    def start(self, parameters: RateParameters, batch: int) -> RateState:
        """The parameters have no `Each` in them. The law's part has only its shape, until the first sample."""
        zero, idle = np.zeros((batch, 3)), np.zeros((batch, parameters.installation.tick.shape[-1]))
        law = self.law(parameters).start(parameters.installation.model, Reading.plain(zero, zero, idle, idle))
        window = Sample(zero[:, :1], zero, idle, idle, zero, zero), np.zeros((batch, 2, 3))
        unset, more = zero[:, :1] > 0, window if self.strided else (None, None)
        return RateState(
            law, start_differences(zero), zero, zero, unset, idle, ~unset, zero + UNREAD, idle, idle, *more
        )

    def _run_law(
        self, parameters: RateParameters, state: RateState, setpoint: Array, given: Array, sample: Sample, usable: Array
    ) -> RateState:
        law, ours, fresh = self.law(parameters), parameters.installation, state.fresh
        resting = resting_rate(ours.governor, sample.rate, sample.speeds)
        resting = choose(fresh, resting, state.resting + RESTING_FILTER * (resting - state.resting))
        health = law.health(state.law)
        working = usable if health is None else usable & (fresh | (health > FAILED))
        goal, limited = govern(ours.governor, setpoint, resting, sample.speeds, working)
        target, acceleration = times(ours.to_axes, goal), times(ours.to_axes, sample.acceleration) * ours.period
        last = choose(fresh, start_differences(target), state.differences)
        derivatives, differences = differentiate(last, target, acceleration, given & ~limited)
        rate, known = times(ours.to_axes, sample.rate), times(ours.per_torque, sample.known)
        applied = clip(sample.applied / ours.torque, -1, 1)
        reading = Reading(target, rate, sample.speeds / ours.tick, applied, derivatives, known, 1.0 * usable)
        memory = when(fresh, lambda _: law.start(ours.model, reading), state.law)
        command, memory = law.advance(ours.model, memory, reading)
        return RateState(
            memory, differences, resting, goal, limited, command * ours.torque, ~readable(command), *state[7:]
        )

    def __call__(
        self, parameters: RateParameters, state: RateState, measurement: Measurement, reference: Reference
    ) -> tuple[RateState, Array, Array]:
        readings = screen(parameters.installation.screen, measurement, state.gyro, state.speeds)
        zero = 0 * readings.rate
        acceleration = zero + np.nan if reference.acceleration is None else reference.acceleration
        known, given = zero if reference.torque is None else reference.torque, readable(acceleration)
        good = readings.enough & readable(reference.rate) & readable(state.applied) & readable(known)
        setpoint, applied, known = (np.where(good, each, 0) for each in (reference.rate, state.applied, known))
        acceleration = np.where(given, acceleration, 0)
        sample = Sample(1 + zero[..., :1], readings.rate, readings.speeds, applied, acceleration, known)
        if state.window is None or state.setpoints is None:
            state = self._run_law(parameters, state, setpoint, given, sample, readings.usable)
        else:
            total = choose(state.fresh, sample, tree_map(np.add, state.window, sample))
            due = state.fresh | (total.count >= parameters.installation.stride)
            # The window counts as one sample from its middle. A step in the setpoint is passed on whole, not smeared.
            before, earlier, mean = (
                state.setpoints[..., 0, :],
                state.setpoints[..., 1, :],
                tree_map(lambda x: x / total.count, total),
            )
            slope = np.where(
                given,
                acceleration * parameters.installation.period / total.count,
                minmod(setpoint - before, before - earlier),
            )
            middle = setpoint - slope * (total.count - 1) / 2
            setpoints = np.stack([setpoint, choose(state.fresh, setpoint, before)], axis=-2)
            state = when(due, lambda last: self._run_law(parameters, last, middle, given, mean, readings.usable), state)
            state = state._replace(window=tree_map(lambda x: np.where(due, 0, x), total), setpoints=setpoints)
        torque = np.where(good & readings.usable, state.torque, 0)
        state = state._replace(fresh=state.fresh | ~good, gyro=readings.gyro, speeds=readings.speeds, applied=torque)
        return state, torque, state.limited
