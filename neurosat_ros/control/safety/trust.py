"""Decide whether the network may command. Errors are in reaches, and commands are normalised torques.

It is judged by what it asks for, not by the error alone, which a slew or a failed wheel makes large.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, clip, dot, largest, times
from neurosat_ros.control.contract import Proposal
from neurosat_ros.control.model import Model
from neurosat_ros.control.rate_loop import Installation
from neurosat_ros.control.safety.status import Cause

LARGE_ERROR = 2.0  # periods of full torque
FEEBLE = 0.12  # of the best push towards the setpoint
ABLE = 0.25  # of the push of sound and empty wheels; with less to offer, no command is feeble
FULL = 0.9  # of its speed limit: a wheel beyond it has nothing to offer
STRIKES = 3.0  # periods of a feeble push against a large error that is not closing
STRIKE_MEMORY = 0.85  # a period without one
STRAYING = 5.0  # periods of full torque: growth of the error about one axis that the PID would have prevented
STRAYING_MEMORY = 0.97  # a period
STRAYING_SLACK = 0.1  # of full torque, by which the PID may push harder
CLEAN_SPELL = 20  # periods, doubled by each takeover that comes soon after the last
SOON = 10  # clean spells
LONGEST_SPELL = 20_000  # periods
AGREEMENT = 0.3  # of full torque, between network and PID, through the clean spell of one that was losing
DISCORD_FILTER = 0.2  # a period


class Trust(NamedTuple):
    trusted: Array  # (1,) a flag, as of the next sample
    was_losing: Array  # (1,) a flag
    error: Array  # (3,) the last
    strayed: Array  # (3,)
    strikes: Array  # (1,)
    discord: Array  # (1,) between network and PID, filtered
    clean: Array  # (1,) periods since the last fault
    spell: Array  # (1,) periods that it must be clean for
    cause: Array  # (1,) the `Cause` for which it last lost command


def start_trust(batch: int) -> Trust:
    zero = np.zeros((batch, 1))
    return Trust(
        trusted=zero == 0,
        was_losing=zero > 0,
        error=np.zeros((batch, 3)),
        strayed=np.zeros((batch, 3)),
        strikes=zero,
        discord=zero,
        clean=zero,
        spell=zero + CLEAN_SPELL / 2,
        cause=zero,
    )


class Situation(NamedTuple):
    error: Array  # (3,)
    speeds: Array  # (wheels,) ticks
    working: Array  # (wheels,)
    noise: Array  # (1,) reaches
    time_scale: Array  # (1,) see `Rules`


def _all(flags: Array) -> Array:
    return flags.all(axis=-1, keepdims=True)


def _faults(model: Model, last: Trust, now: Situation, network: Array, pid: Array) -> tuple[Array, Array]:
    """Whether this answer is feeble, and by how much it lets the error about each axis stray."""
    error = now.error
    large = LARGE_ERROR + (now.time_scale - 1) + 4 * now.noise
    # On a slender body the nearest way in reaches and the nearest in rad/s differ, and either will do.
    ways = np.stack([error, error * model.stretch**2], axis=-2)
    pushes = (ways @ model.effect) * now.working[..., None, :]
    usable = now.speeds[..., None, :] * np.sign(pushes) < (FULL * model.top - 1 - model.latency)[..., None, :]
    # Once a wheel is full, the one that could still help may have died unnoticed, so it is not counted on.
    offers = np.abs(pushes) * usable
    best = offers.sum(axis=-1) - offers.max(axis=-1) * ~usable.all(axis=-1)
    able = _all(best > ABLE * np.abs(ways @ model.effect).sum(axis=-1))
    astray = able & (largest(np.abs(times(model.inverse, error))) > large)
    stalled = _all(dot(ways, (last.error - error)[..., None, :]) <= FEEBLE / 2 * best)
    feeble = astray & stalled & _all(times(pushes, network) < FEEBLE * best)
    held_back = np.sign(error) * times(model.effect, (pid - network) * now.working) - STRAYING_SLACK
    return feeble, (astray & (np.abs(error) > large / 2)) * np.minimum(held_back, np.abs(error) - np.abs(last.error))


class Verdict(NamedTuple):
    """On the network's answer to one sample."""

    command: Array  # (wheels,) the answer; the PID's command in place of one that is late or invalid
    trusted: Array  # (1,) a flag: it may command this sample
    displaced: Array  # (1,) a flag: it has just been found to be losing the setpoint


def judge(
    units: Installation, last: Trust, now: Situation, proposal: Proposal | None, pid: Array
) -> tuple[Trust, Verdict]:
    if proposal is None:
        return last, Verdict(pid, trusted=last.trusted & False, displaced=last.trusted & False)
    failed = proposal.late | ~_all(np.isfinite(proposal.torque))
    network = np.where(failed, pid, clip(proposal.torque / units.torque, -1, 1))

    # Is it losing the setpoint?
    feeble, straying = _faults(units.model, last, now, network, pid)
    strayed = np.maximum(STRAYING_MEMORY * last.strayed + straying, 0)
    strikes = np.where(feeble, last.strikes + 1, STRIKE_MEMORY * last.strikes)
    delay = now.time_scale - 1  # a law that runs on every few samples answers a step that much later
    losing = (strikes > STRIKES + delay - 0.5) | (largest(strayed) > STRAYING + delay)
    unclean = failed | losing
    trusted = last.trusted & ~unclean
    cause = np.where(losing, Cause.LOSING, last.cause)
    cause = np.where(failed, np.where(proposal.late, Cause.LATE, Cause.INVALID), cause)

    # May it come back? One that was only late need not agree, or it could never return where the PID flies badly.
    spell = np.where(last.trusted & (last.clean > SOON * last.spell), CLEAN_SPELL / 2, last.spell)
    spell = np.minimum(spell * (1 + (last.trusted & unclean)), LONGEST_SPELL)
    was_losing = ~trusted & (last.was_losing | losing)
    apart = largest(np.abs(times(units.model.effect, network - pid)))
    discord = was_losing * (last.discord + DISCORD_FILTER / now.time_scale * (apart - last.discord))
    spoilt = unclean | (~trusted & (feeble | (discord > AGREEMENT)))
    clean = np.where(spoilt, 0, last.clean + 1 / now.time_scale)
    restored = trusted | (clean >= spell)

    trust = Trust(restored, was_losing & ~restored, now.error, strayed, strikes, discord, clean, spell, cause)
    return trust, Verdict(network, trusted, displaced=losing & last.trusted)
