"""Twin of `control.estimator` and `control.trend`."""

import math

from neurosat_ros.arrays import Floats
from neurosat_ros.control.compiled.layers import clip, compiled, exp
from neurosat_ros.control.estimation.estimator import Belief, Filter, Tables
from neurosat_ros.control.guidance.trend import Trend
from neurosat_ros.control.model import Model

News = tuple[float, float, float, float]  # innovation, surprise, lasting, unsure


@compiled
def agreed(one: float, other: float) -> float:
    return clip(one, min(other, 0.0), max(other, 0.0))


@compiled
def follow_trend(trend: Trend, b: int, i: int, goal: float) -> None:
    first = goal - trend.goal[b, i]
    second = first - trend.first[b, i]
    third = second - trend.second[b, i]
    trend.jerk[b, i] = agreed(third, trend.third[b, i])
    trend.curvature[b, i] = agreed(second, trend.second[b, i] + trend.jerk[b, i])
    trend.slope[b, i] = agreed(first, trend.first[b, i] + trend.curvature[b, i])
    trend.goal[b, i], trend.first[b, i], trend.second[b, i], trend.third[b, i] = goal, first, second, third


@compiled
def sliding(start: float, end: float) -> float:
    return (start + end) / math.sqrt((abs(start) + abs(end)) ** 2 + 0.01)


@compiled
def nutation(model: Model, rate: Floats, speeds: Floats, matrix: Floats) -> None:
    for i in range(3):
        matrix[i, 0] = matrix[i, 1] = matrix[i, 2] = 0.0
    for k in range(3):
        momentum = rate[k]
        for w in range(len(speeds)):
            momentum -= model.effect[k, w] * speeds[w]
        for i in range(3):
            for j in range(3):
                matrix[i, j] += model.coupling[i, j, k] * momentum


@compiled
def news(old: Filter, b: int, c: int, regressors: Floats, change: float, unsure: float) -> News:
    innovation, spread = change, old.noise[b, c] + old.variance[b, c] + unsure
    for i in range(old.terms.shape[2]):
        innovation -= regressors[i] * old.terms[b, c, i]
        for j in range(old.terms.shape[2]):
            spread += regressors[i] * old.covariance[b, c, i, j] * regressors[j]
    surprise = innovation / math.sqrt(spread)
    twice = clip(agreed(surprise, old.surprise[b, c]) / 3, -10.0, 10.0) ** 4
    return innovation, surprise, twice / (1 + twice), unsure


@compiled
def correct(
    old: Filter,
    b: int,
    c: int,
    regressors: Floats,
    seen: News,
    doubt: Floats,  # of the reading, the level and each term; changed
    reading: float,
    bounds: tuple[Floats, Floats, Floats],  # the widest covariance, and the terms' least and most
    youth: float,
) -> None:
    (innovation, surprise, _, unsure), (widest, low, high), count = seen, bounds, old.terms.shape[2]
    covariance, cross, kept, variance = old.covariance[b, c], old.cross[b, c], doubt[2:], old.variance[b, c]
    for i in range(count):
        kept[i] = 1 / (1 + kept[i])
    for i in range(count):
        before = after = cross[i] * kept[i]
        for j in range(count):
            covariance[i, j] = widest[i, j] + (covariance[i, j] - widest[i, j]) * (kept[i] * kept[j])
            after += covariance[i, j] * regressors[j]
        cross[i], variance = after, variance + regressors[i] * (before + after)
    variance, noise = abs(variance) + doubt[1] + unsure, old.noise[b, c]
    total = variance + noise * doubt[0]
    distrust = 1 - variance / total
    for i in range(count):
        old.terms[b, c, i] = clip(old.terms[b, c, i] + cross[i] / total * innovation, low[i], high[i])
        for j in range(i + 1):
            covariance[i, j] = covariance[j, i] = covariance[i, j] - cross[i] * cross[j] / total
    for i in range(count):
        cross[i] *= distrust
    excess = clip(innovation**2 / (variance + noise), 0.0, 4.0) - 0.85
    old.level[b, c], old.variance[b, c], old.surprise[b, c] = (
        reading - distrust * innovation,
        variance * distrust,
        surprise,
    )
    old.noise[b, c] = clip(noise * (1 + (0.03 + 0.3 * youth) * excess), 0.001**2, 0.5**2)


@compiled
def weigh_responses(model: Model, tables: Tables, belief: Belief, b: int, misses: Floats, contrast: float) -> float:
    """Returns the latency that is now expected."""
    evidence, odds, telling = belief.evidence[b], belief.odds[b], contrast / (contrast + 8)
    expected = model.latency[0] + (0.3 if model.latency[0] > 0 else 1.3)
    best = top = -math.inf
    for h in range(len(odds)):
        evidence[h] -= telling * (0.02 * evidence[h] + 2 * math.log(misses[h] + 4 + 0.02 * contrast))
        odds[h] = evidence[h] - 0.4 * (tables.latencies[h] - expected) ** 2
        best, top = max(best, evidence[h]), max(top, odds[h])
    total = latency = 0.0
    for h in range(len(odds)):
        evidence[h], odds[h] = evidence[h] - best, exp(odds[h] - top)
        total += odds[h]
    for h in range(len(odds)):
        odds[h] /= total
        latency += odds[h] * tables.latencies[h]
    return latency
