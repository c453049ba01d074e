"""True satellites, carried through time under their commands.

Time is cut wherever a torque jumps: at each event of the timeline, and as each wheel's delayed command arrives. It is
also cut at each instant that a delayed or averaged gyro will report.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Each, clip, iterate, stop_gradient
from neurosat_ros.physics.craft import Craft, EffectStates, Interval
from neurosat_ros.physics.effects.modes import hub_motion, mean_motion
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.integrator import integrate
from neurosat_ros.physics.sensors.gyro_response import Noted
from neurosat_ros.physics.sensors.star_tracker import Past
from neurosat_ros.physics.signals import NEVER, nanos
from neurosat_ros.physics.state import State, initial_state
from neurosat_ros.physics.step_size import StepLimits, count_steps
from neurosat_ros.physics.timeline import Row, Timeline, timeline
from neurosat_ros.spec.scenario import Scenario

LEAST_DEPTH = 4  # commands that are remembered; the depth doubles from here, so that few delays need code of their own


class Delays(NamedTuple):
    """From a command to each wheel's motor."""

    whole: Array  # (wheels,) periods
    part: Array  # (wheels,) ns more


class Plant(NamedTuple):
    craft: Craft
    delays: Delays
    limits: StepLimits | None  # None for a rough plant
    timeline: Timeline


class Motion(NamedTuple):
    state: State
    effects: EffectStates
    sent: Array  # (wheels, depth) commands, newest first
    noted: Noted | None  # of a gyro that lags
    past: Past | None  # for a star tracker that has a delay
    sent_at: Array  # (1,) ns
    time: Array  # (1,) ns
    row: Array  # (1,) of the timeline


def start_plant(scenarios: Sequence[Scenario], faults: Faults, rough: bool = False) -> tuple[Plant, Motion]:
    """The scenarios share their number of wheels and their kind of driver and bearing. Their modes may differ.

    A `rough` plant takes two steps a period, or three with a delayed gyro, as training needs a fixed number. It meets
    an event at the next of them.
    """
    craft, state = Craft.of(scenarios, rough), initial_state(scenarios)
    effects = craft.at_rest(state)
    if craft.modes and effects.modes:
        state = hub_motion(craft.vehicle, craft.modes, effects.modes, state)
    closed = scenarios[0].commands is None  # the timeline delays a list of commands itself
    latencies = nanos([scenario.truth.per_wheel("delay") for scenario in scenarios]) * closed
    delays = Delays(*np.divmod(latencies, nanos([[scenario.period] for scenario in scenarios])))
    events, first_rows = timeline(scenarios, faults)
    depth = max(LEAST_DEPTH, 2 ** int(delays.whole.max(initial=0) + 1).bit_length())
    held = state.wheel_speeds * (0 if craft.vehicle.servo is None else craft.vehicle.servo)
    sent = np.repeat(held[..., None], depth, axis=-1)
    noted = craft.gyro.steady(state.rate) if craft.gyro else None
    zero = np.zeros((len(scenarios), 1))
    limits = None if rough else Each(StepLimits.of(scenarios))
    plant = Plant(Each(craft), Each(delays), limits, events)  # type: ignore[arg-type]
    return plant, Motion(state, effects, sent, noted, Past.of(scenarios, state), zero, zero, first_rows)


def send(motion: Motion, command: Array) -> Motion:
    """Once a period, at its start."""
    sent = np.concatenate([command[..., None], motion.sent[..., :-1]], axis=-1)
    return motion._replace(sent=sent, past=motion.past and motion.past.after(motion.state), sent_at=motion.time)


def follow_speeds(motion: Motion, speeds: Array) -> Motion:
    """Just after `send`: these commands replace those of the wheels for which they are not NaN."""
    newest = np.where(np.isnan(speeds), motion.sent[..., 0], speeds)
    return motion._replace(sent=np.concatenate([newest[..., None], motion.sent[..., 1:]], axis=-1))


def rate_at_gyro(plant: Plant, motion: Motion) -> Array:
    """At a sample: the hub's rate after the gyro's filter and delay."""
    return plant.craft.gyro.delayed(motion.noted) if plant.craft.gyro and motion.noted else motion.state.rate


class _Period(NamedTuple):
    """What holds from one sample to the next."""

    arrival: Array  # (wheels,) ns, when the motors' commands change
    older: Array  # (wheels,) the commands until then
    newer: Array  # (wheels,) and from then on
    noted_at: Array | None  # (1,) ns, the instant that the gyro will report
    torque: Array  # (3,) N m, beside the timeline's
    push: Array  # (3,) force over mass; likewise


