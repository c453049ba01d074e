"""Learn the satellite in flight: its wheels' gain and friction, their delay, its inertia, and the load on it.

Each wheel and each axis has a small Kalman filter; a bank of candidate responses finds lag and delay. What a filter
cannot know is whether a surprise is noise, a false reading or a real change. That judgement is its `Variances`, given
by a fixed rule, which a network may amend.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip, dot, times
from neurosat_ros.control.guidance.reference import minmod
from neurosat_ros.control.model import Model, Reading, gyroscopic

MEMORY = 10  # periods over which a command takes effect


def _responses() -> Floats:
    """(MEMORY, candidates): the part of a command that each period delivers, for a grid of delays and lags."""
    delay, lag = (grid.ravel() for grid in np.meshgrid(np.arange(0, 4.6, 0.5), [0.02, 0.3, 0.6, 0.95, 1.5]))
    since = np.maximum(np.arange(-1, MEMORY + 1)[:, None] - delay, 0)
    taps = np.diff(since + lag * np.expm1(-since / lag), n=2, axis=0)
    return np.asarray(taps / taps.sum(axis=0))


def _axis_covariance(load: float, across: float, more_along: float) -> Floats:
    return np.array([np.diag([load, *(across + more_along * row)]) ** 2 for row in np.eye(3)])


RESPONSES = _responses()
LATENCIES = np.arange(MEMORY) @ RESPONSES
UNDELIVERED = np.tril(np.ones((MEMORY, MEMORY)), -1)  # taps to what is left of a command after each period
PAIRS = np.arange(MEMORY) * np.arange(-1, MEMORY - 1) / 2
EYE = np.eye(3)
# A wheel's terms are its gain, Coulomb friction and viscous friction at full speed.
WHEEL_START = np.diag([0.12, 0.02, 0.02]) ** 2
WHEEL_WIDEST = np.diag([0.4, 0.06, 0.05]) ** 2
WHEEL_LOW = np.array([0.02, -0.02, -0.2])
WHEEL_HIGH = np.array([1.6, 1.2, 0.5])
# An axis's terms are its load, and its row of (the file's inertia over the true one) - 1, over `Model.leverage`.
AXIS_START = _axis_covariance(0.015, 0.1, 0.12)
AXIS_WIDEST = _axis_covariance(0.08, 0.2, 0.2)
AXIS_LOW = np.hstack([np.full((3, 1), -2.0), np.eye(3) * 0.3 - 1])
AXIS_HIGH = np.hstack([np.full((3, 1), 2.0), np.eye(3) * 1.0 + 1])


class Filter(NamedTuple):
    """Follows a level that changes each period by `terms` . regressors, and learns the terms."""

    level: Array  # (channels,)
    terms: Array  # (channels, terms)
    variance: Array  # (channels,) of the level
    cross: Array  # (channels, terms) covariance of level and terms
    covariance: Array  # (channels, terms, terms)
    noise: Array  # (channels,) variance of a reading
    surprise: Array  # (channels,) the last innovation, in standard deviations


class News(NamedTuple):
    """What a reading says to a filter, before it is believed."""

    regressors: Array
    innovation: Array
    surprise: Array
    lasting: Array  # 0 to 1: the last reading was surprising in the same way
    unsure: Array  # variance of the prediction that comes from outside the filter


class Variances(NamedTuple):
    reading: Array  # (channels,) factor on the reading's variance
    level: Array  # (channels,) variance added to the level
    terms: Array  # (channels, terms) how much is forgotten of each, as a rate a period


class Estimate(NamedTuple):
    wheels: Filter
    axes: Filter
    commands: Array  # (wheels, MEMORY) newest first
    evidence: Array  # (candidates,) log-likelihoods
    odds: Array  # (candidates,) probabilities
    novelty: Array  # (1,) falls from 1 to 0; the noise is learnt quickly at first


def _odds(model: Model, evidence: Array) -> Array:
    expected = np.where(model.latency > 0, model.latency + 0.3, model.latency + 1.3)
    score = evidence - 0.4 * (LATENCIES - expected) ** 2
    weights = np.exp(score - np.max(score, axis=-1, keepdims=True))
    return weights / weights.sum(-1)[..., None]


def _start_filter(level: Array, terms: Array, covariance: Array) -> Filter:
    noise = 0 * level + 0.02**2
    return Filter(level, terms, noise, 0 * terms, covariance + 0 * terms[..., None], noise, 0 * level)


def start_estimate(model: Model, reading: Reading) -> Estimate:
    zero = 0 * reading.speeds
    terms = np.stack([zero + model.gain, zero + clip(model.coulomb, 0.01, 1.0), zero + 0.01], axis=-1)
    evidence = zero[..., :1] * LATENCIES
    return Estimate(
        wheels=_start_filter(reading.speeds, terms, WHEEL_START),
        axes=_start_filter(reading.rate, 0 * reading.rate[..., None] * AXIS_LOW, AXIS_START),
        commands=np.stack([zero] * MEMORY, axis=-1),
        evidence=evidence,
        odds=_odds(model, evidence),
        novelty=zero[..., :1] + 1,
    )


def _news(old: Filter, regressors: Array, change: Array, unsure: Array) -> News:
    innovation = change - dot(regressors, old.terms)
    spread = old.noise + old.variance + unsure + dot(regressors, times(old.covariance, regressors))
    surprise = innovation / np.sqrt(spread)
    twice = clip(minmod(surprise, old.surprise) / 3, -10.0, 10.0) ** 4
    return News(regressors, innovation, surprise, twice / (1 + twice), unsure)


def _correct(old: Filter, news: News, variances: Variances, reading: Array, widest: Array, novelty: Array) -> Filter:
    kept = 1 / (1 + variances.terms)
    covariance = widest + (old.covariance - widest) * (kept[..., None] * kept[..., None, :])
    cross = old.cross * kept + times(covariance, news.regressors)
    variance = np.abs(old.variance + dot(news.regressors, old.cross * kept + cross)) + variances.level + news.unsure
    total = variance + old.noise * variances.reading
    distrust, learning = 1 - variance / total, cross / total[..., None]
    excess = clip(news.innovation**2 / (variance + old.noise), 0.0, 4.0) - 0.85
    return Filter(
        level=reading - distrust * news.innovation,
        terms=old.terms + learning * news.innovation[..., None],
        variance=variance * distrust,
        cross=cross * distrust[..., None],
        covariance=covariance - cross[..., None] * cross[..., None, :] / total[..., None, None],
        noise=clip(old.noise * (1 + (0.03 + 0.3 * novelty) * excess), 0.001**2, 0.5**2),
        surprise=news.surprise,
    )


def sliding(start: Array, end: Array) -> Array:
    """The mean sign of a wheel's speed as it goes from one to the other."""
    return (start + end) / np.sqrt((np.abs(start) + np.abs(end)) ** 2 + 0.01)


