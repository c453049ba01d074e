"""A few lines on how a flight went."""

import math
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from neurosat_ros.errors import UserError
from neurosat_ros.files import spare_name
from neurosat_ros.spec.shown import USUAL, Shown
from neurosat_ros.telemetry.flight import Flight
from neurosat_ros.telemetry.surroundings import TRACKER_BLIND

MOST_EVENTS = 6


def _pointing(flight: Flight, shown: Shown) -> list[str]:
    error, unit = flight.typical.pointing_error * shown.angle.size, shown.angle.name
    if not len(error := error[np.isfinite(error)]):
        return []
    lines = [f"Pointing error: median {np.median(error):.3g} {unit}, at the end {error[-1]:.3g} {unit}."]
    known = flight.typical.knowledge_error * shown.angle.size
    if len(known := known[np.isfinite(known)]) and flight.scenario.satellite.has_attitude_sensor:
        lines.append(
            f"Knowledge error: median {np.median(known):.3g} {unit}, 95% within {np.quantile(known, 0.95):.3g} {unit}."
        )
    elif len(known):
        lines.append("The satellite file lists no star tracker or sun sensors, so a perfect tracker was simulated.")
    return lines


def _sky(flight: Flight, shown: Shown) -> list[str]:
    lines = []
    if TRACKER_BLIND in flight.table.columns:
        lines.append(
            f"The star tracker was blind {flight.typical.table[TRACKER_BLIND].to_numpy().mean():.0%} of the time."
        )
    for name, clearance in flight.clearances.items():
        nearest = int(np.nanargmin(clearance))
        angle = f"{abs(clearance[nearest]) * shown.angle.size:.3g} {shown.angle.name}"
        verdict = f"ENTERED, by {angle}" if clearance[nearest] < 0 else f"kept, with {angle} to spare"
        lines.append(f"Keep-out cone '{name}': {verdict} at {flight.time[nearest]:g} s.")
    return lines


def _in_command(flight: Flight) -> list[str]:
    totals: dict[str, float] = defaultdict(float)
    for start, end, commander in flight.spells():
        totals[flight.called(commander)] += end - start
    totals.setdefault("pid", 0.0)
    parts = (f"{name} {round(seconds, 2):g} s" for name, seconds in totals.items() if seconds or name == "pid")
    return [f"Time in command: {', '.join(parts)}."] if flight.handovers else []


def summarise(flight: Flight, shown: Shown = USUAL) -> list[str]:
    end, (unit, size) = flight.time[-1], shown.rate
    free = flight.scenario.truth.free_axes
    error = np.linalg.norm((flight.typical.setpoint - flight.typical.rate) @ free, axis=1) * size
    across = np.abs(flight.setpoint - flight.setpoint @ free @ free.T) > 1e-9
    load = np.abs(flight.wheel_speeds) / flight.scenario.satellite.per_wheel("max_speed")
    events = [(each.time, f"in command: {flight.called(each.commander)} ({each.reason})") for each in flight.handovers]
    events += [
        (fault.time, f"fault: {fault.kind}" + f", wheel {fault.wheel}" * (fault.wheel is not None))
        for fault in flight.scenario.real_faults
        if fault.time <= end
    ]
    lines = [
        f"Flew {end:g} s. Rate error: median {np.nanmedian(error):.2g} {unit}, "
        f"rms {np.nanmean(error**2) ** 0.5:.2g} {unit}."
        f" Fastest wheel: {np.nanmax(load):.0%} of its limit.",
        *_pointing(flight, shown),
        *_sky(flight, shown),
        *["The table turns about one axis, so only the setpoint's part along it counts."] * bool(across.any()),
        *filter(None, [flight.scenario.stale_orbit]),
        *_in_command(flight),
    ]
    told = [f"  {time:7.2f} s  {text}" for time, text in sorted(events)]
    if len(told) > MOST_EVENTS + 1:  # the last may say why it stopped
        told[MOST_EVENTS - 1 : -1] = [f"  and {len(told) - MOST_EVENTS} more events, then"]
    return lines + told


def plot_recording(
    path: Path, out: Path | None = None, shown: Shown = USUAL, span: tuple[float, float] = (0, math.inf)
) -> tuple[Flight, Path]:
    from neurosat_ros.telemetry.plots import draw_flight, save
    from neurosat_ros.telemetry.recording import bag_folder, read_configuration, read_flight

    folder = bag_folder(path)
    flight, (_, options) = read_flight(folder), read_configuration(folder)
    table = flight.table.filter(flight.table["time"].is_between(*span))
    if table.is_empty():
        raise UserError(f"{path}: lasts {flight.time[-1]:g} s; --from and --to count from its first sample")
    flight, craft = replace(flight, table=table, controller=options["controller"]), flight.scenario.satellite
    named = craft.name or f"{craft.mass:g} kg, {len(craft.wheels)} wheels"
    title = f"{named}, {1 / flight.scenario.period:.3g} Hz: {flight.called(options['mode'])}"
    title += ", in shadow" * bool(options.get("shadow"))
    out = out or spare_name(folder / "plot.png", "picture")
    save(draw_flight(flight, title, shown), out)
    return flight, out


def close_recording(folder: Path) -> list[str]:
    """Draw a finished run, and say how it went and where it is."""
    from neurosat_ros.telemetry.recording import read_configuration

    flight, picture = plot_recording(folder)
    shadow = ["In shadow: nothing was commanded, and the torques are those that would have been."]
    return [
        *shadow * bool(read_configuration(folder)[1].get("shadow")),
        *summarise(flight),
        f"Recording: {folder}",
        f"Plot:      {picture}",
    ]
