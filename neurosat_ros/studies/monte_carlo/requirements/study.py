"""A verification, the pieces that it is flown in, and what is kept of each."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
import polars as pl
import safetensors.numpy
from pydantic import Field

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.spec.base import Block, Count
from neurosat_ros.spec.options import Mode
from neurosat_ros.spec.requirements import Requirement
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.studies.monte_carlo.requirements.dispersion import draw_episode
from neurosat_ros.studies.monte_carlo.requirements.flights import Crew, Traces
from neurosat_ros.studies.monte_carlo.requirements.indices import length, sizes
from neurosat_ros.studies.monte_carlo.requirements.quantiles import exceedances

SAMPLES_AT_ONCE = 400_000  # of a piece's episodes together
MOST_SAMPLES = 5_000_000  # of one episode, which is held whole
EPISODES_AT_ONCE = 256
CURVE_POINTS = 400
CURVE_EPISODES = 1000  # the percentiles over time are of the first so many, and the worst case is of all


def column(need: Requirement) -> str:
    return f"requirement: {need.name}"


class Piece(NamedTuple):
    first: int
    size: int


class Verification(Block):
    """All that decides the episodes."""

    SUFFIX: ClassVar[str] = ".safetensors"  # of a piece

    scenario: Scenario
    episodes: Annotated[Count, Field(ge=1)]
    seed: Count
    mode: Mode
    controllers: dict[str, str]  # label to a digest of its model

    @property
    def samples(self) -> int:
        return int((self.scenario.duration or 0) / self.scenario.period + 1e-9) + 1

    def check(self) -> None:
        if not isinstance(self.scenario.setpoints, tuple):
            raise UserError("the scenario needs a list of setpoints, as there is no control to judge without")
        if self.samples > MOST_SAMPLES:
            raise UserError(f"an episode has more than the limit of {MOST_SAMPLES:,} periods; shorten the scenario")
        for need in self.scenario.requirements:
            if need.error == "attitude" and not self.scenario.points:
                raise UserError(f"requirement '{need.name}' is of the attitude, and no setpoint asks for one")
            if not self.stretches(need):
                last = "the setpoints that point" if need.error == "attitude" else "the scenario"
                raise UserError(f"requirement '{need.name}' begins at {need.after:g} s, too near the end of {last}")
            if need.window and need.window < 1.5 * self.scenario.period:
                raise UserError(f"requirement '{need.name}' has a window of less than two control periods")

    def stretches(self, need: Requirement) -> list[Requirement]:
        """The requirement for each stretch of time in which it applies. Under a rate setpoint no attitude is asked."""
        entries, end = self.scenario.schedule, (self.scenario.duration or 0) + self.scenario.period / 2
        edges = [0.0]
        if need.error == "attitude":
            edges = [next(run).time for _, run in groupby(entries, lambda entry: bool(entry.attitude or entry.point))]
            edges = edges[not (entries[0].attitude or entries[0].point) :]
        spans = zip(edges[::2], [*edges[1::2], end], strict=False)
        return [part for start, until in spans if (part := need.within(start, min(until, end)))]

    def pieces(self) -> Iterator[Piece]:
        size = min(EPISODES_AT_ONCE, max(1, SAMPLES_AT_ONCE // self.samples))
        size -= size % 8 if size > 8 else 0  # whole vectors of the processor
        for first in range(0, self.episodes, size):
            yield Piece(first, min(size, self.episodes - first))

    def episode(self, number: int) -> Scenario:
        return draw_episode(self.scenario, self.seed, number)[0]

    @property
    def curve_starts(self) -> Floats:
        """The first sample of each stretch that a curve shows as one point."""
        return np.unique(np.linspace(0, self.samples, CURVE_POINTS, endpoint=False).astype(int))


def power(craft: Satellite, torque: Floats, speeds: Floats) -> Floats | None:
    """W, of all wheels: the idle power, the work done on the rotors, and a loss in the torque's square that brings
    the sum to `peak_power` at full torque and speed. Braking returns nothing."""
    if not any(wheel.peak_power or wheel.idle_power for wheel in craft.wheels):
        return None
    total = np.zeros(torque.shape[1:])
    for wheel, own, speed in zip(craft.wheels, torque, speeds, strict=True):
        loss = max((wheel.peak_power or 0) - wheel.idle_power - wheel.max_torque * wheel.max_speed, 0)
        total += wheel.idle_power + np.maximum(own * speed, 0) + loss * (own / wheel.max_torque) ** 2
    return total


def _signals(craft: Satellite, traces: Traces) -> dict[str, Floats]:
    """Each is (episodes, samples)."""
    signals = {
        "attitude_error": None if traces.attitude_error is None else length(traces.attitude_error),
        "rate_error": length(traces.rate_error),
        "momentum": (np.abs(traces.speeds) / craft.per_wheel("max_speed")[:, None, None]).max(axis=0),
        "torque": (np.abs(traces.torque) / craft.per_wheel("max_torque")[:, None, None]).max(axis=0),
        "power": power(craft, traces.torque, traces.speeds),
    }
    return {key: np.nan_to_num(x, nan=np.inf, posinf=np.inf) for key, x in signals.items() if x is not None}


def _errors(need: Requirement, traces: Traces) -> Floats:
    if need.error == "wheel_speed":
        return np.abs(traces.speeds).max(axis=0, keepdims=True)
    errors = traces.rate_error if need.error == "rate" else traces.attitude_error
    assert errors is not None
    return errors


def measure(study: Verification, traces: Traces) -> tuple[dict[str, Floats], Floats, dict[str, Floats]]:
    """Each episode's figures, each requirement's exceedances, and the signals' curves."""
    plan, figures, sums = study.scenario, {}, []
    changes = plan.setpoint_changes
    for need in plan.requirements:
        errors = _errors(need, traces)
        found = np.hstack([sizes(part, errors, plan.period, changes) for part in study.stretches(need)])
        own = np.quantile(found, 1 if need.over == "ensemble" else need.probability, axis=1, method="inverted_cdf")
        sums.append(exceedances((found if need.over == "mixed" else own[:, None]) / need.limit))
        figures[column(need)] = own
    signals = _signals(plan.satellite, traces)
    for key, values in signals.items():
        figures |= {f"rms_{key}": np.sqrt(np.mean(values**2, axis=1)), f"peak_{key}": values.max(axis=1)}
    figures |= {"mean_power": signals["power"].mean(axis=1)} if "power" in signals else {}
    figures["saturation"] = (signals["torque"] > 0.999).mean(axis=1)
    figures["fallback_time"] = traces.fallback.sum(axis=1) * plan.period
    curves = {
        key: np.maximum.reduceat(values, study.curve_starts.astype(int), axis=1) for key, values in signals.items()
    }
    return figures, np.array(sums), curves


