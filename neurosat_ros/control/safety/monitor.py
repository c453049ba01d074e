"""Watch the sensors and the wheels, and move between the states of `modes` by what they show."""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, choose, clip, dot, norm, times, tree_map
from neurosat_ros.control.contract import Measurement, Reference, readable
from neurosat_ros.control.guidance.governor import within_rate_limit
from neurosat_ros.control.model import Scales, gyroscopic
from neurosat_ros.control.rate_loop import Installation
from neurosat_ros.control.safety import history
from neurosat_ros.control.safety.gyro_check import GyroCheck, check_gyro, start_gyro_check
from neurosat_ros.control.safety.modes import Event, State, after
from neurosat_ros.control.safety.readings import UNREAD, screen
from neurosat_ros.control.safety.runaway import RunawayRule, Watch, start_watch, watch
from neurosat_ros.control.safety.status import Cause
from neurosat_ros.control.safety.trust import Situation, watch_wheels
from neurosat_ros.spec.satellite import Satellite

SPIKE = 1.5  # ticks; no wheel changes faster, so the rest is a false reading
FRICTION = 0.1  # of full torque: a smaller command may show nothing in a sound wheel
GYROSCOPIC_DOUBT = 0.5  # of the gyroscopic torque, which rests on the file's inertia
UNCANCELLED_DOUBT = 0.1  # of the body's own part of it, which counts even where the wheels' cancels it
KNOWN_DOUBT = 0.5  # of a torque that is known in advance


class Rules(NamedTuple):
    noise: Array  # (1,) reaches
    pace: Array  # (1,) see `Scales.pace`
    span: Array  # (1,) periods; see `history`
    body_reach: Array  # (3,) rad/s
    to_body: Array  # (3, 3) reaches about the principal axes to reaches about the body's
    braked: Array  # (spans, wheels) ticks, by friction beyond the stated latency: limits hold if either is as stated
    runaway: RunawayRule

    @classmethod
    def of(cls, satellite: Satellite, scales: Scales) -> "Rules":
        from_axes, periods = np.linalg.pinv(scales.to_axes, 1e-10), history.horizon(scales.model.latency[0])
        effort = np.abs(np.linalg.pinv(from_axes @ scales.model.effect, 1e-10)).max(axis=0)
        reach = 1 / np.maximum(effort, 1e-3 * effort.max())  # an axis that a table holds has none
        numbers = np.array([[scales.gyro_noise], [scales.pace], [history.span_for(periods)]])
        rule = RunawayRule.of(satellite, scales, from_axes, periods)
        braked = history.unstated(scales.model.latency[0]) * (scales.model.coulomb + scales.model.viscous)
        return cls(numbers[0], numbers[1], numbers[2], reach, from_axes / reach[:, None], braked, rule)


class Monitor(NamedTuple):
    state: Array  # (1,) a `State`
    culprit: Array  # (1,) of the runaway that stopped it; -1 if there was none
    reading: Array  # (3,) of the gyro; see `screen`
    rate: Array  # (3,) rad/s; the last good one
    speeds: Array  # (wheels,) ticks, without spikes
    read: Array  # (wheels,) flags, of the last sample
    working: Array  # (wheels,) see `watch_wheels`
    history: history.History
    gyro: GyroCheck
    runaway: Watch


class Assessment(NamedTuple):
    cause: Array  # (1,) a `Cause`, if the wheels are to get less than is commanded
    ceiling: Array  # (wheels,) of full torque
    situation: Situation


def start_monitor(latency: float, batch: int, wheels: int) -> Monitor:
    one, axes, each = (np.zeros((batch, width)) for width in (1, 3, wheels))
    parts = (
        history.start_history(history.horizon(latency), batch, wheels),
        start_gyro_check(batch),
        start_watch(batch, wheels),
    )
    return Monitor(one + State.STANDBY, one - 1, axes + UNREAD, axes, each, each > 0, each + 1, *parts)


def _cause(state: Array, culprit: Array, if_blind: Array, in_control: Array) -> Array:
    cause: Array = np.where(state == int(State.BLIND), if_blind, in_control)
    cause = np.where(state == int(State.STANDBY), Cause.NO_SETPOINT, cause)
    return np.where(state == int(State.STOPPED), np.where(culprit < 0, Cause.STOP, Cause.RUNAWAY), cause)


