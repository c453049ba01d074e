"""Pictures of a flight."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.files import check_ours, output
from neurosat_ros.telemetry.flight import RATES, SETPOINTS, Flight, numbered

AXIS_COLOURS = ("#D55E00", "#009E73", "#0072B2")
WHEEL_COLOURS = ("#332288", "#CC6677", "#44AA99", "#DDAA33", "#88CCEE", "#AA4499", "#117733", "#999933")
MOST_POINTS = 4000
MOST_LABELS = 8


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
    if kind not in FigureCanvasBase.get_supported_filetypes():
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
        if fault.time <= end
    ]
    for handover in flight.handovers[1:]:
        events.append(
            (
                handover.time,
                "zero torque" if handover.commander == "none" else f"{handover.commander} commands",
                "purple",
            )
        )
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
            panels[0].annotate(label, (time, 1), ha="center", color=colour, fontsize=8, **place)  # type: ignore[arg-type]
    ends = [handover.time for handover in flight.handovers[1:]] + [end]
    for handover, until in zip(flight.handovers[1:200], ends[1:], strict=False):
        if handover.commander != flight.handovers[0].commander:
            for panel in panels:
                panel.axvspan(handover.time, until, color="purple", alpha=0.07, linewidth=0)


def draw_flight(flight: Flight, title: str) -> Figure:
    figure, panels = new_figure(4, title)
    times = flight.table["time"].to_numpy()
    rates, setpoints = flight.table[RATES].to_numpy(), flight.table[SETPOINTS].to_numpy()
    for n, colour in enumerate(AXIS_COLOURS):
        trace(panels[0], times, rates[:, n], color=colour, label="xyz"[n])
        trace(panels[1], times, setpoints[:, n] - rates[:, n], color=colour, label="xyz"[n])
    for n in range(3):
        label = None if n else "setpoint"
        trace(panels[0], times, setpoints[:, n], color="black", linestyle="--", linewidth=0.7, label=label)
    usual = np.nanmedian(np.abs(setpoints - rates))
    if usual > 0:  # the error after a step is a thousand times the settled one, and both matter
        panels[1].set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(max(3 * usual, 1e-6))))
    _wheels(panels[2], flight, "wheel", "max_speed", 1)
    _wheels(panels[3], flight, "torque", "max_torque", 1e3)
    for panel, label in zip(
        panels, ("rate (rad/s)", "error (rad/s)", "wheel speed (rad/s)", "torque (mN m)"), strict=True
    ):
        panel.set_ylabel(label)
        panel.margins(x=0)
        add_legend(panel)
    panels[-1].set_xlabel("time (s)")
    _mark(panels, flight, times[-1])
    return figure