def remember(estimate: Estimate, applied: Array) -> Estimate:
    commands = np.concatenate([applied[..., None], estimate.commands[..., :-1]], axis=-1)
    return estimate._replace(commands=commands)


def wheel_news(model: Model, estimate: Estimate, speeds: Array) -> tuple[News, Array]:
    """Also returns what each candidate response expects of each wheel, (wheels, candidates)."""
    old = estimate.wheels
    candidates = estimate.commands @ RESPONSES
    expected = times(candidates, estimate.odds)
    gain = old.terms[..., 0]
    unsure = gain**2 * np.abs(times(candidates**2, estimate.odds) - expected**2)
    regressors = np.stack([expected, -sliding(old.level, old.level + gain * expected), -old.level / model.top], axis=-1)
    return _news(old, regressors, speeds - old.level, unsure), candidates


def wheel_variances(estimate: Estimate, news: News, tuning: Array) -> Variances:
    """One wild reading is ignored; a second like it means that the wheel has changed."""
    wild = clip(news.surprise**2 - 9, 0.0, 1e4) * (1 - news.lasting)
    level = tuning[..., 1:2] * estimate.wheels.noise + tuning[..., 2:3] * news.lasting * news.innovation**2
    forget = tuning[..., None, 3:6] + tuning[..., None, 6:9] * news.lasting[..., None]
    return Variances(1 + tuning[..., 0:1] * wild, level, forget)


