"""Pictures of a flight."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.files import check_ours, output
from neurosat_ros.physics.quaternions import to_body
from neurosat_ros.physics.vehicle import free_inverse
from neurosat_ros.spec.shown import USUAL, Shown
from neurosat_ros.telemetry.flight import Flight, numbered
from neurosat_ros.telemetry.surroundings import ECLIPSE, OUTSIDE_TORQUE, SUN, TRACKER_BLIND

AXIS_COLOURS = ("#D55E00", "#009E73", "#0072B2")
WHEEL_COLOURS = ("#332288", "#CC6677", "#44AA99", "#DDAA33", "#88CCEE", "#AA4499", "#117733", "#999933")
SHADES = {"none": "grey"}  # by commander; any other is purple
MOST_POINTS = 4000
MOST_LABELS = 8
UNLOADING = r"^(dipole|thrust)_\d+$"  # columns
BENDING = r"^mode_\d+$"


def new_figure(rows: int, title: str, height: float = 2.1) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(10, 0.6 + height * rows), layout="constrained")
    figure.suptitle(title, parse_math=False)
    panels = list(figure.subplots(rows, 1, sharex=True, squeeze=False)[:, 0])
    for panel in panels:
        panel.grid(alpha=0.25)
    return figure, panels


def add_legend(panel: Axes) -> None:
    for text in panel.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8, frameon=False).get_texts():
        text.set_parse_math(False)


def check_picture(path: Path) -> str:
    """Refuse before the work what `save` would refuse after it. Returns the format."""
    kind = path.suffix[1:].lower() or "png"
    if kind not in FigureCanvasBase.get_supported_filetypes().keys() - {"pgf"}:  # which needs LaTeX
        raise UserError(f"{path}: cannot draw a '.{kind}' file; use .png, .svg or .pdf")
    check_ours(path, "picture")
    return kind


def save(figure: Figure, path: Path) -> None:
    kind = check_picture(path)
    with output(path, "picture") as file:
        figure.savefig(file, format=kind, dpi=110)


def trace(panel: Axes, times: Floats, values: Floats, **style: object) -> None:
    """A line. A long one keeps only the extremes of each stretch, which is all that a picture can show."""
    if len(times) > 2 * MOST_POINTS:
        starts = np.linspace(0, len(times), MOST_POINTS, endpoint=False).astype(int)
        values = np.column_stack([np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)]).ravel()
        times = np.repeat(times[starts], 2)
    panel.plot(times, values, **{"linewidth": 1.1, **style})  # type: ignore[arg-type]


def _wheels(panel: Axes, flight: Flight, column: str, limit: str, scale: float) -> None:
    craft, times = flight.scenario.satellite, flight.table["time"].to_numpy()
    names, limits = craft.joint_names, craft.per_wheel(limit) * scale
    for n, key in enumerate(numbered(column, len(names))):
        colour = WHEEL_COLOURS[n % len(WHEEL_COLOURS)]
        drawn = "steps-post" if column == "torque" else "default"
        trace(panel, times, flight.table[key].to_numpy() * scale, color=colour, label=names[n], drawstyle=drawn)
        for sign in (1, -1):
            label = "limit" if (n, sign) == (len(names) - 1, 1) else None
            panel.axhline(sign * limits[n], color=colour if np.ptp(limits) else "grey", linestyle=":", label=label)


def _events(flight: Flight, end: float) -> list[tuple[float, str, str]]:
    events = [
        (fault.time, f"wheel {fault.wheel} " * (fault.wheel is not None) + fault.kind.replace("_", " "), "firebrick")
        for fault in flight.scenario.real_faults
        if flight.time[0] <= fault.time <= end
    ]
    for (_, _, before), (time, _, commander) in pairwise(flight.spells()):
        if commander != before and flight.time[0] <= time <= end:
            events.append((time, flight.called(commander), "purple"))
    return sorted(events)


def _mark(panels: list[Axes], flight: Flight, end: float) -> None:
    events, lasts = _events(flight, end), np.full(4, -np.inf)  # the time of the last label on each line
    for time, label, colour in events[:200]:
        for panel in panels:
            panel.axvline(time, color=colour, linewidth=0.9, linestyle="--", alpha=0.7)
        level = int(np.maximum(lasts, time - 0.15 * end).argmin())
        lasts[level] = time
        if len(events) <= MOST_LABELS:
            place = {
                "xycoords": ("data", "axes fraction"),
                "textcoords": "offset points",
                "xytext": (0, 3 + 10 * level),
            }
            panels[0].annotate(label, (time, 1), ha="center", color=colour, fontsize=8, parse_math=False, **place)  # type: ignore[arg-type]


def _shade(panels: list[Axes], flight: Flight) -> None:
    """Wherever the one that began is not in command."""
    spells, labelled = flight.spells(), set()
    usual = next((commander for _, _, commander in spells if commander != "none"), None)
    if any(commander == "neural" for _, _, commander in spells) and any(e.detumble for e in flight.scenario.schedule):
        usual = "neural"  # a flight that begins by detumbling does so without the network
    for start, end, commander in spells[:200]:
        if commander != usual and min(end, flight.time[-1]) > max(start, flight.time[0]):
            label = f"{flight.called(commander)} in command"
            for panel in panels:
                new = panel is panels[0] and label not in labelled
                style = {"color": SHADES.get(commander, "purple"), "alpha": 0.12, "linewidth": 0}
                panel.axvspan(start, end, label=label if new else None, **style)  # type: ignore[arg-type]
            labelled.add(label)


def _spans(flight: Flight, column: str) -> Floats:
    """(spans, 2) s: from when until when that column is over a half."""
    inside = flight.table[column].to_numpy() > 0.5
    edges = np.flatnonzero(np.diff(inside, prepend=False, append=False)).reshape(-1, 2)
    return flight.time[np.minimum(edges, len(inside) - 1)]


def _eclipses(panels: list[Axes], flight: Flight) -> None:
    for n, (start, end) in enumerate(_spans(flight, ECLIPSE)):
        for panel in panels:
            label = "eclipse" if n == 0 and panel is panels[0] else None
            panel.axvspan(start, end, color="midnightblue", alpha=0.08, linewidth=0, label=label)


def _pointing(panel: Axes, flight: Flight, shown: Shown) -> None:
    error = flight.pointing_error * shown.angle.size
    trace(panel, flight.time, error, color="black", linewidth=0.8, label="from the target")
    known = flight.knowledge_error * shown.angle.size
    if flight.scenario.satellite.has_attitude_sensor and np.isfinite(known).any():
        trace(panel, flight.time, known, color=AXIS_COLOURS[2], linewidth=0.8, alpha=0.7, label="of the estimate")
        error = np.append(error, known)
    if TRACKER_BLIND in flight.table.columns and len(blind := _spans(flight, TRACKER_BLIND)):
        bars = np.column_stack([blind[:, 0], blind[:, 1] - blind[:, 0]]).tolist()
        panel.broken_barh(bars, (0, 0.06), transform=panel.get_xaxis_transform(), color="orange", label="tracker blind")
    least = max(np.nanpercentile(error, 5) / 3, 1e-7 * shown.angle.size)
    panel.set_ylim(least, max(2 * np.nanmax(error), 100 * least))
    panel.set(yscale="log", ylabel=f"pointing error ({shown.angle.name})")


def _clearances(panel: Axes, flight: Flight, shown: Shown) -> None:
    for n, (name, clearance) in enumerate(flight.clearances.items()):
        colour = WHEEL_COLOURS[n % len(WHEEL_COLOURS)]
        trace(panel, flight.time, clearance * shown.angle.size, color=colour, label=f" {name}")  # _ would hide it
    panel.axhline(0, color="firebrick", linestyle=":", label=" the cone's edge")
    panel.set_ylabel(f"outside keep-out\ncones ({shown.angle.name})")


def _sun(panel: Axes, flight: Flight, _: Shown) -> None:
    for n, part in enumerate(to_body(flight.attitude, flight.table[SUN].to_numpy()).T):
        trace(panel, flight.time, part, color=AXIS_COLOURS[n], label="xyz"[n])
    panel.set(ylabel="direction of the Sun\n(body frame)", ylim=(-1.1, 1.1))


def _outside_torque(panel: Axes, flight: Flight, _: Shown) -> None:
    for n, column in enumerate(OUTSIDE_TORQUE):
        trace(panel, flight.time, 1e6 * flight.table[column].to_numpy(), color=AXIS_COLOURS[n], label="xyz"[n])
    panel.set_ylabel("outside torque\n(µN m)")


def _momentum(panel: Axes, flight: Flight, _: Shown) -> None:
    for n, stored in enumerate(flight.stored_momentum.T):
        trace(panel, flight.time, 1e3 * stored, color=AXIS_COLOURS[n], label="xyz"[n])
    panel.set_ylabel("stored momentum\n(mN m s)")


def _unloading(panel: Axes, flight: Flight, _: Shown) -> None:
    columns = flight.table.select(UNLOADING)
    for n, column in enumerate(columns):
        trace(panel, flight.time, column.to_numpy(), color=WHEEL_COLOURS[n % len(WHEEL_COLOURS)], label=column.name)
    panel.set_ylabel("coils (A m²)" if "dipole_0" in columns else "thrusters (N)")


def _bending(panel: Axes, flight: Flight, shown: Shown) -> None:
    """Each mode's deflection, as the angle by which it turns the hub."""
    craft = flight.scenario.truth
    angles = np.linalg.norm(free_inverse(craft) @ craft.mode_couplings, axis=0) * shown.angle.size
    for n, (column, mode) in enumerate(zip(flight.table.select(BENDING), craft.modes, strict=True)):
        label = f"mode {n}, {mode.frequency:.3g} Hz" if n < MOST_LABELS else None
        trace(
            panel, flight.time, column.to_numpy() * angles[n], color=WHEEL_COLOURS[n % len(WHEEL_COLOURS)], label=label
        )
    panel.set_ylabel(f"bending at the hub\n({shown.angle.name})")


