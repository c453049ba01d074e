"""A verification as one self-contained HTML page, to hand in."""

from html import escape

import numpy as np
from matplotlib.figure import Figure

from neurosat_ros.spec.shown import Shown
from neurosat_ros.studies.monte_carlo.html import embedded, heading, start, table
from neurosat_ros.studies.monte_carlo.requirements import words
from neurosat_ros.studies.monte_carlo.requirements.dispersion import spread_in_words
from neurosat_ros.studies.monte_carlo.requirements.margins import Margins
from neurosat_ros.studies.monte_carlo.requirements.results import KEPT_EPISODES, Results, column
from neurosat_ros.studies.monte_carlo.requirements.study import CURVE_EPISODES

MOST_SIDE_BY_SIDE = 3
_MARGINS = """The satellite was knocked and had to come to rest, while its wheels' true gain or delay was raised without
the controller being told. Each figure is the last step before the loop kept swinging or the fallback took over. They
are measured on the nominal satellite, and are no proof of stability."""


def _envelopes(results: Results, labels: list[str], shown: Shown) -> Figure:
    study, curves = results.study, [results.envelopes(label, [5, 50, 95]) for label in labels]
    units = {
        "attitude_error": (f"attitude error ({shown.angle.name})", shown.angle.size),
        "rate_error": (f"rate error ({shown.rate.name})", shown.rate.size),
        "momentum": ("fastest wheel (% of limit)", 100),
        "torque": ("largest torque (% of limit)", 100),
        "power": ("wheels' power (W)", 1),
    }
    units, times = (
        {key: unit for key, unit in units.items() if key in curves[0]},
        study.curve_starts * study.scenario.period,
    )
    figure = Figure(figsize=(11, 0.7 + 2.1 * len(units)), layout="constrained")
    grid = figure.subplots(len(units), len(labels), sharex=True, sharey="row", squeeze=False)
    for row, (key, (title, size)) in zip(grid, units.items(), strict=True):
        for panel, own in zip(row, curves, strict=True):
            low, middle, high, worst = own[key] * size
            panel.fill_between(times, low, high, color="C0", alpha=0.3, linewidth=0, label="5% to 95% of episodes")
            panel.plot(times, middle, color="C0", linewidth=1, label="median")
            panel.plot(times, worst, color="C3", linewidth=0.8, label="worst")
            for need in study.scenario.requirements:
                if f"{need.error}_error" == key and need.index == "ape" and not need.axis:
                    span = need.after, min(need.before or np.inf, times[-1])
                    panel.plot(span, [need.limit * size] * 2, "k--", linewidth=1.2, label="APE limit")
            panel.grid(alpha=0.25)
            panel.margins(x=0)
        drawn = np.concatenate([own[key][1] for own in curves]) * size
        if key.endswith("error") and len(drawn := drawn[np.isfinite(drawn) & (drawn > 0)]):
            row[0].set_yscale("log")
            row[0].set_ylim(bottom=max(row[0].get_ylim()[0], np.percentile(drawn, 10) / 30))
        row[0].set_ylabel(title)
    for top, bottom, label in zip(grid[0], grid[-1], labels, strict=True):
        top.set_title(label, parse_math=False)
        bottom.set_xlabel("time (s)")
    named = {line.get_label(): line for panel in grid[:, 0] for line in panel.get_legend_handles_labels()[0]}
    figure.legend(named.values(), named.keys(), loc="outside lower center", ncols=4, frameon=False)
    return figure


def _drivers(results: Results) -> list[list[str]]:
    rows = []
    for need in results.study.scenario.requirements:
        for label in results.labels:
            over = (results.rows(label)[column(need)] > need.limit).sum(), len(results.rows(label))
            found = ", ".join(f"{name} ({rho:+.2f})" for name, rho in results.drivers(label, need))
            rows.append([need.name, label, f"{over[0]:,} of {over[1]:,}", found or "none beyond chance"])
    return rows


