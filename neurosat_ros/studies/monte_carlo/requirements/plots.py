"""The pictures of a verification's page."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from neurosat_ros.arrays import Floats
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.spec.shown import Shown
from neurosat_ros.studies.monte_carlo.requirements.response import Complexes, Response
from neurosat_ros.studies.monte_carlo.requirements.results import Results

WIDTH = 11  # inches
MOST_MARKS = 40  # of setpoints or of faults; more would hide the curves
LEAST_ANSWER, LEAST_SENSITIVITY = -50, -60  # dB, of T and of S; what is smaller is lost in the noise, and not drawn


def _legend(figure: Figure, panels: Iterable[Axes]) -> None:
    named = {str(line.get_label()): line for panel in panels for line in panel.get_legend_handles_labels()[0]}
    figure.legend(named.values(), named.keys(), loc="outside lower center", ncols=7, frameon=False)


def _mark_timeline(panel: Axes, scenario: Scenario) -> None:
    setpoints = [time for time in scenario.setpoint_changes if time > 0]
    faults = sorted({fault.time for fault in scenario.real_faults})
    for times, label, colour, style in ((setpoints, "new setpoint", "0.4", ":"), (faults, "fault", "C1", "-.")):
        for time in times if len(times) <= MOST_MARKS else ():
            if time <= (scenario.duration or 0):
                panel.axvline(time, color=colour, linestyle=style, linewidth=1.2, label=label, zorder=1)


def envelopes(results: Results, labels: list[str], shown: Shown) -> Figure:
    scenario = results.study.scenario
    curves = [results.envelopes(label, [5, 50, 95]) for label in labels]
    units = {
        "attitude_error": (f"attitude error ({shown.angle.name})", shown.angle.size),
        "knowledge_error": (f"knowledge error ({shown.angle.name})", shown.angle.size),
        "rate_error": (f"rate error ({shown.rate.name})", shown.rate.size),
        "momentum": ("fastest wheel (% of limit)", 100),
        "torque": ("largest torque (% of limit)", 100),
        "power": ("wheels' power (W)", 1),
    }
    units = {key: unit for key, unit in units.items() if key in curves[0]}
    times = results.study.curve_starts * scenario.period
    figure = Figure(figsize=(WIDTH, 0.7 + 2.1 * len(units)), layout="constrained")
    grid = figure.subplots(len(units), len(labels), sharex=True, sharey="row", squeeze=False)
    for row, (key, (title, size)) in zip(grid, units.items(), strict=True):
        for panel, own in zip(row, curves, strict=True):
            low, middle, high, worst = own[key] * size
            panel.fill_between(times, low, high, color="C0", alpha=0.3, linewidth=0, label="5% to 95% of episodes")
            panel.plot(times, middle, color="C0", linewidth=1, label="median")
            panel.plot(times, worst, color="C3", linewidth=0.8, label="worst")
            for need in scenario.requirements:
                if f"{need.error}_error" == key and need.index == "ape" and not (need.axis or need.across):
                    span = need.after, min(need.before or np.inf, times[-1])
                    panel.plot(span, [need.limit * size] * 2, "k--", linewidth=1.2, label="limit")
            _mark_timeline(panel, scenario)
            panel.grid(alpha=0.25)
            panel.margins(x=0)
        medians = np.concatenate([own[key][1] for own in curves]) * size
        medians = medians[np.isfinite(medians) & (medians > 0)]
        if key.endswith("error") and len(medians):
            row[0].set_yscale("log")
            row[0].set_ylim(bottom=max(row[0].get_ylim()[0], np.percentile(medians, 10) / 30))
        row[0].set_ylabel(title)
    for top, bottom, label in zip(grid[0], grid[-1], labels, strict=True):
        top.set_title(label, parse_math=False)
        bottom.set_xlabel("time (s)")
    _legend(figure, grid[:, 0])
    return figure


def _decibels(values: Complexes, least: float, most: float) -> Floats:
    """NaN outside that range."""
    with np.errstate(divide="ignore"):
        sizes = 20 * np.log10(np.abs(values))
    return np.where((sizes > least) & (sizes < most), sizes, np.nan)


def bode(responses: dict[str, list[Response]], scenario: Scenario) -> Figure:
    """A column for each controller, and a curve for each axis."""
    figure = Figure(figsize=(WIDTH, 8.6), layout="constrained")
    grid = figure.subplots(4, len(responses), sharex=True, sharey="row", squeeze=False)
    for column, (label, own) in zip(grid.T, responses.items(), strict=True):
        gain, phase, closed, sensitivity = column
        for response in own:
            frequencies = response.frequencies
            size = _decibels(response.open_loop, LEAST_ANSWER, -LEAST_SENSITIVITY)
            degrees = (np.degrees(np.angle(response.open_loop)) - 45) % -360 + 45
            gain.semilogx(frequencies, size, ".-", label=f"about {response.axis} axis")
            phase.semilogx(frequencies, np.where(np.isnan(size), np.nan, degrees), ".")
            closed.semilogx(frequencies, _decibels(response.closed_loop, LEAST_ANSWER, np.inf), ".-")
            sensitivity.semilogx(frequencies, _decibels(response.sensitivity, LEAST_SENSITIVITY, np.inf), ".-")
        for panel, level in zip(column, (0, -180, -3, 0), strict=True):
            panel.axhline(level, color="k", linewidth=0.7)
            for mode in scenario.truth.mode_frequencies:
                if mode < 1 / scenario.period:
                    panel.axvline(mode, color="C3", linestyle=":", label="stated mode")
            panel.grid(alpha=0.25, which="both")
        gain.set_title(label, parse_math=False)
        gain.set(xscale="log", xlim=(own[0].frequencies[0], 1 / scenario.period))
        sensitivity.set_xlabel("frequency (Hz)")
    grid[1, 0].set(ylim=(-315, 45), yticks=[-270, -180, -90, 0])
    titles = "open loop L (dB)", "phase of L (deg)", "closed loop T (dB)", "sensitivity S (dB)"
    for panel, title in zip(grid[:, 0], titles, strict=True):
        panel.set_ylabel(title)
    _legend(figure, grid[0])
    return figure
