"""A control law, ready to fly: SI units, any batch, and whatever the sensors send."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurosat_ros.arrays import Floats, clip, tree_map
from neurosat_ros.control.contract import Law
from neurosat_ros.control.guidance.governor import Governor
from neurosat_ros.control.guidance.reference import differentiate, minmod, start_differences
from neurosat_ros.control.model import Reading, Scales
from neurosat_ros.errors import UserError
from neurosat_ros.spec.satellite import Satellite

LARGEST_READING = 1e6  # rad/s; beyond it a number is as bad as a NaN
Flags = NDArray[np.bool_]


def stride_for(kind: type[Law], satellite: Satellite, period: float) -> int:
    """How many samples make one period of the law."""
    slowdown = Scales.of(satellite, period).slowdown(kind.latency, kind.noise)
    return 1 if kind.every_sample else math.ceil(slowdown - 0.05)


def slowdown_for(kind: type[Law], satellite: Satellite, period: float) -> float:
    """By how much a law that runs on every sample must slow its gains."""
    if not kind.every_sample:
        return 1.0
    return Scales.of(satellite, period).slowdown(kind.latency, kind.noise, patience=1.1)  # slow gains add no delay


def unreadable(rows: Floats) -> Flags:
    return np.asarray(~(np.abs(rows) < LARGEST_READING).all(axis=1))


def _choose(rows: Flags, these: Any, others: Any) -> Any:
    return tree_map(lambda a, b: np.where(rows.reshape(-1, *[1] * (a.ndim - 1)), a, b), these, others)


class Controller:
    """Call `step` once a period.

    After a step, `limited` says whether the setpoint was beyond the wheels' momentum or the rate limit, and `goal`
    is the rate that is followed in its place.
    """

    def __init__(
        self,
        kind: type[Law],
        weights: Mapping[str, Floats],
        satellite: Satellite,
        period: float,
        stride: int | None = None,
    ) -> None:
        self.name, self.period = kind.name, period
        self.stride = stride or stride_for(kind, satellite, period)
        self.scales = Scales.of(satellite, period * self.stride)
        self.law = kind(weights, slowdown_for(kind, satellite, period))
        self._governor = Governor(satellite)
        self._widths = (3, 3, len(satellite.wheels), len(satellite.wheels))
        self.reset()

    def reset(self) -> None:
        """Forget everything. The next step may have another batch."""
        self.state: Any = None
        self._differences: Any = None
        self._batch: tuple[int, ...] | None = None
        self._torque = np.zeros((1, self._widths[2]))
        self._fresh: Flags = np.ones(1, bool)  # the law is to start afresh
        self._lost: Flags = np.zeros(1, bool)  # the last sample was bad
        self._window: list[Floats] = []  # the samples since the law last ran
        self._previous: Floats | None = None  # the one before those
        self.limited: Flags = np.zeros((), bool)
        self.goal: Floats = np.zeros(3)

    def warm_up(self) -> None:
        """Do all the loading and compiling now, so that no step in flight is slow."""
        self.step(np.full(3, LARGEST_READING / 2), np.zeros(3), np.zeros(self._widths[2]))
        self.reset()

    def restart(self, rows: Flags) -> None:
        """Forget everything about these members of the batch."""
        self._fresh = self._fresh | rows.reshape(-1)

    @property
    def health(self) -> Floats | None:
        """Each wheel's delivered over commanded torque, if this controller estimates it."""
        health = None if self.state is None else self.law.health(self.state)
        return None if health is None else health.reshape(*self.limited.shape, -1)

    def step(
        self, setpoint: ArrayLike, rate: ArrayLike, wheel_speeds: ArrayLike, applied: ArrayLike | None = None
    ) -> Floats:
        """Motor torques, N m, from rates in rad/s. `applied` is the last command, if it was changed on its way.

        A sample that is not finite gets zero torque, and control starts afresh at the next good one.
        """
        sample = self._gather(setpoint, rate, wheel_speeds, applied)
        assert self._batch is not None
        bad = unreadable(sample)
        if self.state is None:
            self._fresh, self._resting = np.ones(len(sample), bool), np.zeros((len(sample), 3))
        if bad.any():
            sample[bad] = 0
            self._fresh = self._fresh | bad
        if self._fresh.any():
            self._window = [_choose(self._fresh, sample, earlier) for earlier in self._window]
        self._window.append(sample)
        recovered, self._lost = self._lost & ~bad, bad
        if self.state is None or len(self._window) == self.stride:
            self._torque = self._command(self._average())
            self._previous, self._window = sample, []
        elif recovered.any():
            self._torque = np.where(recovered[:, None], self._first_command(sample), self._torque)
        if bad.any():
            self._torque = np.where(bad[:, None], 0.0, self._torque)
        return self._torque.reshape(*self._batch, -1).copy()

    def _gather(self, *given: ArrayLike | None) -> Floats:
        """The arguments side by side, a row for each member of the batch."""
        parts = [np.asarray(part, float) for part in given if part is not None]
        for name, part, width in zip(
            ("setpoint", "rate", "wheel_speeds", "applied"), parts, self._widths, strict=False
        ):
            if part.shape[-1:] != (width,):
                raise UserError(f"{name} must have {width} values in its last axis, and has shape {part.shape}")
        batch = max((part.shape[:-1] for part in parts), key=len)
        if self._batch not in (None, batch):
            raise UserError(f"the batch changed from {self._batch} to {batch}; call reset() first")
        self._batch = batch
        sample, column = np.empty((*batch, sum(self._widths))), 0
        for part in parts:
            sample[..., column : column + part.shape[-1]] = part
            column += part.shape[-1]
        sample = sample.reshape(-1, sample.shape[-1])
        if len(parts) == 3:
            sample[:, column:] = self._torque
        return sample

    def _average(self) -> Floats:
        """The window as one sample from its middle. A step in the setpoint is passed on whole, not smeared."""
        window = self._window
        if len(window) == 1:
            return window[0]
        mean: Floats = np.mean(window, axis=0)
        assert self._previous is not None
        third, second, last = (sample[:, :3] for sample in [self._previous, *window][-3:])
        mean[:, :3] = last - minmod(last - second, second - third) * (len(window) - 1) / 2
        return mean

    def _read(self, sample: Floats, remember: bool) -> Reading:
        """The sample in the law's units, with a setpoint that can be held."""
        assert self._batch is not None
        scales, wheels = self.scales, self._widths[2]
        rate, speeds, applied = sample[:, 3:6], sample[:, 6 : 6 + wheels], sample[:, 6 + wheels :]
        resting = self._governor.resting(rate, speeds)
        if remember:  # noise in it would reach the law as a trend of the setpoint
            resting = self._resting = self._resting + (0.1 + 0.9 * self._fresh[:, None]) * (resting - self._resting)
        health = None if self.state is None else self.law.health(self.state)
        goal, limited = self._governor.nearest(sample[:, :3], resting, speeds, None if health is None else health > 0.2)
        self.goal, self.limited = goal.reshape(*self._batch, 3), limited.reshape(self._batch)
        to_axes = scales.to_axes.T
        reading = Reading.plain(
            goal @ to_axes, rate @ to_axes, speeds / scales.tick, clip(applied / scales.torque, -1, 1)
        )
        if remember:
            last = start_differences(reading.goal)
            last = last if self.state is None else _choose(self._fresh, last, self._differences)
            reference, self._differences = differentiate(last, reading.goal)
            reading = reading._replace(reference=reference)
        return reading

    def _start(self, reading: Reading) -> Any:
        return tree_map(np.ndarray.copy, self.law.start(self.scales.model, reading))

    def _command(self, sample: Floats) -> Floats:
        reading = self._read(sample, remember=True)
        if self._fresh.any():
            start = self._start(reading)
            self.state = start if self.state is None else _choose(self._fresh, start, self.state)
        shares, self.state = self.law.advance(self.scales.model, self.state, reading)
        self._fresh = self._lost | ~np.isfinite(shares).all(axis=1)
        return np.asarray(shares * self.scales.torque)

    def _first_command(self, sample: Floats) -> Floats:
        """What a fresh law would command. It bridges the samples until the law next runs."""
        reading = self._read(sample, remember=False)
        return np.asarray(self.law.advance(self.scales.model, self._start(reading), reading)[0] * self.scales.torque)