def _use(results: Results, label: str) -> dict[str, str]:
    rows = results.rows(label)

    def usual_and_worst(key: str, size: float, unit: str) -> str:
        return " / ".join(words.figure(x * size) for x in np.percentile(rows[key], [50, 100], method="higher")) + unit

    cells = {
        "controller": label,
        "rms torque": usual_and_worst("rms_torque", 100, "%"),
        "time at full torque": usual_and_worst("saturation", 100, "%"),
        "fastest wheel": usual_and_worst("peak_momentum", 100, "%"),
    }
    if "mean_power" in rows.columns:
        cells |= {f"{kind} power": usual_and_worst(f"{kind}_power", 1, " W") for kind in ("mean", "peak")}
    return cells | {"out of command": usual_and_worst("fallback_time", 1, " s")}


def page(title: str, results: Results, margins: dict[str, Margins], again: list[str], shown: Shown) -> str:
    """`again` are the commands that fly the worst episode."""
    study, verdicts, last = results.study, results.verdicts(), results.labels[-1]
    plan, needs, count = study.scenario, study.scenario.requirements, results.episodes
    craft, cells = plan.satellite, words.verdict_rows(verdicts, needs, shown)
    parts = [start(title), f'<p class="lead">{escape(words.conclusion(verdicts, last))}</p>']
    if needs:
        parts.append(table(words.VERDICT_TITLES, cells, 3, ["met" if met else "missed" for met in verdicts["met"]]))
    parts += [f'<p class="caution">{escape(line)}</p>' for line in words.cautions(needs, count)]
    if needs:
        parts += ["<p>A verdict is unsure if the limit lies within the interval.</p><ul>"]
        parts += [f"<li><b>{escape(need.name)}</b>: {escape(words.in_words(need, shown))}</li>" for need in needs]
        parts += ["</ul>"]
    flown = (
        f"{craft.name or 'The satellite'}: {craft.mass:g} kg, {len(craft.wheels)} wheels, controlled at "
        f"{1 / plan.period:.3g} Hz in {study.mode} mode, with the limits and the fallback. Each controller flew the "
        f"same {count:,} simulated episodes of {plan.duration:g} s (seed {study.seed}), with the scenario's noise and "
        f"faults. Dispersed: {spread_in_words(plan)}."
    )
    parts += [heading("What was flown"), f"<p>{escape(flown)}</p>", heading("Over time")]
    first = f" The percentiles are of the first {CURVE_EPISODES:,} episodes." * (count > CURVE_EPISODES)
    stretch = study.samples * plan.period / len(study.curve_starts)
    parts.append(f"<p>Each point is an episode's largest value within {stretch:.2g} s.{first}</p>")
    for n in range(0, len(results.labels), MOST_SIDE_BY_SIDE):
        figure = _envelopes(results, results.labels[n : n + MOST_SIDE_BY_SIDE], shown)
        parts.append(embedded(figure, "Percentiles of the errors, wheel speed and torque over time"))
    kept = f" Of the first {KEPT_EPISODES:,} episodes." * (count > KEPT_EPISODES)
    if needs:
        parts += [
            heading("What drives the results"),
            f"<p>Rank correlation with an episode's own value. A plus means that more of it is worse.{kept}</p>",
            table(["requirement", "controller", "episodes over the limit", "dispersions"], _drivers(results), 4),
        ]
    use = [_use(results, label) for label in results.labels]
    parts += [
        heading("The worst episode"),
        f"<p>For {escape(last)} it is number {results.worst[last][1]}. To fly it again:</p>",
        f"<pre>{escape(chr(10).join(again))}</pre>",
        heading("Torque, momentum and power" if "mean power" in use[0] else "Torque and momentum"),
        "<p>The median / the worst episode, as shares of the limit of the busiest wheel. A controller is out of "
        f"command while the fallback has the wheels, or nobody.{kept}</p>",
        table(list(use[0]), [list(row.values()) for row in use]),
    ]
    if margins:
        rows = [[label, *words.margin_cells(own)] for label, own in margins.items()]
        parts += [heading("Margins"), f"<p>{_MARGINS}</p>", table(["controller", "gain margin", "delay margin"], rows)]
    return "\n".join([*parts, "</html>\n"])
