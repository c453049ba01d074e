"""The states of control, and the one table of what moves between them. A law drives the wheels in CONTROL alone."""

from enum import IntEnum

import numpy as np

from neurosat_ros.arrays import Array


class State(IntEnum):
    STANDBY = 0  # nothing has been asked yet
    CONTROL = 1
    BLIND = 2  # readings are missing, so each wheel that is read keeps its speed
    STOPPED = 3  # by the user, or after a runaway


class Event(IntEnum):
    SETPOINT = 0
    READINGS_LOST = 1
    READINGS_GOOD = 2
    RUNAWAY = 3
    STOP = 4
    ARM = 5


# An event that is not listed for a state leaves it as it is.
TRANSITIONS = {
    (State.STANDBY, Event.SETPOINT): State.CONTROL,
    (State.STANDBY, Event.STOP): State.STOPPED,
    (State.CONTROL, Event.READINGS_LOST): State.BLIND,
    (State.CONTROL, Event.RUNAWAY): State.STOPPED,
    (State.CONTROL, Event.STOP): State.STOPPED,
    (State.BLIND, Event.READINGS_GOOD): State.CONTROL,
    (State.BLIND, Event.STOP): State.STOPPED,
    (State.STOPPED, Event.ARM): State.STANDBY,
}


def after(state: Array, event: Event, happened: Array = True) -> Array:
    """The next state of each member of a batch, of which `happened` says whether it met the event."""
    following = state
    for (source, cause), target in TRANSITIONS.items():
        if cause == event:
            following = np.where(happened & (state == int(source)), float(target), following)
    return following
