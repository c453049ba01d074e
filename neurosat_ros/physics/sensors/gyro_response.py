"""The gyro's first-order filter and its delay, which follow the motion between the samples.

With a the filter's bandwidth, its output obeys  dy/dt = a (w - y).  The hub's rate w is the mean rate plus Re(C z), of
the modes' amplitudes z with their poles p and gain B. By partial fractions, with T the net torque:

    y = mean rate + Re(F z) + lag        F = C a / (a + p)        d(lag)/dt = -a lag - (inverse(J) + Re(F B)) T

So the filter too is a linear system that T drives. Its output is noted once a period, the delay before a sample.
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


class GyroResponse(NamedTuple):
    system: LinearSystem  # of the lag
    vibration: Complex | None  # (3, amplitudes) F
    noted_after: Array  # (1,) ns after a sample
    age: Array  # (depth,) flags: which of the noted outputs is read
    between_samples: Array | None  # only its presence counts: some member's delay is no whole number of periods

    @classmethod
    def of(cls, scenarios: Sequence[Scenario], vehicle: Vehicle, modes: Modes | None) -> "GyroResponse | None":
        """Of a batch."""
        gyros = [scenario.truth.gyro for scenario in scenarios]
        if not any(gyro.bandwidth or gyro.delay for gyro in gyros):
            return None
        bandwidth = 2 * np.pi * np.array([[gyro.bandwidth or UNFILTERED] for gyro in gyros])
        gain, vibration = -vehicle.free_inverse, None
        if modes is not None:
            poles = modes.system.poles.real + 1j * modes.system.poles.imag
            vibration = modes.hub_rate * Complex.of((bandwidth / (bandwidth + poles))[:, None])
            gain = gain - (vibration @ modes.system.gain).real
        periods = nanos([[scenario.period] for scenario in scenarios])
        whole, part = np.divmod(nanos([[gyro.delay] for gyro in gyros]), periods)
        depth = 2 ** int(whole.max()).bit_length()  # so that few delays need code of their own
        return cls(
            system=LinearSystem(Complex.from_real(-bandwidth), Complex.from_real(gain)),
            vibration=vibration,
            noted_after=periods - part,
            age=np.arange(depth) == whole,
            between_samples=part if part.any() else None,
        )

    def steady(self, rate: Floats) -> Floats:
        """The noted outputs, (batch, 3, depth) and newest first, of a gyro that has long had this rate."""
        return np.repeat(rate[..., None], self.age.shape[-1], axis=-1)

    def output(self, mean_rate: Array, lag: Array, amplitudes: Complex | None) -> Array:
        if self.vibration is None or amplitudes is None:
            return mean_rate + lag
        return mean_rate + lag + real_product(self.vibration, amplitudes)

    def note(self, noted: Array, output: Array, due: Array) -> Array:
        return choose(due, np.concatenate([output[..., None], noted[..., :-1]], axis=-1), noted)

    def delayed(self, noted: Array) -> Array:
        return np.where(self.age[..., None, :], noted, 0).sum(axis=-1)
