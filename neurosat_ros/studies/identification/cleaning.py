"""A record's noise, and the record without its false readings."""

from dataclasses import replace
from math import comb
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from neurosat_ros.arrays import Floats
from neurosat_ros.telemetry.measured import GAP, Telemetry, usual_step
from neurosat_ros.units import LARGEST

ORDER = 4  # of the differences that leave a smooth signal's noise
SPIKE = 8.0  # standard deviations
NEAR_RANGE = 0.99  # of the range, from which a reading may be clipped
PILE = 4  # equal readings
QUIETEST = 1e-9  # rad/s; it keeps the weights of a noiseless simulation finite


class Cleaned(NamedTuple):
    record: Telemetry  # NaN in place of each false reading
    noise: Floats  # (3 + wheels,) rad/s, of the rates and the wheel speeds
    spikes: int
    clipped: int = 0  # readings at the end of the gyro's range


def spread(values: Floats) -> float:
    """The standard deviation about zero of normal errors, which a minority of outliers does not move."""
    return 1.4826 * float(np.median(np.abs(values))) if values.size else 0.0


def repeats(errors: Floats) -> float:
    """How many errors in a row say no more than one would: the sum of their autocorrelation along the last axis."""
    rows = errors.reshape(-1, errors.shape[-1])
    products = np.fft.irfft((np.abs(np.fft.rfft(rows, 2 * rows.shape[1])) ** 2).sum(axis=0))[: rows.shape[1]]
    positive = products[: np.argmax(np.append(products, 0) <= 0)]
    return float(2 * positive.sum() / positive[0] - 1) if len(positive) else 1.0


def _noise(values: Floats) -> float:
    """A reading that seldom changes is still unsure by its resolution."""
    rough, steps = np.diff(values, ORDER) / comb(2 * ORDER, ORDER) ** 0.5, np.abs(np.diff(values))
    resolution = steps[steps > 0].min() if (steps > 0).sum() >= 10 else 0.0
    return max(spread(rough[rough != 0]) if (rough != 0).mean() > 0.1 else 0.0, resolution / 12**0.5, QUIETEST)


def _onward(times: Floats) -> Floats:
    """A clock that stands or goes back, as a live one may, becomes one with a gap there."""
    steps = np.diff(times)
    if (steps > 0).all():
        return times
    return np.cumsum([times[0], *np.where(steps > 0, steps, 2 * GAP * usual_step(times))])


def _clipped(rates: Floats, stated: float) -> NDArray[np.bool_]:
    """Readings at the stated range, or piled up at a value that none exceeds, as noise would not let them be."""
    found = np.abs(rates) >= NEAR_RANGE * stated
    values, counts = np.unique(rates[np.isfinite(rates)], return_counts=True)
    piles = values[counts >= PILE]
    for end in {piles.min(initial=0), piles.max(initial=0)} - {0} if len(values) > 20 else ():
        near = counts[(values != end) & (np.abs(values / end - 1) < 0.05)]
        beyond = np.count_nonzero(rates / end > 1 + 1e-9) + np.count_nonzero(rates / end < -2)
        if np.sum(rates == end) >= 3 * near.max(initial=0) and beyond < 0.02 * len(rates):  # those are spikes
            found |= np.abs(rates / end - 1) < 1e-9
    return found


def clean(record: Telemetry, gyro_range: float | None = None) -> Cleaned:
    """A spike stands out from the noise, and from the steps that the signal takes around it."""
    signals, noise, spikes = np.hstack([record.rates, record.wheel_speeds]).T.astype(float), [], 0
    signals[~(np.abs(signals) < LARGEST)] = np.nan
    clipped = np.array([_clipped(signal, gyro_range or np.inf) for signal in signals[:3]])
    signals[:3][clipped] = np.nan
    for signal in signals:
        values = signal[read := np.isfinite(signal)]
        noise.append(_noise(values) if len(values) > ORDER else QUIETEST)
        if len(values) > ORDER:
            steps = median_filter(np.abs(np.diff(values, append=values[-1])), 9, mode="mirror")
            false = np.abs(values - median_filter(values, 5, mode="mirror")) > SPIKE * noise[-1] + 4 * steps
            signal[read], spikes = np.where(false, np.nan, values), spikes + int(false.sum())
    record = replace(record, times=_onward(record.times), rates=signals[:3].T, wheel_speeds=signals[3:].T)
    return Cleaned(record, np.array(noise), spikes, int(clipped.sum()))
