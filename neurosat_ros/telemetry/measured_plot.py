"""A picture of measured signals, whatever their source."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.spec.shown import USUAL, Shown, Unit
from neurosat_ros.tables.channels import QUATERNIONS, RATES, SETPOINTS
from neurosat_ros.tables.columns import kind_of
from neurosat_ros.telemetry.measured import Telemetry, usual_step
from neurosat_ros.telemetry.plots import AXIS_COLOURS, WHEEL_COLOURS, add_legend, new_figure, trace

MOST_RECORDS = 12
BREAK = 10  # usual steps; a line is not drawn across a longer one
FEW_POINTS = 400  # are each marked
COMMANDS = ("setpoints", "torques", "accelerations")


def _panels(shown: Shown) -> dict[str, Unit]:
    """For each kind of signal, its label and the size of its SI unit in the label's."""
    return {
        "rates": Unit(f"rate ({shown.rate.name})", shown.rate.size),
        "wheels": Unit(f"wheel speed ({shown.speed.name})", shown.speed.size),
        "momenta": Unit("momentum (mN m s)", 1e3),
        "torques": Unit("torque (mN m)", 1e3),
        "accelerations": Unit(f"command ({shown.speed.name}/s)".replace("/s/s", "/s²"), shown.speed.size),
        "quaternions": Unit("quaternion", 1),
    }


def close_gaps(times: Floats, always: bool = False) -> tuple[Floats, bool]:
    """Times with the long gaps cut short, if those would fill most of a picture, and whether they were."""
    steps, longest = np.diff(times), BREAK * usual_step(times)
    gaps = (steps > longest) | (steps <= 0)
    if not gaps.any() or not (always or steps[gaps].sum() > 3 * steps[~gaps].sum()):
        return times, False
    return np.append(0, np.cumsum(np.where(gaps, longest / 4, steps))), True


def _panel_of(key: str) -> str:
    return "rates" if key in SETPOINTS else str(kind_of(key))


def _once(panel: Axes, name: str) -> str | None:
    label = f" {name}"  # a legend drops a name that begins with an underscore
    return None if label in panel.get_legend_handles_labels()[1] else label


def _style(record: Telemetry, key: str) -> dict[str, Any]:
    if key in SETPOINTS:
        return {"label": "setpoint", "color": "black", "linestyle": "--", "linewidth": 0.7}
    if key in RATES + QUATERNIONS:
        return {"label": key[1], "color": (*AXIS_COLOURS, "black")["xyzw".index(key[1])]}
    alike = sorted(int(each.rpartition("_")[2]) for each in record.readings if kind_of(each) == kind_of(key))
    n = alike.index(int(key.rpartition("_")[2]))
    named = len(record.wheel_names) == len(alike)
    return {"label": record.wheel_names[n] if named else f"wheel_{n}", "color": WHEEL_COLOURS[n % len(WHEEL_COLOURS)]}


def _draw(panel: Axes, record: Telemetry, key: str, shifts: Floats, size: float) -> None:
    """At the signal's own times, so that no reading is lost. `shifts` takes the record's times to the picture's."""
    (times, values), style = record.readings[key], _style(record, key)
    style["label"] = _once(panel, style["label"])
    if len(times) < FEW_POINTS and key not in SETPOINTS:
        style |= {"marker": ".", "markersize": 3}
    if kind_of(key) in COMMANDS:  # each holds until the next
        times, values = np.append(times, max(times[-1], record.times[-1])), np.append(values, values[-1])
        style["drawstyle"] = "steps-post"
    else:
        gaps = np.flatnonzero(np.diff(times) > BREAK * usual_step(times)) + 1
        times, values = np.insert(times, gaps, times[gaps]), np.insert(values, gaps, np.nan)
    trace(panel, times + np.interp(times, record.times, shifts), values * size, **style)


def _title(records: Sequence[Telemetry]) -> str:
    names = ["/".join(Path(record.name).resolve().parts[-2:]) for record in records]
    numbered_names = [f"{n}: {Path(name).name}".replace(" ", "\N{NO-BREAK SPACE}") for n, name in enumerate(names, 1)]
    return textwrap.fill(names[0] if len(names) == 1 else ",   ".join(numbered_names), 100)


def draw_telemetry(records: Sequence[Telemetry], shown: Shown = USUAL) -> Figure:
    """Several records follow one another along the time axis."""
    if len(records) > MOST_RECORDS:
        raise UserError(f"found {len(records)} runs, and a picture holds at most {MOST_RECORDS}; name fewer")
    units = _panels(shown)
    present = {_panel_of(key) for record in records for key, each in record.readings.items() if len(each.times)}
    kinds = [kind for kind in units if kind in present] or ["rates"]
    figure, panels = new_figure(len(kinds), _title(records))
    start, closed = 0.0, False
    for number, record in enumerate(records, 1):
        times, shortened = close_gaps(record.times)
        times, closed = times + start, closed or shortened
        for panel, kind in zip(panels, kinds, strict=True):
            keys = [key for key, each in record.readings.items() if _panel_of(key) == kind and len(each.times)]
            for key in sorted(keys, key=lambda key: (len(key), key == "qw", key)):
                _draw(panel, record, key, times - record.times, units[kind].size)
            if number > 1:
                panel.axvline(start, color="grey", linewidth=0.8)
        if len(records) > 1:
            panels[0].text((start + times[-1]) / 2, 1.02, str(number), transform=panels[0].get_xaxis_transform())
        start = times[-1]
    for panel, kind in zip(panels, kinds, strict=True):
        panel.set_ylabel(units[kind].name)
        panel.margins(x=0)
        add_legend(panel)
    panels[-1].set_xlabel("time (s)" + ", run after run" * (len(records) > 1) + ", with the gaps closed" * closed)
    return figure
