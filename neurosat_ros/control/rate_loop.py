"""One period of a control law, from an estimate to torques: average, govern, differentiate, and run the law."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, choose, clip, times, tree_map, when
from neurosat_ros.control.contract import Estimate, Law, Proposal, Reference, readable
from neurosat_ros.control.guidance.governor import Governor, govern, resting_rate
from neurosat_ros.control.guidance.reference import Differences, differentiate, minmod, start_differences
from neurosat_ros.control.model import Model, Reading, Scales, whole_periods
from neurosat_ros.control.sensing.health import FAILED
from neurosat_ros.spec.satellite import Satellite

RESTING_FILTER = 0.1  # a period; noise in the resting rate would reach the law as a trend of the setpoint
QUIETING_BY_GAINS = 1.1  # see `Scales.time_scale_for`; more than where samples are averaged, as slow gains add no delay


def decimation_for(kind: type[Law], satellite: Satellite, period: float) -> int:
    """How many samples make one period of the law."""
    time_scale = Scales.of(satellite, period).time_scale_for(kind.latency, kind.noise, tachometers=kind.tachometers)
    return 1 if kind.every_sample else whole_periods(time_scale)


def time_scale_for(kind: type[Law], satellite: Satellite, period: float) -> float:
    """By how much a law that runs on every sample must slow its gains."""
    if not kind.every_sample:
        return 1.0
    scales = Scales.of(satellite, period)
    return scales.time_scale_for(kind.latency, kind.noise, QUIETING_BY_GAINS, kind.tachometers)


class Installation(NamedTuple):
    """A satellite and a period, as one law is told them."""

    model: Model
    decimation: Array  # (1,) see `decimation_for`
    time_scale: Array  # (1,) see `time_scale_for`
    period: Array  # (1,) s, of the law
    to_axes: Array  # (3, 3) see `Scales`
    per_torque: Array  # (3, 3) reaches a period, for 1 N m on the body
    tick: Array  # (wheels,) rad/s
    torque: Array  # (wheels,) N m
    governor: Governor

    @classmethod
    def of(cls, satellite: Satellite, scales: Scales, decimation: int = 1, time_scale: float = 1.0) -> "Installation":
        free = satellite.free_axes
        inverse_inertia = free @ np.linalg.solve(free.T @ np.array(satellite.inertia) @ free, free.T)
        return cls(
            model=scales.model,
            decimation=np.array([decimation], float),
            time_scale=np.array([time_scale], float),
            period=np.array([scales.period], float),
            to_axes=scales.to_axes,
            per_torque=scales.period * scales.to_axes @ inverse_inertia,
            tick=scales.tick,
            torque=scales.torque,
            governor=Governor.of(satellite),
        )

    @property
    def law_step(self) -> Array:
        """(1,) s: the time in which the law acts."""
        return self.period * self.time_scale


class RateParameters(NamedTuple):
    weights: Mapping[str, Array]
    installation: Installation


class Averaged(NamedTuple):
    """What is averaged over the samples of one period of the law, in SI units."""

    rate: Array
    speeds: Array
    applied: Array
    acceleration: Array  # of the setpoint; 0 where it is not given
    known_torque: Array


class Window(NamedTuple):
    """The samples since the law last ran."""

    count: Array  # (1,)
    sums: Averaged
    last_setpoint: Array  # (3,) rad/s
    earlier_setpoint: Array  # (3,) rad/s, the one before that


class RateState(NamedTuple):
    law: Any
    differences: Differences
    resting: Array  # (3,) rad/s, filtered; see `resting_rate`
    goal: Array  # (3,) rad/s; what is followed
    limited: Array  # (1,) the flag that this is not what was asked
    torque: Array  # (wheels,) N m; the law's last command
    fresh: Array  # (1,) the flag that the law is to start afresh
    window: Window | None


def _screened(estimate: Estimate, reference: Reference) -> tuple[Array, Averaged, Array, Array]:
    """The setpoint and the signals, all finite; and two flags: they can be flown on, and the acceleration is given."""
    zero = 0 * estimate.rate
    acceleration = zero + np.nan if reference.acceleration is None else reference.acceleration
    known_torque = zero if reference.known_torque is None else reference.known_torque
    given = readable(acceleration)
    good = estimate.sufficient & readable(reference.rate) & readable(estimate.applied) & readable(known_torque)
    signals = Averaged(
        rate=estimate.rate,
        speeds=estimate.wheel_speeds,
        applied=np.where(good, estimate.applied, 0),
        acceleration=np.where(given, acceleration, 0),
        known_torque=np.where(good, known_torque, 0),
    )
    return np.where(good, reference.rate, 0), signals, good, given


@dataclass(frozen=True)
class RateLoop:
    """A law as a `Network` of the cycle.

    A sample that cannot be flown on gets zero torque, and the law starts afresh at the next good one.
    """

    kind: type[Law]
    decimated: bool = False  # the law may run on the mean of every few samples

    def law(self, parameters: RateParameters) -> Law:
        return self.kind(parameters.weights, parameters.installation.time_scale)

    def start(self, parameters: RateParameters, batch: int) -> RateState:
        """The law's part has only its shape, until the first sample."""
        axes = np.zeros((batch, 3))
        wheels = np.zeros((batch, parameters.installation.tick.shape[-1]))
        window = Window(np.zeros((batch, 1)), Averaged(axes, wheels, wheels, axes, axes), axes, axes)
        return RateState(
            law=self.law(parameters).start(parameters.installation.model, Reading.plain(axes, axes, wheels, wheels)),
            differences=start_differences(axes),
            resting=axes,
            goal=axes,
            limited=np.zeros((batch, 1), bool),
            torque=wheels,
            fresh=np.ones((batch, 1), bool),
            window=window if self.decimated else None,
        )

    def __call__(
        self, parameters: RateParameters, state: RateState, estimate: Estimate, reference: Reference
    ) -> tuple[RateState, Proposal]:
        setpoint, signals, good, given = _screened(estimate, reference)

        def run_law(state: RateState, setpoint: Array, signals: Averaged) -> RateState:
            state = self._govern(parameters, state, setpoint, signals, estimate)
            return self._advance(parameters, state, signals, estimate, given)

        if state.window is None:
            state = run_law(state, setpoint, signals)
        else:
            state = _decimate(parameters.installation, state, state.window, setpoint, signals, given, run_law)

        ringing = self.law(parameters).ringing(state.law)
        proposal = Proposal(
            torque=np.where(good & estimate.wheels_usable, state.torque, 0),
            late=good & False,
            limited=state.limited,
            ringing=good & (False if ringing is None else ringing),
        )
        return state._replace(fresh=state.fresh | ~good), proposal

    def _govern(
        self, parameters: RateParameters, state: RateState, setpoint: Array, signals: Averaged, estimate: Estimate
    ) -> RateState:
        """Choose the goal: the setpoint, or the nearest rate that the wheels can hold."""
        governor = parameters.installation.governor
        resting = resting_rate(governor, signals.rate, signals.speeds)
        resting = choose(state.fresh, resting, state.resting + RESTING_FILTER * (resting - state.resting))
        working = estimate.wheels_usable
        if (health := self.law(parameters).health(state.law)) is not None:
            working = working & (state.fresh | (health > FAILED))
        goal, limited = govern(governor, setpoint, resting, signals.speeds, working)
        return state._replace(resting=resting, goal=goal, limited=limited)

    def _advance(
        self, parameters: RateParameters, state: RateState, signals: Averaged, estimate: Estimate, given: Array
    ) -> RateState:
        """Put the goal and the signals in the law's units, and run it."""
        law, units = self.law(parameters), parameters.installation
        goal = times(units.to_axes, state.goal)
        acceleration = times(units.to_axes, signals.acceleration) * units.period
        differences = choose(state.fresh, start_differences(goal), state.differences)
        derivatives, differences = differentiate(differences, goal, acceleration, given & ~state.limited)
        reading = Reading(
            goal=goal,
            rate=times(units.to_axes, signals.rate),
            speeds=signals.speeds / units.tick,
            applied=clip(signals.applied / units.torque, -1, 1),
            reference=derivatives,
            known=times(units.per_torque, signals.known_torque),
            valid=1.0 * estimate.wheels_usable,
            health=estimate.health,
        )
        memory = when(state.fresh, lambda _: law.start(units.model, reading), state.law)
        command, memory = law.advance(units.model, memory, reading)
        return state._replace(
            law=memory, differences=differences, torque=command * units.torque, fresh=~readable(command)
        )


def _decimate(
    installation: Installation,
    state: RateState,
    window: Window,
    setpoint: Array,
    signals: Averaged,
    given: Array,
    run_law: Callable[[RateState, Array, Averaged], RateState],
) -> RateState:
    """Add a sample to the window. A full one counts as one sample from its middle, and the law runs on that."""
    count = np.where(state.fresh, 1, window.count + 1)
    sums = choose(state.fresh, signals, tree_map(np.add, window.sums, signals))
    due = state.fresh | (count >= installation.decimation)
    mean = tree_map(lambda total: total / count, sums)

    # A ramp is taken back to the middle of the window. A step is passed on whole, and not smeared.
    trend = minmod(setpoint - window.last_setpoint, window.last_setpoint - window.earlier_setpoint)
    slope = np.where(given, signals.acceleration * installation.period / count, trend)
    middle = setpoint - slope * (count - 1) / 2

    window = Window(
        count=np.where(due, 0, count),
        sums=tree_map(lambda total: np.where(due, 0, total), sums),
        last_setpoint=setpoint,
        earlier_setpoint=choose(state.fresh, setpoint, window.last_setpoint),
    )
    return when(due, lambda state: run_law(state, middle, mean), state)._replace(window=window)
