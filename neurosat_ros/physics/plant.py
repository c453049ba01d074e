"""True satellites, carried through time under their commands.

Time is cut wherever a torque jumps: at each event of the timeline, and as each wheel's delayed command arrives.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Each, Table, clip, iterate, stack_trees
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.integrator import Interval, integrate_finely, integrate_roughly
from neurosat_ros.physics.signals import NEVER, nanos, value_of
from neurosat_ros.physics.state import State, initial_state
from neurosat_ros.physics.timeline import Row, timeline
from neurosat_ros.physics.vehicle import Vehicle
from neurosat_ros.spec.scenario import Scenario

LONGEST_STEP = 0.01  # s, unless the scenario gives one
WIDEST_STEP = 0.01  # rad of the fastest motion in a step, unless the scenario gives a step
WIDEST_GIVEN_STEP = 0.3  # rad; a given step is divided beyond this, before it turns unstable
LEAST_DEPTH = 4  # commands that are remembered; the depth doubles from here, so that few delays need code of their own
_GAUSS = 0.5 / np.sqrt(3)  # the two Gauss points lie this share of an interval from its middle


class Craft(NamedTuple):
    """One member's constants."""

    vehicle: Vehicle
    whole_delay: Array  # (wheels,) periods
    part_delay: Array  # (wheels,) ns more
    steps: Array | None  # (2,) the longest and the widest; None for a rough plant


class Plant(NamedTuple):
    craft: Craft
    timeline: Table


class Motion(NamedTuple):
    state: State
    motor: Array  # (wheels,) N m
    sent: Array  # (wheels, depth) commands, newest first
    sent_at: Array  # (1,) ns
    time: Array  # (1,) ns
    row: Array  # (1,) of the timeline


def start_plant(scenarios: Sequence[Scenario], faults: Faults, rough: bool = False) -> tuple[Plant, Motion]:
    """The scenarios share their number of wheels and their kind of driver and bearing.

    A `rough` plant takes two steps a period, as training needs a fixed number, and meets an event at the next of them.
    """
    vehicle = stack_trees([Vehicle.of(scenario.truth) for scenario in scenarios])
    state, closed = initial_state(scenarios), scenarios[0].commands is None
    delays = nanos([scenario.truth.per_wheel("delay") for scenario in scenarios]) * closed
    whole, part = np.divmod(delays, nanos([[scenario.period] for scenario in scenarios]))
    steps = np.array([(s.step, WIDEST_GIVEN_STEP) if s.step else (LONGEST_STEP, WIDEST_STEP) for s in scenarios])
    if not closed:  # a list of commands gives the motors' torques, whatever the driver takes
        vehicle = vehicle._replace(servo=None, motors=None)
    table, first_rows = timeline(scenarios, faults)
    depth = max(LEAST_DEPTH, 2 ** int(whole.max(initial=0) + 1).bit_length())
    held = state.wheel_speeds * (0 if vehicle.servo is None else vehicle.servo)
    zero = np.zeros((len(scenarios), 1))
    craft = Craft(vehicle, whole, part, None if rough else steps)
    motion = Motion(state, 0 * held, np.repeat(held[..., None], depth, axis=-1), zero, zero, first_rows)
    return Plant(Each(craft), table), motion  # type: ignore[arg-type]


def send(motion: Motion, command: Array) -> Motion:
    """Once a period, at its start."""
    sent = np.concatenate([command[..., None], motion.sent[..., :-1]], axis=-1)
    return motion._replace(sent=sent, sent_at=motion.time)


def advance(plant: Plant, motion: Motion, until: Array, torque: Array = 0.0, push: Array = 0.0) -> Motion:
    """To the time `until`, ns, which is within the period. `torque` and `push` act beside the timeline's."""
    craft, vehicle, arrival = plant.craft, plant.craft.vehicle, motion.sent_at + plant.craft.part_delay
    age = np.arange(motion.sent.shape[-1]) - craft.whole_delay[..., None]
    newer, older = (np.where(age == n, motion.sent, 0).sum(-1) for n in (0, 1))

    def cross(motion: Motion, end: Array, row: Row) -> Motion:
        start, span = motion.time, end - motion.time
        early, late = (value_of(row.disturbance, start + span * (0.5 + x), pulses=False) for x in (-_GAUSS, _GAUSS))
        waiting = clip((arrival - start) / span, 0, 1)  # 0 or 1, but in a rough plant with unequal delays
        interval = Interval(
            span=span / 1e9,
            command=waiting * older + (1 - waiting) * newer + row.command,
            strength=row.strength * vehicle.gain,
            brake=row.seized * vehicle.max_torque,
            external=row.torque + (early + late) / 2 + torque,
            slope=(late - early) / (2e-9 * _GAUSS * span),
            push=row.push + push,
        )
        if craft.steps is None:
            state, motor = integrate_roughly(
                vehicle, motion.state, motion.motor, interval, 1e9 / (until - motion.sent_at)
            )
        else:
            longest, widest = craft.steps[..., :1], craft.steps[..., 1:]
            state, motor = integrate_finely(vehicle, motion.state, motion.motor, interval, longest, widest)
        return motion._replace(state=state, motor=motor, time=end, row=motion.row + (end >= row.end))

    def to_next_cut(motion: Motion) -> tuple[Motion, Array]:
        row = Row.read(plant.timeline.row(motion.row))
        cuts = np.concatenate([np.where(arrival > motion.time, arrival, NEVER), row.end, until], axis=-1)
        end = cuts.min(axis=-1, keepdims=True)
        return cross(motion, end, row), end < until

    if craft.steps is not None:
        return iterate(motion.time < until, to_next_cut, motion)
    middle = arrival.mean(axis=-1, keepdims=True)
    for end in (np.where(middle > motion.time, middle, (motion.time + until) / 2), until):
        motion = cross(motion, end, Row.read(plant.timeline.row(motion.row)))
    return motion