def learn_wheels(
    model: Model, estimate: Estimate, news: News, candidates: Array, variances: Variances, reading: Reading
) -> Estimate:
    old = estimate.wheels
    valid = reading.valid
    news = news._replace(regressors=news.regressors * valid[..., None], innovation=news.innovation * valid)
    wheels = _correct(old, news, variances, reading.speeds, WHEEL_WIDEST, estimate.novelty)
    wheels = wheels._replace(terms=clip(wheels.terms, WHEEL_LOW, WHEEL_HIGH))

    # Only a command that changes tells the candidates apart, and only then is old evidence let go.
    departures = old.terms[..., :1] * (candidates - news.regressors[..., :1])
    weights = valid / ((old.noise + old.variance) * variances.reading + 0.02**2)
    misses = ((news.innovation[..., None] - departures) ** 2 * weights[..., None]).sum(-2)
    contrast = dot((departures**2).mean(-1), weights)[..., None]
    telling = contrast / (contrast + 8)
    evidence = estimate.evidence - telling * (0.02 * estimate.evidence + 2 * np.log(misses + 4 + 0.02 * contrast))
    evidence = evidence - np.max(evidence, axis=-1, keepdims=True)
    return estimate._replace(wheels=wheels, evidence=evidence, odds=_odds(model, evidence))


def forget_seizure(model: Model, estimate: Estimate, speeds: Array) -> Estimate:
    """Once a seized wheel has stopped, the friction that braked it would make its predicted speed swing about zero."""
    terms = estimate.wheels.terms
    seized = (np.abs(speeds) < 0.3) & (terms[..., 1] > model.coulomb + 0.15)
    friction = np.where(seized, model.coulomb + 0.02 + 0 * speeds, terms[..., 1])
    terms = np.stack([terms[..., 0], friction, terms[..., 2]], axis=-1)
    return estimate._replace(wheels=estimate.wheels._replace(terms=terms))


def axis_news(model: Model, before: Estimate, after: Estimate, rate: Array, known: Array) -> News:
    """`before` and `after` the wheels' reading. The wheels' change of speed is what turned the body."""
    old = before.axes
    turning = times(gyroscopic(model, old.level, before.wheels.level), (old.level + rate) / 2)
    expected = times(model.effect, clip(after.wheels.level - before.wheels.level, -2.0, 2.0)) + turning
    # At rest `expected` is mostly noise, from which the filter would learn that the wheels do nothing.
    size = dot(expected, expected)[..., None]
    clear = expected * size / (size + 0.03**2 + 8 * after.wheels.noise.mean(-1)[..., None])
    regressors = np.concatenate([1 + 0 * rate[..., None], clear[..., None, :] * model.leverage], axis=-1)
    unsure = 0.1 * times(model.effect**2, after.wheels.variance)
    return _news(old, regressors, rate - old.level - expected - known, unsure)


def axis_variances(estimate: Estimate, news: News, tuning: Array) -> Variances:
    lasting = news.lasting
    level = tuning[..., 1:2] * estimate.axes.noise + tuning[..., 2:3] * lasting * news.innovation**2
    load, inertia = (tuning[..., n : n + 1] + tuning[..., n + 1 : n + 2] * lasting for n in (3, 5))
    return Variances(0 * lasting + tuning[..., 0:1], level, np.stack([load, inertia, inertia, inertia], axis=-1))


def learn_axes(estimate: Estimate, news: News, variances: Variances, rate: Array) -> Estimate:
    axes = _correct(estimate.axes, news, variances, rate, AXIS_WIDEST, estimate.novelty)
    axes = axes._replace(terms=clip(axes.terms, AXIS_LOW, AXIS_HIGH))
    return estimate._replace(axes=axes, novelty=clip(0.93 * estimate.novelty, 1e-9, 1.0))
