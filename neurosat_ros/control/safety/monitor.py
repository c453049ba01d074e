"""Watch the sensors and the wheels, and move between the states of `modes` by what they show."""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, any_of, choose, dot, norm, times, tree_map
from neurosat_ros.control.contract import Estimate, Reference, readable
from neurosat_ros.control.guidance.governor import within_rate_limit
from neurosat_ros.control.model import Scales, gyroscopic
from neurosat_ros.control.rate_loop import Installation
from neurosat_ros.control.safety import history
from neurosat_ros.control.safety.drift import Drift, learn_drift, push, start_drift
from neurosat_ros.control.safety.gyro_check import GyroCheck, GyroEvidence, check_gyro, start_gyro_check
from neurosat_ros.control.safety.modes import Event, State, after
from neurosat_ros.control.safety.runaway import Evidence, RunawayRule, Watch, start_watch, watch
from neurosat_ros.control.safety.status import NO_CULPRIT, Cause
from neurosat_ros.control.safety.swing import Swing, start_swing, watch_swing
from neurosat_ros.control.safety.trust import Situation
from neurosat_ros.control.sensing.health import working
from neurosat_ros.spec.satellite import Satellite

FRICTION = 0.1  # of full torque: a smaller command may show nothing in a sound wheel
GYROSCOPIC_TOLERANCE = 0.5  # of the gyroscopic torque, which rests on the file's inertia
UNCANCELLED_TOLERANCE = 0.1  # of the body's own part of it, which counts even where the wheels' cancels it
KNOWN_TOLERANCE = 0.5  # of a torque that is known in advance


class RateEffect(NamedTuple):
    matrix: Array  # (3, wheels) rad/s for a tick
    inverse: Array  # (wheels, 3) its pseudo-inverse
    from_axes: Array  # (3, 3) reaches to rad/s


class Rules(NamedTuple):
    judging: Array  # (1,) a flag. It is unset where the commands reach no wheel, so that the motion is not theirs
    noise: Array  # (1,) reaches
    time_scale: Array  # (1,) the periods in which this hardware does what quick and quiet hardware does in one
    span: Array  # (1,) periods; see `history`
    body_reach: Array  # (3,) rad/s
    to_body: Array  # (3, 3) reaches about the principal axes to reaches about the body's
    braked: Array  # (spans, wheels) ticks, by friction beyond the stated latency: limits hold if either is as stated
    runaway: RunawayRule
    rate_effect: RateEffect | None  # if there is a rate limit

    @classmethod
    def of(cls, satellite: Satellite, scales: Scales) -> "Rules":
        model = scales.model
        from_axes = np.linalg.pinv(scales.to_axes, 1e-10)
        horizon = history.horizon(model.latency[0])
        effect = RateEffect(from_axes @ model.effect, np.linalg.pinv(from_axes @ model.effect, 1e-10), from_axes)
        effort = np.abs(effect.inverse).max(axis=0)
        reach = 1 / np.maximum(effort, 1e-3 * effort.max())  # an axis that a table holds has none
        return cls(
            judging=np.ones(1, bool),
            noise=np.array([scales.gyro_noise]),
            time_scale=np.array([scales.time_scale], float),
            span=np.array([history.span_for(horizon)], float),
            body_reach=reach,
            to_body=from_axes / reach[:, None],
            braked=history.unstated(model.latency[0]) * (model.coulomb + model.viscous),
            runaway=RunawayRule.of(satellite, scales, from_axes, horizon),
            rate_effect=effect if satellite.rate_limit < np.inf else None,
        )


class Monitor(NamedTuple):
    state: Array  # (1,) a `State`
    culprit: Array  # (1,) of the runaway that stopped it, or NO_CULPRIT
    rate: Array  # (3,) rad/s; the last good one
    sufficient: Array  # (1,) of the last sample; see `Estimate`
    history: history.History
    drift: Drift | None  # if there is a rate limit
    swing: Swing
    gyro: GyroCheck
    runaway: Watch


