"""A picture of a training run."""

import numpy as np
from matplotlib.figure import Figure

from neurosat_ros.telemetry.plots import new_figure, trace


def draw_curve(curve: list[float], title: str, label: str) -> Figure:
    figure, (panel,) = new_figure(1, title, height=3.5)
    trace(panel, np.arange(1.0, len(curve) + 1), np.array(curve), marker="." if len(curve) < 60 else "")
    panel.set(xlabel="round", ylabel=label, yscale="log" if min(curve, default=0) > 0 else "linear")
    return figure