def draw_flight(flight: Flight, title: str, shown: Shown = USUAL) -> Figure:
    pointed = bool(np.isfinite(flight.pointing_error).any())
    below: list[Callable[[Axes, Flight, Shown], None]] = [_bending] * bool(flight.table.select(BENDING).width)
    below += [_momentum] * (pointed or bool(flight.scenario.orbit))
    below += [_unloading] * bool(flight.table.select(UNLOADING).width)
    columns, craft = flight.table.columns, flight.scenario.satellite
    below += [_outside_torque] * (OUTSIDE_TORQUE[0] in columns and bool(flight.table[OUTSIDE_TORQUE].to_numpy().any()))
    below += [_sun] * (SUN[0] in columns and bool(pointed or craft.sun_sensors))
    below += [_clearances] * bool(flight.clearances)
    figure, every = new_figure(pointed + 4 + len(below), title, 1.8 if below else 2.1)
    panels = every[pointed:][:4]
    for draw, panel in zip([_pointing] * pointed + below, every[:pointed] + every[pointed + 4 :], strict=True):
        draw(panel, flight, shown)
    times, (unit, size) = flight.time, shown.rate
    rates, setpoints = flight.rate * size, flight.setpoint * size
    axes = np.flatnonzero(flight.scenario.truth.free_axes.any(axis=1))
    for n in axes:
        trace(panels[0], times, rates[:, n], color=AXIS_COLOURS[n], label="xyz"[n])
        trace(panels[1], times, setpoints[:, n] - rates[:, n], color=AXIS_COLOURS[n], label="xyz"[n])
    for n in axes:
        label = "setpoint" if n == axes[0] else None
        trace(panels[0], times, setpoints[:, n], color="black", linestyle="--", linewidth=0.7, label=label)
    errors = np.abs(setpoints - rates)[:, axes]
    linear = 10 ** np.ceil(np.log10(max(3 * np.nanmedian(errors), 1e-6 * size)))
    if np.nanmax(errors) > 3 * linear:  # the error after a step is a thousand times the settled one, and both matter
        panels[1].set_yscale("symlog", linthresh=linear)
    _wheels(panels[2], flight, "wheel", "max_speed", shown.speed.size)
    _wheels(panels[3], flight, "torque", "max_torque", 1e3)
    _shade(every, flight)
    if ECLIPSE in flight.table.columns:
        _eclipses(every, flight)
    labels = (f"rate ({unit})", f"error ({unit})", f"wheel speed ({shown.speed.name})", "torque (mN m)")
    for panel, label in zip(panels, labels, strict=True):
        panel.set_ylabel(label)
    for panel in every:
        add_legend(panel)
    every[-1].set(xlabel="time (s)", xlim=(times[0], times[-1]) if len(times) > 1 else None)
    _mark(every, flight, times[-1])
    return figure