def assess(
    rules: Rules, ours: Installation, last: Monitor, measurement: Measurement, reference: Reference, applied: Array
) -> tuple[Monitor, Assessment]:
    """`applied` is the normalised torque of the period that has just ended."""
    model, readings = ours.model, screen(ours.screen, measurement, last.reading, last.speeds * ours.tick)
    asked = readable(reference.rate)
    seeing, read = readings.enough & asked, readings.read & readings.enough
    rate, measured, steadily = (
        choose(readings.enough, readings.rate, last.rate),
        readings.speeds / ours.tick,
        read & last.read,
    )
    delivered = steadily * clip(measured - last.speeds, -SPIKE, SPIKE)
    speeds = np.where(read & ~last.read, measured, last.speeds + delivered)
    recent = history.remember(last.history, applied, rules.span)
    steady = history.steady(recent, FRICTION) * steadily
    working = watch_wheels(last.working, steady, delivered)

    # Nothing is concluded across a gap in the readings, or from a gyro at the end of its range.
    telling = steadily.any(axis=-1, keepdims=True) & ~readings.clipped
    error = np.where(seeing, within_rate_limit(reference.rate, ours.governor.rate_limit) - rate, 0)
    turn, change = times(ours.to_axes, rate), telling * (rate - last.rate)
    known = (
        0 * turn
        if reference.torque is None
        else times(ours.per_torque, np.where(readable(reference.torque), reference.torque, 0))
    )
    turning = times(gyroscopic(model, turn, speeds), turn)
    uncancelled = dot(times(np.abs(model.coupling), np.abs(turn)[..., None, :]), np.abs(turn)[..., None, :])
    vague = GYROSCOPIC_DOUBT * np.abs(turning) + UNCANCELLED_DOUBT * uncancelled + KNOWN_DOUBT * np.abs(known)
    testing = last.runaway.timer > 0
    expected = (telling & ~testing) * times(rules.to_body, times(model.effect, delivered) + turning + known)
    reading, moved, off = (each / rules.body_reach for each in (rate, change, error))
    doubt = times(np.abs(rules.to_body), vague)
    gyro, frozen = check_gyro(last.gyro, reading, moved, expected, doubt, off, rules.noise, rules.pace)

    state = after(last.state, Event.SETPOINT, asked)
    state = after(after(state, Event.READINGS_LOST, ~seeing | frozen), Event.READINGS_GOOD, seeing & ~frozen)
    error = times(ours.to_axes, error) * ~frozen
    unforced, braking = (
        telling * (times(ours.to_axes, change) - turning - known),
        np.sign(steady) * (steady * last.speeds < 0),
    )
    too_fast = norm(rate) > ours.governor.rate_limit
    runaway, finding = watch(rules.runaway, last.runaway, unforced, vague, error, delivered, braking, too_fast)
    controlling = state == int(State.CONTROL)
    runaway = tree_map(lambda value: np.where(controlling, value, 0), runaway)
    state = after(state, Event.RUNAWAY, finding.runaway)
    stopped = state == int(State.STOPPED)
    culprit = np.where(controlling & finding.runaway, finding.culprit, np.where(stopped, last.culprit, -1))

    blindness = np.where(seeing, Cause.FROZEN_GYRO, Cause.NO_READING)
    cause = _cause(state, culprit, blindness, np.where(runaway.timer > 0, Cause.TESTING, Cause.NONE))
    ceiling = finding.ceiling * (readings.usable & (state == int(State.CONTROL)))
    situation = Situation(error, speeds, working * readings.usable, rules.noise, rules.pace)
    monitor = Monitor(state, culprit, readings.gyro, rate, speeds, read, working, recent, gyro, runaway)
    return monitor, Assessment(cause, ceiling, situation)


def enter(monitor: Monitor, state: Array) -> tuple[Monitor, Array]:
    """Put it in this state between two samples, as after `stop`, `arm` or a restart. Also gives the `Cause`."""
    culprit = np.where(state == monitor.state, monitor.culprit, -1)
    return monitor._replace(state=state, culprit=culprit), _cause(state, culprit, Cause.NO_READING, Cause.NONE)
