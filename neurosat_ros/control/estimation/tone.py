"""Find a tone in a signal, about each axis, to notch it out or damp it. Neither frequency nor noise need be known.

With the autocorrelations r0, r1 and r2, a sinusoid of w rad a period has cos w = r1 / r0, and its power is
2 r1^2 / r0 - r2. For white noise that is zero.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip, largest, ramp
from neurosat_ros.control.estimation.oscillation import HARMLESS, Swings, count_swings, start_swings

POWER_SMOOTHING = 0.04  # a period, of the autocorrelations
BAND = 2.5  # standard deviations of the noise that a tone must swing beyond
MEMORY = 100.0  # periods; a tone below 0.3 rad a period is then not heard, as it may be the setpoint's
PUREST = 0.99  # of a signal's power is the most that is taken for a tone
SWING_WEIGHT = 3.0  # a signal is half one-sided when its squared mean is this many times the power of its swings
WIDTH, SLOWEST_CENTRE = 0.3, 0.05  # rad a period, of the band
NOTCHED = (0.3, 0.45)  # rad a period, from which the notch sets in: feedback damps a slower mode, and needs its phase
DAMPING = 0.4  # of the frequency; below 1, no delay can make this loop ring on a rigid body
# Of the rad that a tone turns in a period and the latency. The rest of a quarter turn is left for unstated lags.
DAMPED_FROM, DAMPED_UNTIL = (0.08, 0.16), (1.0, 1.4)
STILL = 0.003  # reaches rms
TINY = 1e-20


class Tone(NamedTuple):
    swings: Swings
    recent: Array  # (3, 2) the signal's last departures from its mean, newest first
    correlation: Array  # (3, 3) of those, at lags of 0, 1 and 2 periods
    resonator: Array  # (3, 2) the memory of a band-pass filter of second order, at the tone
    in_band: Array  # (3,) what that lets through
    last_in_band: Array

    @property
    def frequency(self) -> Array:
        """(3,) rad a period: the chord of that angle, which is near enough."""
        return np.sqrt(2 - 2 * _cosine(self.correlation) + TINY)


def start_tone(signal: Array) -> Tone:
    pair = np.stack([0 * signal] * 2, axis=-1)
    return Tone(start_swings(signal), pair, np.stack([0 * signal] * 3, axis=-1), pair, 0 * signal, 0 * signal)


def _cosine(correlation: Array) -> Array:
    return clip(correlation[..., 1] / (correlation[..., 0] + TINY), -1.0, 1.0)


def _tonal_share(correlation: Array) -> Array:
    """Of the power. It is cubed, as the differences of white noise would otherwise count for a half."""
    share = 2 * _cosine(correlation) ** 2 - correlation[..., 2] / (correlation[..., 0] + TINY)
    return clip(share, 0.0, PUREST) ** 3


def watch_tone(last: Tone, signal: Array, stated_noise: Array) -> tuple[Tone, Array]:
    """Also gives the flag that a sustained tone stands out of the noise."""
    departures = np.concatenate([(signal - last.swings.mean)[..., None], last.recent], axis=-1)
    correlation = last.correlation + POWER_SMOOTHING * (departures[..., :1] * departures - last.correlation)
    noise = np.maximum(correlation[..., 0] * (1 - _tonal_share(correlation)), stated_noise**2)
    swings, sustained = count_swings(last.swings, signal, np.maximum(BAND * np.sqrt(noise), HARMLESS), MEMORY)

    newer, older = last.resonator[..., 0], last.resonator[..., 1]
    centre = np.minimum(_cosine(correlation), np.cos(SLOWEST_CENTRE))
    newest = signal + (2 - WIDTH) * centre * newer - (1 - WIDTH) * older
    resonator, in_band = np.stack([newest, newer], axis=-1), WIDTH / 2 * (newest - older)
    return Tone(swings, departures[..., :2], correlation, resonator, in_band, last.in_band), sustained


def notch(tone: Tone, signal: Array, wanted: Array) -> Array:
    """The signal less its tone, where that is `wanted`."""
    depth = ramp(tone.frequency, NOTCHED) * _tonal_share(tone.correlation)
    return signal - np.where(wanted, depth, 0.0) * tone.in_band


def tone_damping(tone: Tone, latency: Array) -> Array:
    """(3,): a change of rate against a tone in the rate, if that is slow enough to be answered within the `latency`.

    A torque that opposes the hub's rate takes energy from any mode, whatever its strength.
    """
    phase = tone.frequency * (1 + latency)
    gain = DAMPING * tone.frequency * ramp(phase, DAMPED_FROM) * (1 - ramp(phase, DAMPED_UNTIL))
    ahead = tone.in_band + (1 + latency) * (tone.in_band - tone.last_in_band)
    return -gain * _tonal_share(tone.correlation) * ahead


def one_sidedness(tone: Tone) -> Array:
    """(3,): near 1 while the signal's mean is far larger than its swings about that mean, and otherwise near 0."""
    offset = tone.swings.mean**2
    return offset / (offset + SWING_WEIGHT * tone.correlation[..., 0] + TINY)


def stillness(tone: Tone) -> Array:
    """(1,): near 1 while the signal's swings are below `STILL` about every axis, and otherwise near 0."""
    return 1 / (1 + largest(tone.correlation[..., 0]) / STILL**2)
