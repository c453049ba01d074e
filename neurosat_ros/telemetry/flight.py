"""What happened in a run, as a table with its events, and as a CSV file."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.files import output
from neurosat_ros.physics.bright_bodies import clearance
from neurosat_ros.physics.environment import sky_of
from neurosat_ros.physics.quaternions import between, to_body
from neurosat_ros.physics.state import State
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.tables.channels import QUATERNIONS, RATES, SETPOINTS
from neurosat_ros.telemetry.surroundings import surrounding_columns

EXTREMES_IN = 50  # typical rows of a thinned table
MOTION, FIELD = ["x", "y", "z", "vx", "vy", "vz"], ["bx", "by", "bz"]
TARGET = [f"target_{name}" for name in QUATERNIONS]
ESTIMATE = [f"estimate_{name}" for name in QUATERNIONS]


class Handover(NamedTuple):
    time: float  # s
    commander: str  # neural, hybrid, pid or none
    reason: str


@dataclass(frozen=True)
class Flight:
    scenario: Scenario
    table: pl.DataFrame
    handovers: list[Handover] = field(default_factory=list)  # the first says who began
    controller: str = "neural"  # the name or file of what flew in the network's place

    @property
    def typical(self) -> "Flight":
        """Without the rows that `thinned` kept only for their extremes."""
        return replace(self, table=self.table.filter("typical")) if "typical" in self.table.columns else self

    def called(self, commander: str) -> str:
        name = Path(self.controller).name.removesuffix(".safetensors").removesuffix(".onnx").rpartition(":")[2]
        return {"neural": name, "hybrid": f"{name} with pid", "none": "nobody"}.get(commander, commander)

    def spells(self) -> list[tuple[float, float, str]]:
        """From when until when each commander had the wheels."""
        ends = [handover.time for handover in self.handovers[1:]] + [self.time[-1]]
        return [
            (each.time, max(end, each.time), each.commander) for each, end in zip(self.handovers, ends, strict=False)
        ]

    @property
    def time(self) -> Floats:
        """(rows,) s"""
        return self.table["time"].to_numpy()

    @property
    def rate(self) -> Floats:
        """(rows, 3) rad/s"""
        return self.table[RATES].to_numpy()

    @property
    def attitude(self) -> Floats:
        """(rows, 4) x, y, z, w"""
        return self.table[QUATERNIONS].to_numpy()

    @property
    def setpoint(self) -> Floats:
        """(rows, 3) rad/s"""
        return self._of_control(SETPOINTS)

    @property
    def pointing_error(self) -> Floats:
        """(rows,) rad, the angle from the attitude to its target; NaN where only a rate is asked."""
        return self._angle_to(TARGET)

    @property
    def knowledge_error(self) -> Floats:
        """(rows,) rad, the angle from the attitude to its estimate; NaN where there is none."""
        return self._angle_to(ESTIMATE)

    def _angle_to(self, quaternion: list[str]) -> Floats:
        if not {*quaternion, *QUATERNIONS} <= {*self.table.columns}:
            return np.full(len(self.table), np.nan)
        return np.asarray(np.linalg.norm(between(self.attitude, self.table[quaternion].to_numpy()), axis=1))

    @property
    def clearances(self) -> dict[str, Floats]:
        """For each keep-out cone, (rows,) rad: how far its axis is outside it. Inside, it is negative."""
        if not self.scenario.orbit or not {*QUATERNIONS} <= {*self.table.columns}:
            return {}
        cones = self.scenario.truth.keep_out
        around = sky_of(self.scenario).at(self.time) if cones else None
        return {cone.name: clearance(cone, self.attitude, around) for cone in cones}

    @property
    def stored_momentum(self) -> Floats:
        """(rows, 3) N m s, in the wheels."""
        return self.wheel_speeds * self.scenario.truth.per_wheel("inertia") @ self.scenario.truth.axes.T

    @property
    def wheel_speeds(self) -> Floats:
        """(rows, wheels) rad/s"""
        return self.table[numbered("wheel", len(self.scenario.truth.wheels))].to_numpy()

    @property
    def torque(self) -> Floats:
        """(rows, wheels) N m, as commanded"""
        return self._of_control(numbered("torque", len(self.scenario.truth.wheels)))

    def _of_control(self, columns: list[str]) -> Floats:
        if not {*columns} <= {*self.table.columns}:
            raise UserError("an open-loop flight has no setpoints or controller; its torques are `scenario.commands`")
        return self.table[columns].to_numpy()


def numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}_{index}" for index in range(count)]


def state_table(scenario: Scenario, times: Floats, states: State) -> pl.DataFrame:
    names = ["time", "qx", "qy", "qz", "qw", *RATES, *numbered("wheel", len(scenario.truth.wheels))]
    columns = [times[:, None], states.attitude, states.rate, states.wheel_speeds]
    around = sky_of(scenario).at(times) if scenario.orbit else None
    if around:
        names += MOTION + FIELD * scenario.dated
        columns += [around.position, around.velocity] + [to_body(states.attitude, around.field)] * scenario.dated
    elif scenario.truth.thrusters:
        names += MOTION
        columns += [states.position, states.velocity]
    if states.deflections is not None:
        names += numbered("mode", states.deflections.shape[1])
        columns += [states.deflections]
    more_names, more_columns = surrounding_columns(scenario, times, states, around)
    return pl.DataFrame(np.hstack(columns + more_columns), schema=names + more_names, orient="row")


def with_pointing(
    table: pl.DataFrame,
    craft: Satellite,
    targets: Floats | None,
    coils: Floats | None,
    thrusters: Floats | None,
    estimates: Floats | None = None,
) -> pl.DataFrame:
    """Add those that are given. `coils` and `thrusters` are shares of each one's limit."""
    dipoles, forces = [each.max_dipole for each in craft.magnetorquers], [each.max_force for each in craft.thrusters]
    for names, values, scale in (
        (TARGET, targets, 1),
        (numbered("dipole", len(dipoles)), coils, dipoles),
        (numbered("thrust", len(forces)), thrusters, forces),
        (ESTIMATE, estimates, 1),
    ):
        if values is not None:
            table = table.hstack(pl.DataFrame(values * scale, schema=names, orient="row"))
    return table


def with_control(table: pl.DataFrame, setpoints: Floats, torques: Floats) -> pl.DataFrame:
    names = SETPOINTS + numbered("torque", torques.shape[1])
    return table.hstack(pl.DataFrame(np.hstack([setpoints, torques]), schema=names, orient="row"))


def thinned(table: pl.DataFrame, decimation: int) -> pl.DataFrame:
    """Every so manieth row, and those with a column's extremes: enough for a picture and a summary of a long run."""
    if decimation == 1:
        return table
    values, typical = np.nan_to_num(table.to_numpy()), np.arange(len(table)) % decimation == 0
    kept, span = typical.copy(), EXTREMES_IN * decimation
    for first in range(0, len(table), span):
        block = values[first : first + span]
        kept[first + block.argmin(axis=0)] = kept[first + block.argmax(axis=0)] = True
    return table.with_columns(typical=typical).filter(kept)


def write_csv(path: Path, stretches: Iterable[pl.DataFrame]) -> int:
    """Returns the number of rows. Numbers are written in full, so they read back exactly."""
    rows = 0
    with output(path, "flight") as file:
        for table in stretches:
            table.write_csv(file, include_header=rows == 0)
            rows += len(table)
    return rows
