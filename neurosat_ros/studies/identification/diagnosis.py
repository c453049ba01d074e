"""When the model does not fit: which of the usual slips in a log would mend it."""

from collections.abc import Iterator
from itertools import combinations, permutations, product

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.studies.identification.momentum import MOST_UNEXPLAINED, Body, unexplained
from neurosat_ros.studies.identification.parameters import rough_body
from neurosat_ros.studies.identification.windows import Windows

MOST_WINDOWS = 12  # the liveliest are tried
MOST_SWAPS = 15
CLEARLY = 0.4  # of what the log leaves unexplained as it is


def _gyro_in_words(turn: Floats) -> str:
    sources = np.abs(turn).argmax(axis=1)
    if (sources == np.arange(3)).all():
        axes = [name for name, sign in zip("xyz", np.diag(turn), strict=True) if sign < 0]
        return f"the gyro's {', '.join(axes)} {'axes have' if axes[1:] else 'axis has'} the wrong sign (mirrored)"
    parts = ("-" * int(turn[n, source] < 0) + "xyz"[source] for n, source in enumerate(sources))
    return f"the gyro's axes are swapped: the body's x, y, z are its {', '.join(parts)}"


def _slips(windows: Windows, names: list[str]) -> Iterator[tuple[str, Windows]]:
    """Each with the windows as they would be without it. The simpler come first."""
    turns = [np.eye(3)[list(order)] * signs for order in permutations(range(3)) for signs in product((1, -1), repeat=3)]
    for turn in sorted(turns, key=lambda turn: np.abs(turn - np.eye(3)).sum())[1:]:
        yield _gyro_in_words(turn), windows._replace(rates=windows.rates @ turn.T)
    for first, second in list(combinations(range(len(names)), 2))[:MOST_SWAPS]:
        order = np.arange(len(names))
        order[[first, second]] = second, first
        swapped = windows._replace(speeds=windows.speeds[..., order], slopes=windows.slopes[..., order])
        yield f"the speeds of {names[first]} and {names[second]} are swapped", swapped
    for unit, size in (("deg/s", np.pi / 180), ("rad/s", 180 / np.pi)):
        yield f"the rates are in {unit}; give --unit rates={unit}", windows._replace(rates=windows.rates * size)
    for unit, size in (("ms", 1e-3), ("s", 1e3)):
        yield f"the times are in {unit}; give --unit time={unit}", windows._replace(times=windows.times * size)


def likely_slip(nominal: Body, windows: Windows, names: list[str], left: float) -> str | None:
    """`left` is the share of the motion that the fit does not explain."""
    windows, found = windows.pick(np.argsort(-windows.liveliness)[:MOST_WINDOWS]), []
    for slip, mended in _slips(windows, names):
        body = rough_body(nominal, mended)
        if (share := unexplained(body, mended)) < min(CLEARLY * left, MOST_UNEXPLAINED):
            reversed_wheels = int(((body.axes * nominal.axes).sum(axis=0) < 0).sum())
            found.append((share, reversed_wheels, slip))
    best = min((share for share, _, _ in found), default=0)
    equal = [(wheels, slip) for share, wheels, slip in found if share < 1.5 * best + 0.01]
    return min(equal, key=lambda each: each[0])[1] if equal else None