class LastPeriod(NamedTuple):
    """Of the period that has just ended."""

    telling: Array  # (1,) a flag. Nothing is concluded across a gap in the readings, or from a saturated gyro
    change: Array  # (3,) rad/s, of the rate
    delivered: Array  # (wheels,) ticks: the change of each wheel's speed
    unforced: Array  # (3,) reaches: the change of rate that the gyroscopic and the known torque make,
    tolerance: Array  # (3,) within this
    error: Array  # (3,) rad/s, from the rate to the setpoint


class Assessment(NamedTuple):
    cause: Array  # (1,) a `Cause`, if the wheels are to get less than is commanded
    ceiling: Array  # (wheels,) of full torque
    unforced: Array  # (3,) see `LastPeriod`
    situation: Situation


def start_monitor(rules: Rules, latency: float, batch: int, wheels: int) -> Monitor:
    limited = rules.rate_effect is not None
    return Monitor(
        state=np.full((batch, 1), float(State.STANDBY)),
        culprit=np.full((batch, 1), float(NO_CULPRIT)),
        rate=np.zeros((batch, 3)),
        sufficient=np.zeros((batch, 1), bool),
        history=history.start_history(history.horizon(latency), batch, wheels, with_pushes=limited),
        drift=start_drift(batch) if limited else None,
        swing=start_swing(batch, wheels),
        gyro=start_gyro_check(batch),
        runaway=start_watch(batch, wheels),
    )


def cause_in(state: Array, culprit: Array, if_blind: Array, in_control: Array) -> Array:
    cause: Array = np.where(state == int(State.BLIND), if_blind, in_control)
    cause = np.where(state == int(State.STANDBY), Cause.NO_SETPOINT, cause)
    return np.where(state == int(State.STOPPED), np.where(culprit < 0, Cause.STOP, Cause.RUNAWAY), cause)


def _unforced(units: Installation, rate: Array, speeds: Array, known_torque: Array | None) -> tuple[Array, Array]:
    """The change of rate in a period that needs no wheel, and its tolerance; in reaches."""
    turn = times(units.to_axes, rate)
    turning = times(gyroscopic(units.model, turn, speeds), turn)
    size = np.abs(turn)[..., None, :]
    uncancelled = dot(times(np.abs(units.model.coupling), size), size)
    tolerance = GYROSCOPIC_TOLERANCE * np.abs(turning) + UNCANCELLED_TOLERANCE * uncancelled
    if known_torque is None:
        return turning, tolerance
    known = times(units.per_torque, np.where(readable(known_torque), known_torque, 0))
    return turning + known, tolerance + KNOWN_TOLERANCE * np.abs(known)


def _remember(
    rules: Rules, units: Installation, last: Monitor, estimate: Estimate, motion: LastPeriod
) -> tuple[history.History, Drift | None]:
    """The last command, and what it taught of the drift."""
    applied, effect = estimate.applied / units.torque, rules.rate_effect
    if effect is None or last.drift is None:
        return history.remember(last.history, history.Sent(applied), rules.span), None
    speeds_before = estimate.wheel_speeds / units.tick - motion.delivered
    by_wheels = push(units.model, effect.matrix, speeds_before, units.model.gain * estimate.health * applied)
    expected = last.sufficient * (by_wheels + times(effect.from_axes, motion.unforced))
    recent = history.remember(last.history, history.Sent(applied, expected, 1.0 * last.sufficient), rules.span)
    on_its_way = history.pending(recent)
    assert on_its_way.push is not None
    # A latency misleads only as far as the pushes have lately changed.
    usual = last.drift.change - last.drift.unexplained
    pushes = on_its_way.push - on_its_way.periods * usual[..., None, :]
    unsure = np.abs(pushes).max(axis=-2) + times(np.abs(effect.from_axes), last.swing.amplitude)
    drift = learn_drift(last.drift, motion.change, expected, unsure, rules.time_scale)
    return recent, choose(motion.telling, drift, last.drift)


