"""A picture of measured signals, whatever their source."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.spec.shown import USUAL, Shown
from neurosat_ros.telemetry.flight import numbered
from neurosat_ros.telemetry.measured import Telemetry, usual_step
from neurosat_ros.telemetry.plots import AXIS_COLOURS, WHEEL_COLOURS, add_legend, new_figure, trace

MOST_RECORDS = 12
BREAK = 10  # usual steps; a line is not drawn across a longer one
FEW_POINTS = 400  # are each marked


def _panels(shown: Shown) -> dict[str, tuple[str, float]]:
    """Each signal's label, and the size of its SI unit in the label's."""
    return {
        "rates": (f"rate ({shown.rate.name})", shown.rate.size),
        "wheel_speeds": (f"wheel speed ({shown.speed.name})", shown.speed.size),
        "momenta": ("momentum (mN m s)", 1e3),
        "torques": ("torque (mN m)", 1e3),
        "accelerations": (f"command ({shown.speed.name}/s)".replace("/s/s", "/s²"), shown.speed.size),
        "quaternions": ("quaternion", 1),
    }


def close_gaps(times: Floats, always: bool = False) -> tuple[Floats, bool]:
    """Times with the long gaps cut short, if those would fill most of a picture, and whether they were."""
    steps, longest = np.diff(times), BREAK * usual_step(times)
    gaps = (steps > longest) | (steps <= 0)
    if not gaps.any() or not (always or steps[gaps].sum() > 3 * steps[~gaps].sum()):
        return times, False
    return np.append(0, np.cumsum(np.where(gaps, longest / 4, steps))), True


def _shown(record: Telemetry, signal: str) -> bool:
    values = getattr(record, signal)
    return values is not None and bool(np.isfinite(values).any())


def _once(panel: Axes, name: str) -> str | None:
    label = f" {name}"  # a legend drops a name that begins with an underscore
    return None if label in panel.get_legend_handles_labels()[1] else label


def _draw(panel: Axes, record: Telemetry, signal: str, times: Floats, values: Floats) -> None:
    of_axes = signal in ("rates", "quaternions")
    colours = (*AXIS_COLOURS, "black") if of_axes else WHEEL_COLOURS
    named = len(record.wheel_names) == values.shape[1]
    names = "xyzw" if of_axes else record.wheel_names if named else numbered("wheel", values.shape[1])
    style = {"marker": ".", "markersize": 3} if len(times) < FEW_POINTS else {}
    for n, column in enumerate(values.T):
        if np.isfinite(column).any():
            trace(panel, times, column, color=colours[n % len(colours)], label=_once(panel, names[n]), **style)


def _title(records: Sequence[Telemetry]) -> str:
    names = ["/".join(Path(record.name).resolve().parts[-2:]) for record in records]
    numbered_names = [f"{n}: {Path(name).name}".replace(" ", "\N{NO-BREAK SPACE}") for n, name in enumerate(names, 1)]
    return textwrap.fill(names[0] if len(names) == 1 else ",   ".join(numbered_names), 100)


def draw_telemetry(records: Sequence[Telemetry], shown: Shown = USUAL) -> Figure:
    """Several records follow one another along the time axis."""
    if len(records) > MOST_RECORDS:
        raise UserError(f"found {len(records)} runs, and a picture holds at most {MOST_RECORDS}; name fewer")
    labels = _panels(shown)
    signals = [signal for signal in labels if any(_shown(record, signal) for record in records)] or ["rates"]
    figure, panels = new_figure(len(signals), _title(records))
    start, closed = 0.0, False
    for number, record in enumerate(records, 1):
        times, shortened = close_gaps(record.times)
        gaps = np.flatnonzero(np.diff(record.times) > BREAK * usual_step(record.times)) + 1
        times, closed = np.insert(times, gaps, times[gaps]) + start, closed or shortened
        for panel, signal in zip(panels, signals, strict=True):
            if _shown(record, signal):
                values = np.insert(getattr(record, signal), gaps, np.nan, axis=0) * labels[signal][1]
                _draw(panel, record, signal, times, values)
            if number > 1:
                panel.axvline(start, color="grey", linewidth=0.8)
        for goal in (
            () if record.setpoints is None else np.insert(record.setpoints * shown.rate.size, gaps, np.nan, 0).T
        ):
            trace(
                panels[0], times, goal, color="black", linestyle="--", linewidth=0.7, label=_once(panels[0], "setpoint")
            )
        if len(records) > 1:
            panels[0].text((start + times[-1]) / 2, 1.02, str(number), transform=panels[0].get_xaxis_transform())
        start = times[-1]
    for panel, signal in zip(panels, signals, strict=True):
        panel.set_ylabel(labels[signal][0])
        panel.margins(x=0)
        add_legend(panel)
    panels[-1].set_xlabel("time (s)" + ", run after run" * (len(records) > 1) + ", with the gaps closed" * closed)
    return figure
