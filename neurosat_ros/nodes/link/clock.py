"""The time of a run, which never goes back, and a deadline on it."""

import time
from collections.abc import Callable

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

STEADY = Clock(clock_type=ClockType.STEADY_TIME)
LONGEST_GAP = 20  # periods between samples, beyond which what a controller remembers is of no use


class RunClock:
    """/clock if `simulated`. Otherwise the steady clock, set once by the wall clock, which may step later."""

    def __init__(self, node: Node, simulated: bool, period: float) -> None:
        self.simulated, self.source = simulated, node.get_clock() if simulated else STEADY
        self._offset = 0 if simulated else time.time_ns() - time.monotonic_ns()
        self._last = self._rewound = 0
        self._gap = round(LONGEST_GAP * period * 1e9)

    def _ticks(self) -> int:
        ticks = self.source.now().nanoseconds if self.simulated else time.monotonic_ns()
        if ticks < self._last:  # a bag has looped, which becomes a gap
            self._rewound += self._last - ticks + self._gap
        self._last = ticks
        return int(ticks + self._rewound)

    def seconds(self) -> float:
        """For ages. It is zero until /clock has been heard."""
        return self._ticks() / 1e9

    def stamp(self) -> int:
        return self._ticks() + self._offset

    @property
    def offset(self) -> int:
        """ns; a restarted node takes its predecessor's, so that the stamps go on."""
        return self._offset + self._rewound

    @offset.setter
    def offset(self, offset: int) -> None:
        self._offset = offset - self._rewound


class Deadline:
    """Call back once, `seconds` after `start`.

    If this process was the one held up, what was awaited is already in its queue. The executor runs guard conditions
    after subscriptions, so going through one lets that be read first.
    """

    def __init__(self, node: Node, seconds: float, clock: Clock, callback: Callable[[], None]) -> None:
        self._timer = node.create_timer(seconds, self._elapsed, clock=clock, autostart=False)
        self._guard, self._callback = node.create_guard_condition(self._confirm), callback
        self._due = False

    def start(self) -> None:
        self._due = False
        self._timer.reset()

    def cancel(self) -> None:
        self._due = False
        self._timer.cancel()

    def _elapsed(self) -> None:
        self._timer.cancel()
        self._due = True
        self._guard.trigger()

    def _confirm(self) -> None:
        if self._due:
            self._due = False
            self._callback()
