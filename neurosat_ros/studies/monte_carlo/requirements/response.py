"""The loop's frequency response, measured as with a signal analyser.

A sine of torque d pushes the nominal satellite about one axis, and its wheels answer with the torque u. With the loop
broken where torque enters the body:

    T = -u / d        S = 1 - T        L = T / S

Both torques are taken as their impulse in each period; that of the wheels is the change of their true momentum. So for
a linear law, L is exactly the sampled loop's. A network is not linear, and this is its answer to small signals.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurosat_ros.arrays import Floats
from neurosat_ros.physics.effects.modes import free_frequencies
from neurosat_ros.spec import units as u
from neurosat_ros.spec.scenario import Disturbance, Scenario, Sine
from neurosat_ros.studies.monte_carlo.requirements.flights import FlightSoftware
from neurosat_ros.studies.monte_carlo.requirements.instants import Instants
from neurosat_ros.studies.monte_carlo.requirements.nominal import at_rest, law_scales

FREQUENCIES = 32  # evenly spaced in the logarithm
LOWEST = 0.002  # cycles a period of the law; or
BELOW_SLOWEST = 0.05  # of the slowest mode or the bandwidth's ceiling, if that is less, down to
LOWEST_OF_ALL = 0.0004  # cycles a period of the law, which bounds the time that it takes
HIGHEST = 0.45  # cycles a sample; at a half, the phase cannot be told
AROUND_MODE = np.array([0.95, 1, 1.05])  # of its frequency with the hub held, and of that at which it rings in flight
MOST_MODES = 4  # the lowest, which get such frequencies
CYCLES = 3  # of the lowest frequency; the first is left to settle
OF_TORQUE = 0.1  # of a wheel's full torque: the sine's amplitude, unless it would take more than
OF_MOMENTUM = 0.08  # of a wheel's momentum, and so bring it near rest, or
OF_RATE_LIMIT = 0.05  # of the rate limit in a period of the law
LARGEST_SWING = math.radians(1)  # of the body; beyond it stored momentum moves between the axes, and a slew begins
SWING_RESERVE = 4  # such a push is tried again, so many times smaller than that which would just reach it

Complexes = NDArray[np.complex128]


class Crossover(NamedTuple):
    frequency: float  # Hz
    phase_margin: float  # rad


class Response(NamedTuple):
    """About one axis. A frequency at which the controller lost command has NaN."""

    axis: str
    frequencies: Floats  # Hz, rising
    closed_loop: Complexes  # T

    @property
    def sensitivity(self) -> Complexes:
        return 1 - self.closed_loop

    @property
    def open_loop(self) -> Complexes:
        with np.errstate(invalid="ignore"):
            return self.closed_loop / self.sensitivity

    @property
    def measured(self) -> bool:
        return bool(np.isfinite(self.closed_loop).all())

    @property
    def peak_sensitivity(self) -> float:
        return float(np.abs(self.sensitivity).max())

    def _crossings(self, values: Complexes, level: float) -> list[tuple[float, complex]]:
        """Where their size passes that level: the frequency and the value, interpolated in their logarithms."""
        above = np.log(np.abs(values) / level)
        found = []
        for n in np.flatnonzero(above[:-1] * above[1:] < 0):
            share = above[n] / (above[n] - above[n + 1])
            frequency = self.frequencies[n] * (self.frequencies[n + 1] / self.frequencies[n]) ** share
            found.append((float(frequency), complex(values[n] * (values[n + 1] / values[n]) ** share)))
        return found

    @property
    def bandwidth(self) -> float | None:
        """Hz: where T first falls by 3 dB; None if that is outside what was measured."""
        half_power = math.sqrt(0.5)
        crossings = self._crossings(self.closed_loop, half_power)
        return crossings[0][0] if crossings and abs(self.closed_loop[0]) > half_power else None

    @property
    def crossover(self) -> Crossover | None:
        """Of all frequencies at which L has the size 1, that with the least phase margin."""
        found = [Crossover(at, math.pi - abs(np.angle(value))) for at, value in self._crossings(self.open_loop, 1.0)]
        return min(found, key=lambda each: each.phase_margin, default=None)


def _frequencies(scenario: Scenario) -> Floats:
    law = law_scales(scenario)
    modes = np.sort(scenario.truth.mode_frequencies)[:MOST_MODES]
    slowest = min([scenario.satellite.control.bandwidth or math.inf, *modes])
    lowest = max(min(LOWEST / law.period, BELOW_SLOWEST * slowest), LOWEST_OF_ALL / law.period)
    highest = HIGHEST / scenario.period
    ringing = np.sort(free_frequencies(scenario.truth))[:MOST_MODES]
    near_modes = np.outer([*modes, *ringing], AROUND_MODE).ravel()
    near_modes = near_modes[(near_modes > lowest) & (near_modes < highest)]
    return np.union1d(np.geomspace(lowest, highest, FREQUENCIES), near_modes)


def _amplitudes(scenario: Scenario, frequencies: Floats) -> Floats:
    """N m"""
    craft = scenario.satellite
    momentum = (craft.per_wheel("inertia") * craft.per_wheel("max_speed")).min()
    to_rate_limit = np.linalg.eigvalsh(craft.inertia)[0] * craft.rate_limit / law_scales(scenario).period
    most = min(OF_TORQUE * craft.per_wheel("max_torque").min(), OF_RATE_LIMIT * to_rate_limit)
    return np.minimum(most, OF_MOMENTUM * momentum * math.tau * frequencies)


def _pushed(plan: Scenario, torque: Floats, frequency: float) -> Scenario:
    """By a cosine, whose impulse has no mean."""
    sine = Sine[u.Torque].model_construct(
        amplitude=tuple(torque.tolist()), period=(1 / frequency,) * 3, phase=(math.pi / 2,) * 3
    )
    return plan.model_copy(update={"disturbances": (Disturbance.model_construct(time=0.0, sine=sine),)})


class _Answers(NamedTuple):
    """Each is (axes, frequencies)."""

    closed_loop: Complexes
    swing: Floats  # rad: the amplitude of the body's motion about the axis


def _answers(plan: Scenario, software: FlightSoftware, frequencies: Floats, amplitudes: Floats) -> _Answers:
    """`amplitudes` are (axes, frequencies), N m.

    The impulses are differences of momenta, so T is also the ratio of those: the wheels' momentum about the axis, over
    the push's own, which is amplitude / w * sin(w t).
    """
    truth, axes, instants = plan.truth, plan.truth.free_axes.T, Instants(plan)
    pushed = [
        _pushed(plan, size * axis, frequency)
        for axis, sizes in zip(axes, amplitudes, strict=True)
        for size, frequency in zip(sizes, frequencies, strict=True)
    ]
    rotors = axes @ (truth.axes * truth.per_wheel("inertia"))
    settled = instants.samples // CYCLES

    def caused(signal: Floats) -> Floats:
        """Less that of a last flight, which has the same noise and no push: (components, axes, frequencies, times)."""
        return (signal[:, :-1] - signal[:, -1:]).reshape(len(signal), *amplitudes.shape, -1)

    normal = np.zeros((len(frequencies), 4, 4))  # of least squares on a sine, a cosine, a constant and a drift
    right = np.zeros((2, *amplitudes.shape, 4))  # of the same, for the momentum and for the rate
    lost = np.zeros(amplitudes.shape, bool)
    for trace in software.fly([*pushed, plan], instants):
        rates = -caused(trace.observed.rate_error)
        spins = caused(trace.observed.wheel_speeds) + np.tensordot(truth.axes.T, rates, 1)
        about_axis = [np.einsum("aw,waft->aft", rotors, spins), np.einsum("ai,iaft->aft", axes, rates)]
        progress = ((trace.first + np.arange(len(trace.times)) - settled) / (instants.samples - settled)).clip(0, 1)
        phases = math.tau * np.outer(frequencies, trace.times / 1e9)
        basis = np.stack(np.broadcast_arrays(np.sin(phases), np.cos(phases), 1.0, progress), axis=1)
        weighted = basis * np.sin(math.pi * progress) ** 2  # Hann's window, against what is left of the start
        normal += weighted @ basis.swapaxes(1, 2)
        right += np.einsum("fit,saft->safi", weighted, about_axis)
        lost |= (trace.out_of_command[:-1] & (progress > 0)).any(axis=1).reshape(amplitudes.shape)
    fitted = np.linalg.solve(normal, right[..., None])[..., 0]
    momentum, rate = fitted[..., 0] + 1j * fitted[..., 1]
    closed_loop = momentum * math.tau * frequencies / amplitudes
    return _Answers(np.where(lost, np.nan, closed_loop), np.abs(rate) / (math.tau * frequencies))


def measure_response(scenario: Scenario, software: FlightSoftware) -> list[Response]:
    """About each axis that is free. A scenario that points is measured with its attitude loop closed."""
    frequencies = _frequencies(scenario)
    plan = at_rest(scenario, samples=math.ceil(CYCLES / frequencies[0] / scenario.period))
    names = ["x", "y", "z"] if plan.truth.free_axes.shape[1] == 3 else ["the bearing's"]
    amplitudes = np.tile(_amplitudes(scenario, frequencies), (len(names), 1))
    closed_loop, swing = _answers(plan, software, frequencies, amplitudes)
    excess = np.nan_to_num(swing / LARGEST_SWING, nan=1, posinf=1)
    if excess.max() > 1:
        smaller = amplitudes / np.maximum(SWING_RESERVE * excess, 1)
        again = (smaller < amplitudes).any(axis=0)
        closed_loop[:, again] = _answers(plan, software, frequencies[again], smaller[:, again]).closed_loop
    return [Response(name, frequencies, own) for name, own in zip(names, closed_loop, strict=True)]
