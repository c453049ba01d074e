"""Fit what a test bench adds: the offset and drag of a bearing, and the one moment of a table.

The balance of momentum is linear in all three, given the rest of the body.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares

from neurosat_ros.arrays import Floats
from neurosat_ros.studies.identification.body import KNOWN_INERTIA, BodyFit
from neurosat_ros.studies.identification.cleaning import repeats, spread
from neurosat_ros.studies.identification.momentum import Body, imbalance, unexplained
from neurosat_ros.studies.identification.problem import OUTLIER
from neurosat_ros.studies.identification.windows import Windows

CLEAR = 3.0  # standard deviations by which a drag must stand out
WORST_KNOWN = 0.3  # of the offset's length: the largest standard deviation of a part that counts as determined
BALANCED = 1e-6  # kg m; a standard deviation of the moment that is small whatever the offset, as 1 g off by 1 mm


class _Linear(NamedTuple):
    values: Floats
    sd: Floats


def _solve(fixed: Body, terms: list[Body], windows: Windows) -> _Linear:
    """How much of each term to add to `fixed` for the best balance about the free axes."""
    real = windows.real[..., None].astype(float)
    start, *moved = (imbalance(body, windows, real) @ fixed.free * real for body in [fixed, *terms])
    slopes = np.array([(each - start)[windows.real].ravel() for each in moved]).T
    errors, sizes = start[windows.real].ravel(), np.linalg.norm(slopes, axis=0) + 1e-300
    slopes /= sizes
    values = np.linalg.lstsq(slopes, -errors, rcond=1e-9)[0]
    scale = max(spread(errors + slopes @ values), 1e-9 * np.abs(errors).max(), 1e-30)
    found = least_squares(
        lambda x: errors / scale + slopes @ x, values / scale, lambda _: slopes, loss="cauchy", f_scale=OUTLIER
    )
    left = found.fun.reshape(-1, fixed.free.shape[1]).T.clip(-OUTLIER, OUTLIER)
    variances = np.diag(np.linalg.inv(slopes.T @ slopes + 1e-12 * np.eye(len(terms)))) * repeats(left)
    return _Linear(found.x * scale / sizes, np.sqrt(variances) * scale / sizes)


def _with_drag(fit: BodyFit, nominal: Body, drag: float, sd: float) -> BodyFit:
    known = drag > CLEAR * sd
    return fit._replace(body=fit.body._replace(drag=drag if known else nominal.drag), drag_sd=sd if known else np.nan)


def fit_table(nominal: Body, windows: Windows) -> BodyFit:
    """The rate is the noisier reading, so the wheels' momentum is fitted to it, and not the other way round."""
    fixed, axis = nominal._replace(rotors=0 * nominal.rotors, drag=0.0), nominal.free[:, 0]
    terms = [fixed._replace(rotors=nominal.rotors), fixed._replace(drag=1.0), fixed._replace(external=axis)]
    late = fixed._replace(rotors=nominal.rotors, skew=1.0)
    values, sd = _solve(fixed, [*terms, late], windows)
    if abs(values[3]) < 2 * CLEAR * sd[3] or abs(values[3]) < 0.02 * abs(values[0] + values[3]):
        values, sd = (np.append(part, 0) for part in _solve(fixed, terms, windows))
    else:  # both terms hold the wheels' momentum
        values[0] += values[3]
    share, fit = abs(values[0]), BodyFit.nothing(nominal)
    if not sd[0] < KNOWN_INERTIA * share:
        return fit
    body = nominal._replace(
        inertia=nominal.inertia / share,
        axes=nominal.axes * np.sign(values[0]),
        drag=values[1] / share,
        external=axis * values[2] / share,
        skew=values[3] / values[0],
    )
    place = np.abs(axis).argmax()
    fit.inertia_sd[place, place] = body.inertia[place, place] * sd[0] / share
    fit = fit._replace(body=body, unexplained=unexplained(body, windows))
    return _with_drag(fit, nominal, body.drag, sd[1] / share)


def fit_sphere(fit: BodyFit, nominal: Body, windows: Windows) -> BodyFit:
    """With the inertia as fitted or, where the wheels were still, as nominal. It needs the attitude."""
    fixed = fit.body._replace(moment=np.zeros(3), drag=0.0, external=np.zeros(3))
    terms = [fixed._replace(moment=unit) for unit in np.eye(3)] + [fixed._replace(drag=1.0)]
    values, sd = _solve(fixed, terms, windows)
    body = fixed._replace(moment=values[:3], drag=values[3])
    left = unexplained(body, windows)
    relative_sd = np.nanmax(np.append(np.diag(fit.inertia_sd) / np.diag(body.inertia), 0))
    sd = np.hypot(sd, relative_sd * values)
    known = sd[:3] < max(WORST_KNOWN * np.linalg.norm(values[:3][sd[:3] < np.abs(values[:3])]), BALANCED)
    found = fit._replace(
        body=body._replace(moment=np.where(known, values[:3], nominal.moment)),
        moment_sd=np.where(known, sd[:3], np.nan),
        unexplained=left,
    )
    if not (found.explains and windows.down.any()):
        return fit._replace(unexplained=min(left, fit.unexplained)) if not found.explains else fit
    return _with_drag(found, nominal, values[3], sd[3])
