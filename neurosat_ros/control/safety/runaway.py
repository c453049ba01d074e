"""Notice a wheel or a gyro axis that is wired backwards, before the body runs away, and say which.

The sign is an error that grows while the wheels' own speeds say that they push against it, by more than any error of
inertia explains. With a spare, one reversed wheel may only cancel the others, and the sign is an error that stays.

An outside torque that overpowers the wheels looks the same, so there is a test. The wheels pause, and whatever still
turns the body is taken for that torque. Then they push gently: the suspect alone, if there is one. If the body again
goes the wrong way, with that torque allowed for, it is a runaway. Rates are in reaches, and speeds in ticks.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, any_of, dot, largest, norm, times
from neurosat_ros.control.model import Scales
from neurosat_ros.control.safety.gyro_check import NOISE_BAND
from neurosat_ros.spec.satellite import Satellite

# These count periods of quick and quiet hardware; see `Rules.time_scale`.
MEMORY = 12.0  # of the sums
LISTENING = 5  # of the pause, once the last command has acted
TRIAL = 25  # at the most
RESPITE = 60  # after it, in which an error that only stays raises no suspicion
LOAD_MEMORY = 200.0  # of the outside torque

WRONG_WAY = 1.2  # reaches that raise the suspicion, or
WRONG_WAY_OF_LIMIT = 0.12  # this share of the rate limit, if that is less
CONFIRMING = 0.5  # of that, in the trial
CANCELLED = 2.0  # times that, which the wheels have given in vain
ALIVE = 0.05  # times that, which the gyro must have shown meanwhile; if not, it may be frozen
TRIAL_TORQUE = (0.15, 0.4)  # of full torque; between these, what would reach the rate limit in a trial
RESPONSE = (0.3, 2.7)  # the least and most that a sound body turns, over what its file's inertia says
FITS_CLOSELY = 0.35  # of what is unexplained, which is left if the suspect is taken to be reversed
FITS = 0.6  # likewise: a failed trial is a runaway if some reversal leaves no more than this, or if
MOST_TRIALS = 3  # so many trials in a row have failed
SWING = (1.0, 3.0)  # times its amplitude may be in a sum; and in the trial, whose load was heard through it
WHEEL_FIRST = 0.05  # of what is unexplained: by so much must an axis of the gyro fit better than a wheel, to be blamed
BACKWARDS = 4.0  # ticks by which a wheel speeds up against its command


class RunawayRule(NamedTuple):
    effect: Array  # (3, wheels)
    weights: Array  # (3,) make a rate's length the root of its energy, in which an error of inertia is symmetric
    parts: Array  # (4, 3, 3) take out of a rate its part about each body axis, and all of it
    wrong_way: Array  # (3,)
    noise_band: Array  # (1,)
    time_scale: Array  # (1,)
    horizon: Array  # (1,) periods until a command has acted
    trial_torque: Array  # (1,)

    @classmethod
    def of(cls, satellite: Satellite, scales: Scales, from_axes: Array, horizon: int) -> "RunawayRule":
        weights = np.sqrt(np.diag(from_axes.T @ np.array(satellite.inertia) @ from_axes))
        parts = [scales.to_axes @ part @ from_axes for part in (*map(np.diag, np.eye(3)), np.eye(3))]
        limit = satellite.rate_limit / np.maximum(np.linalg.norm(from_axes, axis=0), 1e-30)
        return cls(
            effect=scales.model.effect,
            weights=weights / weights.max(),
            parts=np.array(parts),
            wrong_way=np.minimum(WRONG_WAY * scales.time_scale, WRONG_WAY_OF_LIMIT * limit),
            noise_band=np.array([NOISE_BAND * np.hypot(scales.gyro_noise, scales.speed_noise)]),
            time_scale=np.array([scales.time_scale], float),
            horizon=np.array([horizon], float),
            trial_torque=np.array([np.clip(limit.min() / (TRIAL * scales.time_scale), *TRIAL_TORQUE)]),
        )

    @property
    def pause(self) -> Array:
        """Periods from the suspicion to the trial."""
        return self.horizon + LISTENING * self.time_scale

    @property
    def fading(self) -> Array:
        """What a period keeps of a sum."""
        return 1 - 1 / (MEMORY * self.time_scale)


class Evidence(NamedTuple):
    """Of one period."""

    change: Array  # (3,) of the rate, less what is known to come by itself,
    tolerance: Array  # (3,) within this
    error: Array  # (3,) from the rate to the setpoint
    delivered: Array  # (wheels,) the change of each wheel's speed
    braking: Array  # (wheels,) the sign of each command that has steadily opposed its wheel's speed, and otherwise 0
    swing: Array  # (3,) the amplitude with which the hub swings
    hint: Array  # (1,) the wheel whose reversal fits the motion with its swings, or `NO_CULPRIT`
    too_fast: Array  # (1,) a flag: the body is beyond its rate limit, and so gets no second test


class Sums(NamedTuple):
    """Of the evidence. They fade, and a pause clears them."""

    seen: Array  # (3,)
    delivered: Array  # (wheels,)
    tolerance: Array  # (3,)


class Watch(NamedTuple):
    sums: Sums
    load: Array  # (3,) a period: the outside torque, as the last pause showed it
    timer: Array  # (1,) periods since the pause began; 0 if no test is under way, and below 0 in the respite
    suspect: Array  # (1,) the wheel that is tried alone, or `NO_CULPRIT`
    trials: Array  # (1,) that have failed in a row
    backwards: Array  # (wheels,) see BACKWARDS


class Blame(NamedTuple):
    culprit: Array  # (1,) the reversal that best explains what was seen; see `Finding`
    misfit: Array  # (1,) the share that it leaves unexplained
    named: Array  # (1,) a flag: it is a wheel, and fits closely


class Signs(NamedTuple):
    """Each is a flag."""

    against: Array  # the body goes against the wheels' push
    wrong: Array  # that, or another sign of a reversal
    cleared: Array  # it goes with the push, as a sound body would


class Finding(NamedTuple):
    runaway: Array  # (1,) a flag
    culprit: Array  # (1,) a wheel's number; or, after those, x, y, z and all of them
    ceiling: Array  # (wheels,) of full torque: the most that a wheel may be given


def start_watch(batch: int, wheels: int) -> Watch:
    one, axes, each = (np.zeros((batch, width)) for width in (1, 3, wheels))
    return Watch(Sums(axes, each, axes), load=axes, timer=one, suspect=one, trials=one, backwards=each)


def _add_up(rule: RunawayRule, last: Watch, now: Evidence, pausing: Array) -> Sums:
    return Sums(
        seen=np.where(pausing, 0, rule.fading * last.sums.seen + now.change - last.load),
        delivered=np.where(pausing, 0, rule.fading * last.sums.delivered + now.delivered),
        tolerance=np.where(pausing, 0, rule.fading * last.sums.tolerance + now.tolerance),
    )


def _outside_load(rule: RunawayRule, last: Watch, now: Evidence, pausing: Array) -> Array:
    unexplained = now.change - times(rule.effect, now.delivered)
    heard = (last.timer > rule.horizon) * unexplained / (LISTENING * rule.time_scale)
    return np.where(pausing, last.load + heard, last.load * (1 - 1 / (LOAD_MEMORY * rule.time_scale)))


def _blame(rule: RunawayRule, sums: Sums) -> Blame:
    wheels = sums.delivered.shape[-1]
    expected = times(rule.effect, sums.delivered)
    by_wheel = (rule.effect * sums.delivered[..., None, :]).swapaxes(-1, -2)
    by_axis = times(rule.parts, expected[..., None, :])
    unexplained = (sums.seen - expected) * rule.weights
    reversals = 2 * np.concatenate([by_wheel, by_axis], axis=-2) * rule.weights[..., None, :]
    left = norm(unexplained[..., None, :] + reversals)[..., 0]
    # Where a wheel and an axis explain it alike, as in three wheels along the axes, the wheel is the likelier.
    handicap = WHEEL_FIRST * norm(unexplained) * (np.arange(left.shape[-1]) >= wheels)
    culprit = np.argmin(left + handicap, axis=-1)[..., None]
    misfit = -largest(-left) / (norm(unexplained) + 1e-9)
    return Blame(culprit, misfit, named=(culprit < wheels) & (misfit < FITS_CLOSELY))


def _signs(rule: RunawayRule, last: Watch, sums: Sums, error: Array, blame: Blame, trying: Array) -> Signs:
    # The trial's load is a mean of few noisy samples, and its error adds up.
    in_trial = CONFIRMING * rule.wrong_way + MEMORY / LISTENING * rule.noise_band
    threshold = np.where(trying, in_trial, rule.wrong_way + rule.noise_band) + sums.tolerance

    expected = times(rule.effect, sums.delivered)
    effort = norm(expected * rule.weights) + 1e-9
    off_centre = norm((sums.seen - np.mean(RESPONSE) * expected) * rule.weights)
    unsound = off_centre > np.ptp(RESPONSE) / 2 * effort + norm(sums.tolerance * rule.weights)

    pushed = np.sign(error) * expected
    against = unsound & any_of((pushed > threshold) & (np.sign(error) * sums.seen < -threshold))

    alive = any_of(np.abs(sums.seen) > ALIVE * rule.wrong_way + rule.noise_band)
    in_vain = any_of((pushed > CANCELLED * threshold) & (np.abs(error) > threshold))
    cancelled = unsound & blame.named & alive & in_vain & (last.timer == 0)

    response = dot(sums.seen * rule.weights, expected * rule.weights)[..., None] / effort  # along the push
    clear = norm(threshold * expected * rule.weights) / norm(expected + 1e-9)
    reversed_alone = trying & (last.suspect >= 0) & (response < -np.maximum(clear, RESPONSE[0] * effort))
    return Signs(against, against | cancelled | reversed_alone, cleared=~unsound & (response > CANCELLED * clear))


def watch(rule: RunawayRule, last: Watch, now: Evidence) -> tuple[Watch, Finding]:
    pausing = (last.timer > 0) & (last.timer <= rule.pause)
    trying = last.timer > rule.pause
    sums = _add_up(rule, last, now, pausing)
    blame = _blame(rule, sums)
    tolerance = sums.tolerance + np.where(trying, SWING[1], SWING[0]) * now.swing
    signs = _signs(rule, last, sums._replace(tolerance=tolerance), now.error, blame, trying)

    # A wrong sign begins a test, or begins it again.
    acquitted = trying & (signs.cleared | (last.timer >= rule.pause + TRIAL * rule.time_scale))
    timer = np.where(acquitted, -RESPITE * rule.time_scale, last.timer + (last.timer != 0))
    timer = np.where(signs.wrong, 1, timer)
    suspect = np.where(signs.wrong, np.where(blame.named, blame.culprit, now.hint), last.suspect)
    failed = signs.wrong & trying
    trials = (timer > 0) * (last.trials + failed)
    tried = (suspect < 0) | (suspect == np.arange(now.delivered.shape[-1]))
    ceiling = np.where(timer > rule.pause, rule.trial_torque * tried, timer <= 0)

    # A wheel that speeds up against its own command needs no test.
    backwards = np.where(now.braking != 0, rule.fading * last.backwards - now.braking * now.delivered, 0)
    unruly = backwards > BACKWARDS + rule.noise_band

    convicted = failed & ((blame.misfit < FITS) | (trials >= MOST_TRIALS))
    runaway = any_of(unruly) | convicted | (signs.against & now.too_fast & (last.timer != 0))
    culprit: Array = np.where(trying & (last.suspect >= 0), last.suspect, blame.culprit)
    culprit = np.where(any_of(unruly), np.argmax(1.0 * unruly, axis=-1)[..., None], culprit)

    load = _outside_load(rule, last, now, pausing) * ~signs.wrong
    return Watch(sums, load, timer, suspect, trials, backwards), Finding(runaway, culprit, ceiling)
