"""Flights recorded as data to learn from: under random commands, or under a teacher."""

import io
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from neurosat_ros.arrays import Floats, tree_map
from neurosat_ros.control.guidance.reference import differentiate, start_differences
from neurosat_ros.control.model import Derivatives, Reading, Scales
from neurosat_ros.control.models.loading import load_model
from neurosat_ros.control.models.registry import LAWS
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.simulation.simulator import Simulator
from neurosat_ros.spec.campaign import Suite
from neurosat_ros.studies.monte_carlo.campaigns.episodes import Episodes
from neurosat_ros.telemetry.flight import RATES, SETPOINTS, numbered

HOLD = 8  # periods that a random command lasts: long enough for lag and delay to pass
EPISODES_AT_ONCE = 500


def derivatives_of(goals: Floats) -> list[Derivatives]:
    """What guidance makes of each of a stream of setpoints, (sample, ..., 3)."""
    last, found = start_differences(goals[0]), []
    for goal in goals:
        derivatives, last = differentiate(last, goal)
        found.append(derivatives)
    return found


class Dataset(NamedTuple):
    """Arrays of (episode, sample, ...), in SI units and as the sensors read them."""

    setpoint: Floats
    rate: Floats
    wheel_speeds: Floats
    command: Floats  # the teacher's, or the random one
    torque: Floats  # what was applied: the command, and any exploration
    next_rate: Floats
    next_wheel_speeds: Floats

    def readings(self, scales: Scales) -> list[Reading]:
        """Each sample as a law would have read it."""
        applied = np.concatenate([0 * self.torque[:, :1], self.torque[:, :-1]], axis=1) / scales.torque
        parts = (
            self.setpoint @ scales.to_axes.T,
            self.rate @ scales.to_axes.T,
            self.wheel_speeds / scales.tick,
            applied,
        )
        references = enumerate(derivatives_of(parts[0].swapaxes(0, 1)))
        return [Reading.plain(*(part[:, n] for part in parts))._replace(reference=each) for n, each in references]

    def table(self, period: float) -> pl.DataFrame:
        (episodes, samples), count = self.rate.shape[:2], self.torque.shape[2]
        wheels = numbered("wheel", count)
        names = [*SETPOINTS, *RATES, *wheels, *numbered("command", count), *numbered("torque", count)]
        names += [f"next_{name}" for name in (*RATES, *wheels)]
        index = {
            "episode": np.repeat(np.arange(episodes), samples),
            "time": np.tile(np.arange(samples) * period, episodes).round(9),
        }
        values = pl.DataFrame(np.concatenate(self, axis=-1).reshape(episodes * samples, -1), schema=names, orient="row")
        return pl.DataFrame(index).hstack(values)


def to_npz(table: pl.DataFrame) -> bytes:
    data = io.BytesIO()
    columns: dict[str, Any] = {column.name: column.to_numpy() for column in table}
    np.savez(data, **columns)
    return data.getvalue()


def teacher_for(source: Episodes) -> Controller:
    """Feedback linearisation, on every sample, as its pupil will be."""
    model = load_model("feedback-linearization")
    return Controller(LAWS[model.method], model.weights, source.satellite, source.period, decimation=1)


def random_shares(scales: Scales, speeds: Floats, rng: np.random.Generator) -> Floats:
    """Any direction and size, with nothing in the null space, which no change of rate could explain.

    A command that would take a wheel towards its limit is reversed, and shortened if that would too.
    """
    model = scales.model
    shares = rng.normal(size=(len(speeds), 3)) @ model.inverse.T
    shares *= np.sqrt(rng.random((len(speeds), 1))) / np.abs(shares).max(axis=1, keepdims=True)
    load = speeds / scales.tick / model.top
    fast = np.abs(load).max(axis=1, keepdims=True) > 0.2
    shares = np.where(fast & ((shares * load).sum(axis=1, keepdims=True) > 0), -shares, shares)
    room = (0.85 - np.sign(shares) * load) * model.top / (HOLD * np.abs(shares) + 1e-12)
    return np.asarray(shares * np.clip(room.min(axis=1, keepdims=True), 0, 1))


def _fly(
    source: Episodes,
    suite: Suite,
    count: int,
    samples: int,
    rng: np.random.Generator,
    teacher: Controller | None,
    exploration: float,
    hold: int | None,
) -> Dataset:
    simulator, scales = Simulator([source.draw(suite, rng) for _ in range(count)]), source.scales
    rows, torque, jolt = [], None, np.zeros_like(simulator.sample.wheel_speeds)
    command, age = jolt, np.full((count, 1), HOLD)
    if teacher:
        teacher.reset()
    for n in range(samples):
        sample = simulator.sample
        if teacher:
            command = teacher.step(*sample, torque)
        elif not hold or n % hold == 0:
            new = bool(hold) | (rng.random((count, 1)) < 0.3) | (age >= HOLD)
            command = np.where(new, random_shares(scales, sample.wheel_speeds, rng) * scales.torque, command)
            age = age * ~new + 1
        jolt = 0.5 * jolt + exploration * rng.normal(size=jolt.shape)
        torque = np.clip(command + jolt * scales.torque, -scales.torque, scales.torque)
        simulator.step(torque)
        row = Dataset(
            setpoint=sample.setpoint * bool(teacher),
            rate=sample.rate,
            wheel_speeds=sample.wheel_speeds,
            command=command,
            torque=torque,
            next_rate=simulator.sample.rate,
            next_wheel_speeds=simulator.sample.wheel_speeds,
        )
        rows.append(row)
    return tree_map(lambda *parts: np.stack(parts, axis=1), *rows)


def record(
    source: Episodes,
    suite: Suite,
    episodes: int,
    samples: int,
    rng: np.random.Generator,
    teacher: Controller | None = None,
    exploration: float = 0.0,
    hold: int | None = HOLD,
) -> Dataset:
    """`exploration` is noise added to the commands, in shares, so that a teacher also shows how it recovers.

    Without a teacher, each random command lasts `hold` periods, or a random time if that is None.
    """
    counts = [min(EPISODES_AT_ONCE, episodes - first) for first in range(0, episodes, EPISODES_AT_ONCE)]
    parts = [_fly(source, suite, count, samples, rng, teacher, exploration, hold) for count in counts]
    return Dataset(*map(np.concatenate, zip(*parts, strict=True)))
