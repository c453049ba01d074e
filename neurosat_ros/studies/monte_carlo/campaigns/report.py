"""A study's results as rows of text, and as one self-contained HTML page."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from neurosat_ros.spec.shown import Shown
from neurosat_ros.studies.monte_carlo import html
from neurosat_ros.studies.monte_carlo.campaigns.metrics import BAND, LOST, LOST_SHARE, SETTLING_PERIODS
from neurosat_ros.studies.monte_carlo.campaigns.study import CampaignStudy
from neurosat_ros.studies.monte_carlo.campaigns.tally import ERROR_BINS, Tally
from neurosat_ros.studies.monte_carlo.html import FEW

_NOTES = f"""Figures are means over episodes, with 95% confidence intervals. Every controller flew the same episodes,
alone, with no fallback. Errors are of the true rate. <b>Settled</b> leaves out at least {SETTLING_PERIODS} periods
after each corner of the setpoint; its <b>ratio</b> is to the first controller's. <b>Drift</b> is the largest angle
that the settled error adds up to. <b>Settling</b> is the time to stay
within {BAND:.0%} of a step. <b>Effort</b> is the rms command and <b>chatter</b> its rms change between periods. An
episode is <b>lost</b> if its settled error exceeds both {LOST_SHARE:.0%} of the setpoint and {LOST:g} of the change
that full torque makes in a period. A * marks a figure from fewer than {FEW} episodes."""


def _columns(shown: Shown) -> dict[str, tuple[str, float]]:
    """Each figure's title and factor."""
    return {
        "rms": (f"rms {shown.rate.name}", shown.rate.size),
        "settled": (f"settled {shown.rate.name}", shown.rate.size),
        "settled_ratio": ("settled ratio", 1),
        "drift": (f"drift {shown.angle.name}", shown.angle.size),
        "settling_time": ("settling s", 1),
        "overshoot": ("overshoot %", 100),
        "effort": ("effort %", 100),
        "chatter": ("chatter %", 100),
        "saturation": ("saturated %", 100),
    }


def _interval(mean: float | None, margin: float | None, factor: float) -> str:
    if mean is None:
        return "-"
    digits = int(np.clip(2 - np.floor(np.log10(abs(mean * factor) or 1)), 0, 6))
    return f"{mean * factor:.{digits}f}" + (f" ±{margin * factor:.{digits}f}" if margin else "")


def titles(shown: Shown) -> list[str]:
    return ["controller", *(title for title, _ in _columns(shown).values()), "lost"]


def cells(row: dict[str, Any], shown: Shown) -> list[str]:
    figures = [
        _interval(row[key], row[f"{key}_margin"], factor) + " *" * (0 < row[f"{key}_episodes"] < FEW)
        for key, (_, factor) in _columns(shown).items()
    ]
    return [row["controller"], *figures, f"{row['lost']} (<{100 * row['lost_share_high']:.3g}%)"]


def has_few(summary: pl.DataFrame) -> bool:
    return any(summary[name].is_between(1, FEW - 1).any() for name in summary.columns if name.endswith("_episodes"))


def groups(summary: pl.DataFrame) -> list[tuple[str, pl.DataFrame]]:
    parts = summary.partition_by("layout", "suite", maintain_order=True)
    return [(f"{part['suite'][0]}, {part['layout'][0]}: {part['episodes'][0]:,} episodes", part) for part in parts]


def _picture(part: pl.DataFrame, tally: Tally, shown: Shown) -> str:
    figure = Figure(figsize=(11, 1.9 + 0.22 * len(part)), layout="constrained")
    spread, *bars = figure.subplots(1, 4, width_ratios=(2, 1, 1, 1))
    colours = [f"C{n}" for n in range(len(part))]
    for n, cell in enumerate(part["layout", "suite", "controller"].iter_rows()):
        counts = tally.cells[cell].histogram
        used = np.flatnonzero(counts)
        shares = np.cumsum(counts)[used] / counts.sum()
        spread.semilogx(
            shown.rate.size * ERROR_BINS[used + 1], shares, color=colours[n], linestyle="-" if n < 10 else "--"
        )
    spread.set(xlabel=f"settled error ({shown.rate.name})", ylabel="share of episodes below", ylim=(0, 1.02))
    spread.grid(alpha=0.25)
    for panel, key in zip(bars, ("settled", "rms", "chatter"), strict=True):
        title, factor = _columns(shown)[key]
        means, margins = (factor * part[column].fill_null(0).to_numpy() for column in (key, f"{key}_margin"))
        panel.barh(-np.arange(len(part)), means, xerr=margins, color=colours)
        panel.set(xlabel=title, yticks=[])
    bars[0].set_yticks(-np.arange(len(part)), part["controller"].to_list(), parse_math=False)
    return html.embedded(figure, "The spread of settled error, and means by controller")


def page(title: str, study: CampaignStudy, tally: Tally, summary: pl.DataFrame, shown: Shown) -> str:
    parts = [html.start(title), f"<p>Period {study.period:g} s, seed {study.seed}. {_NOTES}</p>"]
    if provenance := study.provenance:
        models = "; ".join(f"{label}: {digest}" for label, digest in study.controllers.items())
        parts.append(
            html.paragraph(f"Flown by neurosat_ros {provenance.release} on {provenance.date}. Models: {models}.")
        )
    for heading, part in groups(summary):
        rows = [[*cells(row, shown), str(row["worst_episode"])] for row in part.iter_rows(named=True)]
        parts += [
            html.heading(heading),
            html.table([*titles(shown), "worst episode"], rows),
            _picture(part, tally, shown),
        ]
    return "\n".join([*parts, "</html>\n"])
