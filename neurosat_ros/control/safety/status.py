"""Who commands the wheels, and why: as numbers for the control cycle, and as words for people."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.control.safety.modes import State

COMMANDERS = ("none", "pid", "neural", "hybrid")


class Cause(IntEnum):
    NONE = 0
    LATE = 1
    INVALID = 2
    LOSING = 3
    NO_READING = 4
    FROZEN_GYRO = 5
    RUNAWAY = 6
    STOP = 7
    NO_SETPOINT = 8
    TESTING = 9
    SPIN_DOWN = 10


REASONS = {
    Cause.NONE: "as the mode asks",
    Cause.LATE: "the network is late or gone",
    Cause.INVALID: "the network sent an invalid command (NaN or the wrong length)",
    Cause.LOSING: "the network was losing the setpoint",
    Cause.NO_READING: "the gyro or wheel reading is stale or NaN",
    Cause.FROZEN_GYRO: "the gyro does not move under torque",
    Cause.RUNAWAY: "stopped, as the body ran away",
    Cause.STOP: "stopped until armed",
    Cause.NO_SETPOINT: "no setpoint yet",
    Cause.TESTING: "the body turns against the wheels, so they ease off to find out why",
    Cause.SPIN_DOWN: "the wheels are spun down, as asked",
}


class Report(NamedTuple):
    """A status as arrays. All but `health` are (1,)."""

    state: Array
    commander: Array  # its place in COMMANDERS
    cause: Array
    culprit: Array  # of a runaway; see `runaway.Finding`
    limited: Array
    health: Array


class Status(NamedTuple):
    state: State
    commander: str  # neural, hybrid, pid or none
    cause: Cause
    reason: str  # for people; it names the wheel or axis at fault
    health: Floats  # (wheels,) from 0, for a wheel that gives no torque or no reading, to 1
    limited: bool  # the setpoint is out of reach, and the nearest rate is held


def reason_for(cause: int, culprit: int, joints: Sequence[str]) -> str:
    if cause == Cause.FROZEN_GYRO and len(joints) > 4:
        return f"{REASONS[Cause.FROZEN_GYRO]}, or a reversed wheel cancels the others. Check with `neurosat commission`"
    if cause != Cause.RUNAWAY or culprit < 0:
        return REASONS[Cause(cause)]
    suspects = [f"{joint} (wheel {n}) turns the other way than its file says" for n, joint in enumerate(joints)]
    suspects += [f"the gyro's {axis} axis has the wrong sign" for axis in "xyz"]
    suspects += ["the wheels or the gyro's axes are reversed or swapped"]
    return f"{REASONS[Cause.RUNAWAY]}: {suspects[culprit]}. Check with `neurosat commission`"


def read_report(report: Report, joints: Sequence[str]) -> Status:
    """Of one member at one sample."""
    state, commander, cause, culprit, limited = (int(each.item()) for each in report[:5])
    reason = reason_for(cause, culprit, joints)
    return Status(
        State(state), COMMANDERS[commander], Cause(cause), reason, report.health.ravel().copy(), bool(limited)
    )