def _interval(plant: Plant, period: _Period, row: Row, start: Array, end: Array) -> Interval:
    vehicle, span = plant.craft.vehicle, np.maximum(end - start, 1)
    if plant.limits is None:  # a rough plant's wheels share their cut
        waiting = stop_gradient(clip((period.arrival - start) / span, 0, 1))
        command = waiting * period.older + (1 - waiting) * period.newer
    else:
        command = np.where(period.arrival > start, period.older, period.newer)
    since = stop_gradient(start - row.start) * 1e-9
    return Interval(
        span=stop_gradient(span) * 1e-9,
        command=command + row.command,
        strength=row.strength * vehicle.gain,
        brake=row.seized * vehicle.max_torque,
        external=row.torque + row.ramp * since + period.torque,
        ramp=row.ramp,
        sines=row.sines.later(since) if row.sines else None,
        push=row.push + period.push,
    )


def _cross(plant: Plant, period: _Period, row: Row, motion: Motion, end: Array) -> Motion:
    """One interval, of the mean motion."""
    craft, body, noted = plant.craft, motion.state, motion.noted
    interval = _interval(plant, period, row, motion.time, end)
    if plant.limits is None:
        body, effects = integrate(craft, body, motion.effects, interval, 1)
    else:
        steps = count_steps(craft, plant.limits, body, motion.effects, interval)
        body = body._replace(rate=np.where(steps > 0, body.rate, np.nan))
        body, effects = integrate(craft, body, motion.effects, interval, np.where(steps > 0, steps, 1))
    if craft.gyro and noted:
        output = craft.gyro.output(body.rate, effects.gyro_lag, effects.modes)
        noted = craft.gyro.note(noted, output, period.noted_at, motion.time, end)
    return motion._replace(state=body, effects=effects, noted=noted, time=end, row=motion.row + (end >= row.end))


def _advance_finely(plant: Plant, period: _Period, motion: Motion, until: Array) -> Motion:
    def to_next_cut(motion: Motion) -> tuple[Motion, Array]:
        row, cuts = plant.timeline.row(motion.row), period.arrival
        if plant.craft.gyro:
            cuts = np.concatenate([cuts, plant.craft.gyro.next_reading(period.noted_at, motion.time)], axis=-1)
        ends = np.concatenate([np.where(cuts > motion.time, cuts, NEVER), row.end, until], axis=-1)
        end = ends.min(axis=-1, keepdims=True)
        return _cross(plant, period, row, motion, end), end < until

    return iterate(motion.time < until, to_next_cut, motion)


def _advance_roughly(plant: Plant, period: _Period, motion: Motion, until: Array) -> Motion:
    """Its steps cannot follow a flight that is lost and tumbling, so the rate is kept below a radian a period."""
    arrival = period.arrival.mean(axis=-1, keepdims=True)
    cuts = [np.where(arrival > motion.time, arrival, (motion.time + until) / 2)]
    if period.noted_at is not None and plant.craft.gyro and plant.craft.gyro.between_samples is not None:
        cuts = [np.minimum(cuts[0], period.noted_at), np.maximum(cuts[0], period.noted_at)]
    top = stop_gradient(1e9 / (until - motion.sent_at))
    for end in (*cuts, until):
        motion = _cross(plant, period, plant.timeline.row(motion.row), motion, end)
        motion = motion._replace(state=motion.state._replace(rate=clip(motion.state.rate, -top, top)))
    return motion


def advance(plant: Plant, motion: Motion, until: Array, torque: Array = 0.0, push: Array = 0.0) -> Motion:
    """To the time `until`, ns, which is within the period. `torque` and `push` act beside the timeline's."""
    craft = plant.craft
    age = np.arange(motion.sent.shape[-1]) - plant.delays.whole[..., None]
    period = _Period(
        arrival=motion.sent_at + plant.delays.part,
        older=np.where(age == 1, motion.sent, 0).sum(-1),
        newer=np.where(age == 0, motion.sent, 0).sum(-1),
        noted_at=motion.sent_at + craft.gyro.noted_after if craft.gyro else None,
        torque=torque,
        push=push,
    )
    if craft.modes and motion.effects.modes:
        motion = motion._replace(state=mean_motion(craft.vehicle, craft.modes, motion.effects.modes, motion.state))
    motion = (_advance_roughly if plant.limits is None else _advance_finely)(plant, period, motion, until)
    if craft.modes and motion.effects.modes:
        motion = motion._replace(state=hub_motion(craft.vehicle, craft.modes, motion.effects.modes, motion.state))
    return motion
