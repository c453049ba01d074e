"""Read a recording back as a flight. It needs no ROS."""

from collections import defaultdict
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.physics.signals import Nanos
from neurosat_ros.physics.state import State
from neurosat_ros.spec.scenario import Scenario, load_scenario
from neurosat_ros.spec.yaml_file import read_yaml
from neurosat_ros.tables.channels import QUATERNIONS
from neurosat_ros.telemetry.bag_files import read_messages
from neurosat_ros.telemetry.bag_writer import FORMAT_VERSION, METADATA, OPTIONS, SCENARIO
from neurosat_ros.telemetry.flight import RATES, Flight, Handover, numbered, state_table, with_control, with_pointing
from neurosat_ros.telemetry.outages import Outage, outages, with_outages
from neurosat_ros.telemetry.schemas import WATCHDOG, stamp_of


def bag_folder(path: Path) -> Path:
    """Users name the folder, or a file in it."""
    folder = path.parent if path.is_file() else path
    if not (folder / METADATA).is_file():
        raise UserError(f"{path}: not a recording: {'it has no ' + METADATA if path.exists() else 'no such folder'}")
    return folder


def _series(rows: list[tuple[int, Any]], width: int) -> tuple[Nanos, Floats]:
    """In order of time, with the first of any that share one."""
    rows = [row for row in rows if len(row[1]) == width]
    times, first = np.unique(np.array([time for time, _ in rows], np.int64), return_index=True)
    return times, np.array([values for _, values in rows], float).reshape(-1, width)[first]


def _held(series: tuple[Nanos, Floats], times: Nanos) -> Floats:
    """The value in force at each time, and zero before the first."""
    stamps, values = series
    return np.vstack([np.zeros(values.shape[1]), values])[np.searchsorted(stamps, times, "right")]


def _if_any(rows: list[tuple[int, Any]], times: Nanos) -> Floats | None:
    """As `_held`, but NaN before the first; None if the rows never hold a number."""
    if not any(len(values) and np.isfinite(values[0]) for _, values in rows):
        return None
    series = _series(rows, max(len(values) for _, values in rows))
    return np.where(times[:, None] < series[0][0], np.nan, _held(series, times))


def _handovers(statuses: list[tuple[int, dict[str, str]]], away: list[Outage], times: Nanos) -> list[Handover]:
    reports = [
        Handover(max(time - times[0], 0) / 1e9, values["in_command"], values["reason"])
        for time, values in sorted(statuses, key=lambda status: status[0])
        if "in_command" in values
    ]
    spells = groupby(with_outages(reports, away, times), lambda report: (report.commander, report.reason))
    return [next(alike) for _, alike in spells]


def _collect(folder: Path, commands: str) -> dict[str, list[tuple[int, Any]]]:
    topics = ("true_state", "sample", "rate_setpoint", commands, "unloading", "diagnostics")
    rows: dict[str, list[tuple[int, Any]]] = defaultdict(list)
    for topic, _, m in read_messages(folder, lambda connection: connection.topic.rpartition("/")[2] in topics):
        name = topic.rpartition("/")[2]
        if name == "true_state":
            deflections = getattr(m, "deflections", [])  # recordings up to 0.2.0 lack them
            parts = m.quaternion, m.rate, m.position, m.velocity, m.wheel_speeds, deflections
            rows[name].append((stamp_of(m), np.concatenate(parts)))
        elif name == "sample":
            guided = getattr(m, "guided", False)  # the first recordings lack it
            setpoint = m.target_rate if guided else m.setpoint
            rows[name].append((stamp_of(m), np.concatenate([setpoint, m.rate, m.wheel_speeds])))
            for key in ("attitude", "target", "coils", "thrusters") if guided else ():
                rows[key].append((stamp_of(m), getattr(m, key)))
        elif name == "unloading":
            for key in ("coils", "thrusters"):
                rows[f"sent {key}"].append((stamp_of(m), getattr(m, key)))
        elif name == "rate_setpoint" and np.isfinite([m.x, m.y, m.z]).all():
            rows[name].append((stamp_of(m), (m.x, m.y, m.z)))
        elif name == commands:
            rows["zeroed" if m.header.frame_id == WATCHDOG else "wheel_torque"].append((stamp_of(m), m.torque))
        elif name == "diagnostics":
            rows[name] += [(stamp_of(m), {pair.key: pair.value for pair in status.values}) for status in m.status]
    return rows


def read_configuration(folder: Path) -> tuple[Scenario, dict[str, Any]]:
    if not (folder / OPTIONS).is_file():
        raise UserError(f"{folder}: not recorded by this package: it has no {OPTIONS}")
    options = read_yaml(folder / OPTIONS)
    if options.get("format_version") != FORMAT_VERSION:
        raise UserError(f"{folder}: has format version {options.get('format_version')}, not {FORMAT_VERSION}")
    return load_scenario(folder / SCENARIO), options


def read_flight(path: Path) -> Flight:
    """A simulated body is given as it truly moved, and a real one as it was measured."""
    folder = bag_folder(path)
    scenario, options = read_configuration(folder)
    rows = _collect(folder, "shadow_torque" if options.get("shadow") else "wheel_torque")
    wheels = len(scenario.truth.wheels)
    sampled, samples = _series(rows["sample"], 6 + wheels)
    times, states = _series(rows["true_state"], 13 + wheels + len(scenario.truth.modes))
    if options["plant"] == "hardware":
        times = sampled
    if not len(times):
        raise UserError(f"{folder}: holds no samples; the run ended before it began")
    seconds = (times - times[0]) / 1e9
    if options["plant"] == "hardware":
        names = ["time", *RATES, *numbered("wheel", wheels)]
        table = pl.DataFrame(np.column_stack([seconds, samples[:, 3:]]), schema=names, orient="row")
        if (attitudes := _if_any(rows["attitude"], times)) is not None:
            table = table.with_columns(pl.DataFrame(attitudes, schema=QUATERNIONS, orient="row"))
            table = table.select("time", *QUATERNIONS, *names[1:])
    else:
        attitude, rate, position, velocity, speeds, bent = np.split(states, np.cumsum([4, 3, 3, 3, wheels]), axis=1)
        table = state_table(scenario, seconds, State(attitude, rate, speeds, position, velocity, bent))
    if len(sampled):
        setpoints = _held((sampled, samples[:, :3]), times)
    else:
        setpoints = _held(_series(rows["rate_setpoint"], 3), times)
    commanded, zeroed = (_series(rows[key], wheels)[0] for key in ("wheel_torque", "zeroed"))
    away = outages(scenario, commanded, zeroed, simulated=times if options["plant"] == "sim" else None)
    zeros = rows["zeroed"] + [(outage.start, np.zeros(wheels)) for outage in away]
    torques = _held(_series(rows["wheel_torque"] + zeros, wheels), times)
    # Up to 0.2.0 the coils and thrusters were sent what `sample` holds.
    targets, coils, thrusters = (
        _if_any(rows[f"sent {key}"] or rows[key], times) for key in ("target", "coils", "thrusters")
    )
    estimates = _if_any(rows["attitude"], times) if options["plant"] != "hardware" else None
    table = with_pointing(
        with_control(table, setpoints, torques), scenario.satellite, targets, coils, thrusters, estimates
    )
    return Flight(scenario, table, _handovers(rows["diagnostics"], away, times))
