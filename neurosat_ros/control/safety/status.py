"""Who commands the wheels, and why: as numbers for the control cycle, and as words for people."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from neurosat_ros.control.contract import Status
from neurosat_ros.control.safety.modes import State

COMMANDERS = ("none", "pid", "neural", "hybrid")
NO_CULPRIT = -1


class Commander(IntEnum):
    """Its place in COMMANDERS."""

    NONE = 0
    PID = 1
    NEURAL = 2
    HYBRID = 3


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
    OUT_OF_REACH = 11
    RINGING = 12
    DETUMBLE = 13
    NO_ATTITUDE = 14
    SEARCHING = 15
    SUN_ALONE = 16
    NO_SKY = 17
    GOING_AROUND = 18
    NO_ROUTE = 19
    TARGET_INSIDE = 20
    INSIDE_CONE = 21
    TILT = 22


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
    Cause.OUT_OF_REACH: "the target is out of reach, as the wheels are too full or too few, so the rate is damped",
    Cause.RINGING: "the loop was ringing, so its gains are lowered",
    Cause.DETUMBLE: "the coils alone detumble, as asked",
    Cause.NO_ATTITUDE: "the attitude is not read or found, so the body is held at rest",
    Cause.SEARCHING: "the attitude is not found, so the body turns slowly for its sensors to see",
    Cause.SUN_ALONE: "the attitude is not found, so the body points by the Sun alone",
    Cause.NO_SKY: "the keep-out cones need the Sun's direction or the position, so the body is held at rest",
    Cause.GOING_AROUND: "the slew goes around the keep-out cone",
    Cause.NO_ROUTE: "the body waits, as no way is found around the keep-out cone",
    Cause.TARGET_INSIDE: "the body stops short, as the target is inside or too near the keep-out cone",
    Cause.INSIDE_CONE: "an axis is inside or too near the keep-out cone",
    Cause.TILT: "the platform is kept short of its max_tilt",
}
OF_A_CONE = (Cause.GOING_AROUND, Cause.NO_ROUTE, Cause.TARGET_INSIDE, Cause.INSIDE_CONE)  # the culprit is its number


def start_status(batch: int, wheels: int) -> Status:
    zero = np.zeros((batch, 1))
    return Status(
        state=zero + State.STANDBY,
        commander=zero + Commander.NONE,
        cause=zero + Cause.NO_SETPOINT,
        culprit=zero + NO_CULPRIT,
        limited=zero > 0,
        health=np.ones((batch, wheels)),
        ringing=zero > 0,
    )


def reason_for(cause: int, culprit: int, joints: Sequence[str], cones: Sequence[str] = ()) -> str:
    if cause in OF_A_CONE and 0 <= culprit < len(cones):
        return f"{REASONS[Cause(cause)]} '{cones[culprit]}'"
    if cause == Cause.FROZEN_GYRO and len(joints) > 3:
        return f"{REASONS[Cause.FROZEN_GYRO]}, or a reversed wheel cancels the others. Check with `neurosat commission`"
    if cause != Cause.RUNAWAY or culprit < 0:
        return REASONS[Cause(cause)]
    suspects = [f"{joint} (wheel {n}) turns the other way than its file says" for n, joint in enumerate(joints)]
    suspects += [f"the gyro's {axis} axis has the wrong sign" for axis in "xyz"]
    suspects += ["the wheels or the gyro's axes are reversed or swapped"]
    return f"{REASONS[Cause.RUNAWAY]}: {suspects[culprit]}. Check with `neurosat commission`"