def _watch_swing(rules: Rules, units: Installation, last: Swing, rate: Array, motion: LastPeriod) -> Swing:
    turn = times(units.to_axes, rate)
    noise = rules.runaway.noise_band / 2
    swing = watch_swing(last, units.model.effect, turn, motion.delivered, motion.unforced, noise, rules.time_scale)
    return choose(motion.telling, swing, last._replace(mean_rate=turn))


def _watch_gyro(rules: Rules, units: Installation, last: Monitor, rate: Array, motion: LastPeriod) -> GyroCheck:
    testing = last.runaway.timer > 0
    expected = times(rules.to_body, times(units.model.effect, motion.delivered) + motion.unforced)
    evidence = GyroEvidence(
        rate=rate / rules.body_reach,
        change=motion.change / rules.body_reach,
        expected=(motion.telling & ~testing) * expected,
        tolerance=times(np.abs(rules.to_body), motion.tolerance),
        error=motion.error / rules.body_reach,
    )
    gyro = check_gyro(last.gyro, evidence, rules.noise, rules.time_scale)
    return gyro._replace(frozen=gyro.frozen & (last.state != int(State.STANDBY)))  # `arm` gives it a new start


def assess(
    rules: Rules, units: Installation, last: Monitor, estimate: Estimate, reference: Reference
) -> tuple[Monitor, Assessment]:
    asked = readable(reference.rate)
    seeing = estimate.sufficient & asked
    rate = choose(estimate.sufficient, estimate.rate, last.rate)
    steadily = estimate.sufficient & last.sufficient & rules.judging
    speeds = estimate.wheel_speeds / units.tick
    delivered = steadily * estimate.speed_changes / units.tick
    telling = steadily & ~estimate.saturated
    unforced, tolerance = _unforced(units, rate, speeds, reference.known_torque)
    error = np.where(seeing & rules.judging, within_rate_limit(reference.rate, units.governor.rate_limit) - rate, 0)
    motion = LastPeriod(telling, telling * (rate - last.rate), delivered, unforced, tolerance, error)
    swing = _watch_swing(rules, units, last.swing, rate, motion)
    recent, drift = _remember(rules, units, last, estimate, motion)
    steady = history.steady(recent, FRICTION) * (steadily & estimate.wheels_read)

    # Can it see?
    gyro = _watch_gyro(rules, units, last, rate, motion)
    frozen = any_of(gyro.frozen)
    state = after(last.state, Event.SETPOINT, asked)
    state = after(state, Event.READINGS_LOST, ~seeing | frozen)
    state = after(state, Event.READINGS_GOOD, seeing & ~frozen)
    controlling = state == int(State.CONTROL)

    # Does the body go the way that it is pushed?
    evidence = Evidence(
        change=telling * (times(units.to_axes, motion.change) - unforced),
        tolerance=tolerance,
        error=times(units.to_axes, error) * ~frozen,
        delivered=delivered,
        braking=np.sign(steady) * (steady * (speeds - delivered) < 0),
        swing=swing.amplitude,
        hint=swing.reversed_wheel,
        too_fast=norm(rate) > units.governor.rate_limit,
    )
    runaway, finding = watch(rules.runaway, last.runaway, evidence)
    runaway = tree_map(lambda value: np.where(controlling, value, 0), runaway)
    state = after(state, Event.RUNAWAY, finding.runaway)
    culprit = np.where(state == int(State.STOPPED), last.culprit, NO_CULPRIT)
    culprit = np.where(controlling & finding.runaway, finding.culprit, culprit)

    if_blind = np.where(seeing, Cause.FROZEN_GYRO, Cause.NO_READING)
    assessment = Assessment(
        cause=cause_in(state, culprit, if_blind, in_control=(runaway.timer > 0) * int(Cause.TESTING)),
        ceiling=finding.ceiling * (estimate.wheels_usable & (state == int(State.CONTROL))),
        unforced=unforced,
        situation=Situation(evidence.error, speeds, working(estimate.health), rules.noise, rules.time_scale),
    )
    return Monitor(state, culprit, rate, estimate.sufficient, recent, drift, swing, gyro, runaway), assessment
