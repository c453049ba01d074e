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
from neurosat_ros.control.safety.gyro_check import BLUR
from neurosat_ros.spec.satellite import Satellite

# These count periods of quick and quiet hardware; see `Scales.pace`.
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
BACKWARDS = 4.0  # ticks by which a wheel speeds up against its command


class RunawayRule(NamedTuple):
    effect: Array  # (3, wheels)
    weights: Array  # (3,) make a rate's length the root of its energy, in which an error of inertia is symmetric
    parts: Array  # (4, 3, 3) take out of a rate its part about each body axis, and all of it
    wrong_way: Array  # (3,)
    blur: Array  # (1,)
    pace: Array  # (1,)
    flush: Array  # (1,) periods until a command has acted
    trial_torque: Array  # (1,)

    @classmethod
    def of(cls, satellite: Satellite, scales: Scales, from_axes: Array, flush: int) -> "RunawayRule":
        weights = np.sqrt(np.diag(from_axes.T @ np.array(satellite.inertia) @ from_axes))
        parts = [scales.to_axes @ part @ from_axes for part in (*map(np.diag, np.eye(3)), np.eye(3))]
        limit = satellite.rate_limit / np.maximum(np.linalg.norm(from_axes, axis=0), 1e-30)
        blur, pace = BLUR * np.hypot(scales.gyro_noise, scales.speed_noise), scales.pace
        wrong_way = np.minimum(WRONG_WAY * pace, WRONG_WAY_OF_LIMIT * limit)
        return cls(
            scales.model.effect,
            weights / weights.max(),
            np.array(parts),
            wrong_way,
            *np.array([[blur], [pace], [flush], [np.clip(limit.min() / (TRIAL * pace), *TRIAL_TORQUE)]]),
        )


class Watch(NamedTuple):
    seen: Array  # (3,) these three are sums that fade
    moved: Array  # (wheels,)
    vague: Array  # (3,)
    load: Array  # (3,) a period
    timer: Array  # (1,) periods since the pause began; 0 if no test is under way, and below 0 in the respite
    suspect: Array  # (1,) the wheel that is tried alone; -1 if all are
    trials: Array  # (1,) that have failed in a row
    backwards: Array  # (wheels,)


class Finding(NamedTuple):
    runaway: Array  # (1,) a flag
    culprit: Array  # (1,) a wheel's number; or, after those, x, y, z and all of them
    ceiling: Array  # (wheels,) of full torque: the most that a wheel may be given


def start_watch(batch: int, wheels: int) -> Watch:
    one, axes, each = (np.zeros((batch, width)) for width in (1, 3, wheels))
    return Watch(axes, each, axes, axes, one, one, one, each)


def _blame(rule: RunawayRule, seen: Array, moved: Array) -> tuple[Array, Array]:
    """The reversal that best explains what was seen, and the share that it leaves unexplained."""
    expected = times(rule.effect, moved)
    parts = [(rule.effect * moved[..., None, :]).swapaxes(-1, -2), times(rule.parts, expected[..., None, :])]
    unexplained = (seen - expected) * rule.weights
    left = norm(unexplained[..., None, :] + 2 * np.concatenate(parts, axis=-2) * rule.weights[..., None, :])[..., 0]
    # Where a wheel and an axis explain it alike, as in three wheels along the axes, the wheel is the likelier.
    culprit = np.argmin(left + 0.05 * norm(unexplained) * (np.arange(left.shape[-1]) >= moved.shape[-1]), axis=-1)
    return culprit[..., None], -largest(-left) / (norm(unexplained) + 1e-9)


def watch(
    rule: RunawayRule,
    last: Watch,
    change: Array,
    vague: Array,
    error: Array,
    delivered: Array,
    braking: Array,
    too_fast: Array,
) -> tuple[Watch, Finding]:
    """`change` is the rate's since the last sample, less what is known to come by itself, within `vague`.

    `braking` is the sign of each wheel's command where that has steadily opposed its speed, and otherwise zero. A
    body that is `too_fast` gets no second test.
    """
    pause, listening = rule.flush + LISTENING * rule.pace, LISTENING * rule.pace
    pausing, trying = (last.timer > 0) & (last.timer <= pause), last.timer > pause
    keep = 1 - 1 / (MEMORY * rule.pace)
    sums = keep * last.seen + change - last.load, keep * last.moved + delivered, keep * last.vague + vague
    seen, moved, vague = (np.where(pausing, 0, each) for each in sums)
    heard = (last.timer > rule.flush) * (change - times(rule.effect, delivered)) / listening
    load = np.where(pausing, last.load + heard, last.load * (1 - 1 / (LOAD_MEMORY * rule.pace)))

    expected, middle, radius = times(rule.effect, moved), np.mean(RESPONSE), np.ptp(RESPONSE) / 2
    # The trial's load is a mean of few noisy samples, and its error adds up.
    least = (
        np.where(trying, CONFIRMING * rule.wrong_way + MEMORY / LISTENING * rule.blur, rule.wrong_way + rule.blur)
        + vague
    )
    pushed, (culprit, misfit) = np.sign(error) * expected, _blame(rule, seen, moved)
    effort, wheels = norm(expected * rule.weights) + 1e-9, np.arange(moved.shape[-1])
    unsound = norm((seen - middle * expected) * rule.weights) > radius * effort + norm(vague * rule.weights)
    against = unsound & any_of((pushed > least) & (np.sign(error) * seen < -least))
    named = (culprit < len(wheels)) & (misfit < FITS_CLOSELY)
    alive = any_of(np.abs(seen) > ALIVE * rule.wrong_way + rule.blur)
    cancelled = (
        unsound & named & alive & (last.timer == 0) & any_of((pushed > CANCELLED * least) & (np.abs(error) > least))
    )
    answer = dot(seen * rule.weights, expected * rule.weights)[..., None] / effort  # along the push
    clear = norm(least * expected * rule.weights) / norm(expected + 1e-9)
    alone = trying & (last.suspect >= 0)
    wrong = against | cancelled | (alone & (answer < -np.maximum(clear, RESPONSE[0] * effort)))
    acquitted = trying & ((last.timer >= pause + TRIAL * rule.pace) | (~unsound & (answer > CANCELLED * clear)))

    backwards = np.where(braking != 0, keep * last.backwards - braking * delivered, 0)
    unruly = backwards > BACKWARDS + rule.blur
    culprit = np.where(
        any_of(unruly), np.argmax(1.0 * unruly, axis=-1)[..., None], np.where(alone, last.suspect, culprit)
    )

    timer = np.where(wrong, 1, np.where(acquitted, -RESPITE * rule.pace, last.timer + (last.timer != 0)))
    suspect, trials = (
        np.where(wrong, np.where(named, culprit, -1), last.suspect),
        (timer > 0) * (last.trials + (wrong & trying)),
    )
    runaway = any_of(unruly) | (wrong & trying & ((misfit < FITS) | (trials >= MOST_TRIALS)))
    runaway = runaway | (against & too_fast & (last.timer != 0))
    ceiling = np.where(timer > pause, rule.trial_torque * ((suspect < 0) | (suspect == wheels)), timer <= 0)
    following = Watch(seen, moved, vague, load * ~wrong, timer, suspect, trials, backwards)
    return following, Finding(runaway, culprit, ceiling)
