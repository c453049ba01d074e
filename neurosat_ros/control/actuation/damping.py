"""Damp the mode that `estimation.bending` follows about each axis, by a small swing of the rate's reference.

Write the mode as a complex amplitude c that turns by z = exp(i w) a period. A change of rate a adds b a to it. An
offset p of the reference is followed with a = (1 - 1/z) p, behind the wheels' response R(z), so it adds g p with
g = b (1 - 1/z) R(z). The offset that takes the most off |c| for its size is

    p = -share Re(c conj(g)) / |g|

and c then shrinks by share |g| / 2 a period. As p is an error of rate too, a share near 1 leaves the least in all.
"""

import numpy as np

from neurosat_ros.arrays import Array
from neurosat_ros.control.estimation.bending import ENERGY_KEPT, Bending
from neurosat_ros.physics.complex_numbers import Complex

SHARE = 0.66
QUICKEST_DECAY = 0.25  # a period; the commands that are under way are not allowed for
LARGEST_TORQUE = 0.25  # of full torque, so that damping with a wrong model cannot ring
WEAK = 0.06  # of b: to damp a weaker mode takes longer than it is worth
SLOW = 0.34  # rad a period; a slower mode is left to the feedback, as its phase is too noisy
CLEAR = 12.0  # times the innovations' power: a smaller squared amplitude may be noise, or another mode
RESPONSE_TAPS = 4  # of the wheels' response that count
TINY = 1e-9


def _amplitude(bending: Bending, turn: Complex) -> Complex:
    """c in the next period, from the next two values that the bending would have if the torque stopped."""
    x = bending.states
    first = x.recurrence * x.bending - ENERGY_KEPT * x.last_bending
    first = first - x.drive * bending.push + x.late_drive * bending.jerk
    second = x.recurrence * first - ENERGY_KEPT * x.bending - x.late_drive * bending.push
    return Complex(first, (first * turn.real - second) / turn.imag)


def _delivered(response: Array, back: Complex, difference: Complex) -> Complex:
    """R(z), of a `response` as in `estimation.response`. `back` is 1 / z."""
    undelivered = Complex(0.0, 0.0)
    for tap in reversed(range(RESPONSE_TAPS)):
        undelivered = undelivered * back + Complex(response[..., tap, None], 0.0)
    return Complex(1.0, 0.0) - undelivered * difference


def damping_offset(bending: Bending, response: Array) -> Array:
    """(3,) reaches: p."""
    x, variances, cosine = bending.states, bending.variances, bending.cosine
    turn = Complex(cosine, np.sqrt(1 - cosine**2))
    back = turn.conjugate()
    difference = Complex(1.0, 0.0) - back
    by_push = (back * x.late_drive + Complex(x.drive, 0.0)) * Complex(1.0, (1 - cosine) / turn.imag)  # b
    by_offset = by_push * difference * _delivered(response, back, difference)  # g
    amplitude = _amplitude(bending, turn)

    strength, energy, frequency_squared = by_push.squared_size(), amplitude.squared_size(), difference.squared_size()
    uncertainty = (variances.drive + variances.late_drive) * 2 / (1 + cosine)
    share = SHARE * strength / (strength + uncertainty + WEAK**2)
    share = share / (1 + (SLOW**2 / frequency_squared) ** 3)
    share = share * energy / (energy + CLEAR * bending.power + TINY**2)
    size = np.sqrt(by_offset.squared_size() + TINY**2)
    share = np.minimum(share, 2 * QUICKEST_DECAY / size)
    share = np.minimum(share, LARGEST_TORQUE / np.sqrt(energy * frequency_squared + TINY**2))
    return -share * (amplitude * by_offset.conjugate()).real / size
