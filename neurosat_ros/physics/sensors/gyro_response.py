"""The gyro's first-order filter, its delay and its averaging, which follow the motion between the samples.

With a the filter's bandwidth, its output obeys  dy/dt = a (w - y).  The hub's rate w is the mean rate plus Re(C z), of
the modes' amplitudes z with their poles p and gain B. By partial fractions, with T the net torque:

    y = mean rate + Re(F z) + lag        F = C a / (a + p)        d(lag)/dt = -a lag - (inverse(J) + Re(F B)) T

So the filter too is a linear system that T drives. Its output is noted once a period, the delay before a sample. Of a
gyro that is read several times a period, the mean of those readings is noted.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, choose
from neurosat_ros.physics.complex_numbers import Complex, real_product
from neurosat_ros.physics.effects.modes import Modes
from neurosat_ros.physics.signals import nanos
from neurosat_ros.physics.vehicle import Vehicle
from neurosat_ros.physics.waves import LinearSystem
from neurosat_ros.spec.scenario import Scenario

UNFILTERED = 1e15  # Hz, for a gyro with no filter in a batch where others have one


class Noted(NamedTuple):
    outputs: Array  # (3, depth) rad/s, one for each period and the newest first
    total: Array | None  # (3,) rad/s, of the readings since, where they are averaged


class Averaging(NamedTuple):
    count: Array  # (1,) readings in a period
    spacing: Array  # (1,) ns
    period: Array  # (1,) ns

    def next_reading(self, last_at: Array, time: Array) -> Array:
        """The first after `time`, ns. `last_at` is that of the last reading of a mean, within a period of it."""
        last_at = np.where(last_at > time, last_at, last_at + self.period)
        return last_at - self.spacing * (self.left_after(last_at - time) - 1)

    def left_after(self, until_last: Array) -> Array:
        """How many readings of a mean are yet to come, so long before the last."""
        return np.minimum(np.ceil(until_last / self.spacing), self.count)


class GyroResponse(NamedTuple):
    system: LinearSystem  # of the lag
    vibration: Complex | None  # (3, amplitudes) F
    noted_after: Array  # (1,) ns after a sample
    age: Array  # (depth,) flags: which of the noted outputs is read
    between_samples: Array | None  # only its presence counts: some member's delay is no whole number of periods
    averaging: Averaging | None

    @classmethod
    def of(
        cls, scenarios: Sequence[Scenario], vehicle: Vehicle, modes: Modes | None, rough: bool
    ) -> "GyroResponse | None":
        """Of a batch. A `rough` one takes the middle of a period's readings for their mean."""
        gyros = [scenario.truth.gyro for scenario in scenarios]
        counts = np.array([[scenario.truth.gyro.readings_in(scenario.period)] for scenario in scenarios])
        if not any(gyro.bandwidth or gyro.delay for gyro in gyros) and counts.max() == 1:
            return None
        bandwidth = 2 * np.pi * np.array([[gyro.bandwidth or UNFILTERED] for gyro in gyros])
        gain, vibration = -vehicle.free_inverse, None
        if modes is not None:
            poles = modes.system.poles.real + 1j * modes.system.poles.imag
            vibration = modes.hub_rate * Complex.of((bandwidth / (bandwidth + poles))[:, None])
            gain = gain - (vibration @ modes.system.gain).real
        periods = nanos([[scenario.period] for scenario in scenarios])
        spacings = periods // counts
        delays = nanos([[gyro.delay] for gyro in gyros]) + rough * spacings * (counts - 1) // 2
        whole, part = np.divmod(delays, periods)
        depth = 2 ** int(whole.max()).bit_length()  # so that few delays need code of their own
        return cls(
            system=LinearSystem(Complex.from_real(-bandwidth), Complex.from_real(gain)),
            vibration=vibration,
            noted_after=periods - part,
            age=np.arange(depth) == whole,
            between_samples=part if part.any() else None,
            averaging=Averaging(counts, spacings, periods) if counts.max() > 1 and not rough else None,
        )

    def steady(self, rate: Floats) -> Noted:
        """Of a gyro that has long had this rate."""
        total = None
        if self.averaging:
            total = rate * (self.averaging.count - self.averaging.left_after(self.noted_after))
        return Noted(np.repeat(rate[..., None], self.age.shape[-1], axis=-1), total)

    def next_reading(self, noted_at: Array, time: Array) -> Array:
        """ns; `noted_at` is the instant of this period at which an output is noted."""
        return self.averaging.next_reading(noted_at, time) if self.averaging else noted_at

    def output(self, mean_rate: Array, lag: Array, amplitudes: Complex | None) -> Array:
        if self.vibration is None or amplitudes is None:
            return mean_rate + lag
        return mean_rate + lag + real_product(self.vibration, amplitudes)

    def note(self, noted: Noted, output: Array, noted_at: Array, start: Array, end: Array) -> Noted:
        """After an interval, at whose end the filter has that output."""
        due, total = (start < noted_at) & (noted_at <= end), noted.total
        if self.averaging and total is not None:
            total = total + np.where(self.next_reading(noted_at, start) <= end, output, 0)
            output = total / self.averaging.count
            total = np.where(due, 0, total)
        shifted = np.concatenate([output[..., None], noted.outputs[..., :-1]], axis=-1)
        return Noted(choose(due, shifted, noted.outputs), total)

    def delayed(self, noted: Noted) -> Array:
        return np.where(self.age[..., None, :], noted.outputs, 0).sum(axis=-1)
