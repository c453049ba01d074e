"""Change controllers in flight, without a bump, and change back if tracking gets worse.

A successor first listens to the samples, so that its memory is true. Command then fades over to it, and it is on
probation, with its predecessor listening in turn.
"""

from collections import deque
from statistics import median
from typing import Generic, TypeVar

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.control.runtime.phases import Proposer

# These count periods of the law.
LISTENING = 30
FADE = 10
PROBATION = 400
SETTLING = 25
WINDOW = 60  # settled samples whose median error is compared
WORSE = 1.5  # times the predecessor's error, plus
SLACK = 0.03  # reaches, since it may have had easier setpoints


T = TypeVar("T")


class ModelHandover(Generic[T]):
    """Each controller has a tag, by which the caller knows it."""

    def __init__(self, tag: T, proposer: Proposer) -> None:
        self.tag, self.proposer = tag, proposer  # the one in command, or being faded to
        self.changes: list[tuple[T, str]] = []  # tag and reason; the caller empties it
        self._other: tuple[T, Proposer] | None = None
        self._phase, self._count, self._fading = "steady", 0, 0
        self._decimation, self._scales = proposer.controller.decimation, proposer.controller.scales
        self._errors: deque[float] = deque(maxlen=WINDOW * self._decimation)
        self._before, self._setpoint, self._wait = np.inf, np.zeros(3), SETTLING * self._decimation

    @property
    def busy(self) -> bool:
        return self._phase != "steady"

    @property
    def proposers(self) -> list[Proposer]:
        return [self.proposer, self._other[1]] if self._other else [self.proposer]

    def offer(self, tag: T, proposer: Proposer) -> None:
        """One that is still listening gives way, and one on probation becomes the predecessor."""
        self._other, self._phase, self._count, self._fading = (tag, proposer), "listening", 0, 0

    def reset(self) -> None:
        for proposer in self.proposers:
            proposer.reset()

    def _hand_over(self, phase: str, reason: str) -> None:
        assert self._other
        (self.tag, self.proposer), self._other = self._other, (self.tag, self.proposer)
        self._phase, self._count, self._fading = phase, 0, FADE * self._decimation
        self._before = median(self._errors) if self._errors else np.inf
        self._errors.clear()
        self.changes.append((self.tag, reason))

    def overruled(self, reason: str = "the new model was losing the setpoint") -> None:
        """The controller in command has just been found wanting. If it is a new one, go back at once."""
        if self._phase == "probation":
            self._hand_over("leaving", reason)
            self._fading = 0

    def _measure(self, setpoint: Floats, rate: Floats) -> None:
        scales = self._scales
        jump = np.abs(scales.model.inverse @ scales.to_axes @ (setpoint - self._setpoint)).max()
        self._setpoint, self._wait = setpoint, self._wait - 1
        if jump > 1:
            self._wait = max(self._wait, round((SETTLING + 1.5 * jump) * self._decimation))
        error = float(np.linalg.norm(setpoint - rate)) / scales.reach
        if self._wait <= 0 and np.isfinite(error) and not self.proposer.proposal.limited[0]:
            self._errors.append(error)

    def _judge(self) -> None:
        self._count += 1
        if self._phase == "listening" and self._count >= LISTENING * self._decimation:
            self._hand_over("probation", "new model")
        elif self._phase == "probation" and self._count % self._decimation == 0:
            enough = 2 * len(self._errors) >= WINDOW * self._decimation
            if enough and median(self._errors) > WORSE * min(self._before, 1.0) + SLACK:
                self._hand_over("leaving", "the new model tracked worse")
            elif self._count >= PROBATION * self._decimation:
                self._phase, self._other = "steady", None
        elif self._phase == "leaving" and not self._fading:
            self._phase, self._other = "steady", None

    def propose(self) -> Floats:
        """The torque for the sample that the proposers' `prepared` holds."""
        torque = self.proposer.advance().copy()
        if not self._other:
            return torque
        other = self._other[1].advance()
        if self._phase == "probation" and not np.isfinite(torque).all():
            self.overruled("the new model gave NaN")
            return other.copy()
        if self._fading and np.isfinite(other).all():
            torque += self._fading / (FADE * self._decimation + 1) * (other - torque)
        self._fading = max(self._fading - 1, 0)
        return torque

    def review(self, setpoint: Floats, rate: Floats, commanding: bool = True) -> None:
        """After each step, once its command is on its way. A model is not judged by another's flying."""
        if not commanding:
            self._wait = max(self._wait, SETTLING * self._decimation)
        if np.isfinite(setpoint).all():
            self._measure(setpoint, rate)
        if commanding or self._phase != "probation":
            self._judge()