@dataclass(frozen=True)
class Flyer:
    """Flies pieces. It holds the models themselves, so a worker on another machine needs no file."""

    study: Verification
    crews: dict[str, Crew]

    def packed(self, piece: Piece) -> bytes:
        """Arrays named `table`, `sums.N` and `curve.N.SIGNAL`, for the controller numbered N."""
        numbers, arrays, tables = range(piece.first, piece.first + piece.size), {}, []
        plans, drawn = zip(*(draw_episode(self.study.scenario, self.study.seed, n) for n in numbers), strict=True)
        for n, (label, crew) in enumerate(self.crews.items()):
            figures, arrays[f"sums.{n}"], curves = measure(self.study, crew.fly(plans, self.study.samples))
            for key, curve in curves.items():
                kept = curve if piece.first < CURVE_EPISODES else curve.max(axis=0, keepdims=True)
                arrays[f"curve.{n}.{key}"] = kept.astype(np.float32)
            tables.append(
                pl.DataFrame({"controller": label, "episode": np.array(numbers)} | figures).hstack(pl.DataFrame(drawn))
            )
        pl.concat(tables).write_parquet(table := io.BytesIO())
        arrays["table"] = np.frombuffer(table.getvalue(), np.uint8)
        return safetensors.numpy.save({key: np.ascontiguousarray(array) for key, array in arrays.items()})
