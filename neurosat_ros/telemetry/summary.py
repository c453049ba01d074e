"""A few lines on how a flight went."""

from pathlib import Path

import numpy as np

from neurosat_ros.files import spare_name
from neurosat_ros.telemetry.flight import RATES, SETPOINTS, Flight, numbered
from neurosat_ros.telemetry.plots import draw_flight, save
from neurosat_ros.telemetry.recording import bag_folder, read_configuration, read_flight

MOST_EVENTS = 6


def summarise(flight: Flight) -> list[str]:
    table, craft = flight.table, flight.scenario.satellite
    end = table["time"][-1]
    error = np.linalg.norm(table[SETPOINTS].to_numpy() - table[RATES].to_numpy(), axis=1)
    load = np.abs(table[numbered("wheel", len(craft.wheels))].to_numpy()) / craft.per_wheel("max_speed")
    events = [(handover.time, f"in command: {handover.commander} ({handover.reason})") for handover in flight.handovers]
    events += [
        (fault.time, f"fault: {fault.kind}" + f", wheel {fault.wheel}" * (fault.wheel is not None))
        for fault in flight.scenario.real_faults
        if fault.time <= end
    ]
    lines = [
        f"Flew {end:g} s. Rate error: median {np.nanmedian(error):.2g} rad/s, "
        f"rms {np.nanmean(error**2) ** 0.5:.2g} rad/s."
        f" Fastest wheel: {np.nanmax(load):.0%} of its limit.",
        *(f"  {time:7.2f} s  {text}" for time, text in sorted(events)[:MOST_EVENTS]),
    ]
    return lines + [f"  and {len(events) - MOST_EVENTS} more events"] * (len(events) > MOST_EVENTS)


def plot_recording(path: Path, out: Path | None = None) -> tuple[Flight, Path]:
    folder = bag_folder(path)
    flight, (_, options) = read_flight(folder), read_configuration(folder)
    flown = "pid" if options["mode"] == "pid" else f"{Path(options['controller']).stem} in {options['mode']} mode"
    craft = flight.scenario.satellite
    title = f"{craft.mass:g} kg, {len(craft.wheels)} wheels, {1 / flight.scenario.period:.3g} Hz: {flown}"
    out = out or spare_name(folder / "plot.png", "picture")
    save(draw_flight(flight, title.replace("neural in neural mode", "neural")), out)
    return flight, out


def close_recording(folder: Path) -> list[str]:
    """Draw a finished run, and say how it went and where it is."""
    flight, picture = plot_recording(folder)
    return [*summarise(flight), f"Recording: {folder}", f"Plot:      {picture}"]
