"""A wheel's speed from its angles, for a driver that reports only positions."""

import math
from collections import deque

FULL_TURN = 2 * math.pi
MOST_READINGS = 10_000


class Encoder:
    """The angle may count on, or wrap at a full turn. One that wraps is unwrapped about the last speed."""

    def __init__(self, span: float) -> None:
        """The speed is the mean over `span` seconds or more, which evens out the counts."""
        self._span, self._wraps = span, True
        self._angles: deque[tuple[float, float]] = deque(maxlen=MOST_READINGS)
        self._position = self._speed = 0.0

    def add(self, time: float, position: float) -> tuple[float, float] | None:
        """The speed, and how long before `time` it held; None until the readings cover the span."""
        angles, turned = self._angles, position - self._position
        self._position, self._wraps = position, self._wraps and abs(position) <= FULL_TURN
        if angles and time < angles[-1][0]:
            angles.clear()
        then, angle = angles[-1] if angles else (time, 0.0)
        if self._wraps:
            turned += FULL_TURN * round((self._speed * (time - then) - turned) / FULL_TURN)
        angles.append((time, angle + turned))
        while angles[1 % len(angles)][0] <= time - self._span:
            angles.popleft()
        if (span := time - angles[0][0]) < self._span:
            return None
        self._speed = (angles[-1][1] - angles[0][1]) / span
        return self._speed, span / 2
