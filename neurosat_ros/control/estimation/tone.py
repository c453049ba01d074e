"""Find a tone in a signal, about each axis, and notch it out. Neither its frequency nor the noise need be known.

With the autocorrelations r0, r1 and r2, a sinusoid of w rad a period has cos w = r1 / r0, and its power is
2 r1^2 / r0 - r2. For white noise that is zero.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip
from neurosat_ros.control.estimation.oscillation import HARMLESS, Swings, count_swings, start_swings

POWER_SMOOTHING = 0.04  # a period, of the autocorrelations
BAND = 2.5  # standard deviations of the noise that a tone must swing beyond
MEMORY = 100.0  # periods; a tone below 0.3 rad a period is then not heard, as it may be the setpoint's
PUREST = 0.99  # of a signal's power is the most that is taken for a tone
SWING_WEIGHT = 3.0  # a signal is half one-sided when its squared mean is this many times the power of its swings
NOTCH_WIDTH = 0.3  # rad a period
NOTCHED = (0.3, 0.45)  # rad a period, from which the notch sets in: feedback damps a slower mode, and needs its phase
TINY = 1e-20


class Tone(NamedTuple):
    swings: Swings
    recent: Array  # (3, 2) the signal's last departures from its mean, newest first
    correlation: Array  # (3, 3) of those, at lags of 0, 1 and 2 periods
    resonator: Array  # (3, 2) the notch's memory


def start_tone(signal: Array) -> Tone:
    pair = np.stack([0 * signal] * 2, axis=-1)
    return Tone(start_swings(signal), pair, np.stack([0 * signal] * 3, axis=-1), pair)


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
    return Tone(swings, departures[..., :2], correlation, last.resonator), sustained


def notch(tone: Tone, signal: Array, wanted: Array) -> tuple[Tone, Array]:
    """The signal less its tone, where that is `wanted`. The notch is one less a band-pass filter of second order."""
    cosine = _cosine(tone.correlation)
    last, earlier = tone.resonator[..., 0], tone.resonator[..., 1]
    newest = signal + (2 - NOTCH_WIDTH) * np.minimum(cosine, np.cos(NOTCHED[0])) * last - (1 - NOTCH_WIDTH) * earlier
    in_band = NOTCH_WIDTH / 2 * (newest - earlier)
    fast = clip((np.cos(NOTCHED[0]) - cosine) / (np.cos(NOTCHED[0]) - np.cos(NOTCHED[1])), 0.0, 1.0)
    depth = np.where(wanted, fast * _tonal_share(tone.correlation), 0.0)
    return tone._replace(resonator=np.stack([newest, last], axis=-1)), signal - depth * in_band


def one_sidedness(tone: Tone) -> Array:
    """(3,): near 1 while the signal's mean is far larger than its swings about that mean, and otherwise near 0."""
    offset = tone.swings.mean**2
    return offset / (offset + SWING_WEIGHT * tone.correlation[..., 0] + TINY)
