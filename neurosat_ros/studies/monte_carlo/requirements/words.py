"""A verification's results as rows of text, for the terminal and the page."""

import math
from typing import Any

import polars as pl

from neurosat_ros.spec.requirements import Requirement
from neurosat_ros.spec.shown import SI, Shown, Unit
from neurosat_ros.studies.monte_carlo.requirements.margins import Margin, Margins
from neurosat_ros.studies.monte_carlo.requirements.quantiles import episodes_needed

FEW = 10  # episodes; a figure from fewer is marked
VERDICT_TITLES = ["requirement", "controller", "verdict", "value", "95% interval", "limit", "margin"]
ARCSECONDS = Unit("arcsec", 648_000 / math.pi)
FINE = math.radians(0.05)  # a smaller limit is shown in arcseconds


def unit_of(need: Requirement, shown: Shown, of_error: bool = False) -> Unit:
    if need.index == "settling" and not of_error:
        return Unit("s", 1)
    angle = ARCSECONDS if shown != SI and (need.band or need.limit) < FINE else shown.angle
    return {"attitude": angle, "rate": shown.rate, "wheel_speed": shown.speed}[need.error]


def figure(value: float, digits: int = 3) -> str:
    if not math.isfinite(value):
        return "unbounded"
    return f"{value:,.0f}" if abs(value) >= 10**digits else f"{value:.{digits}g}"


def in_words(need: Requirement, shown: Shown) -> str:
    (unit, size), share = unit_of(need, shown, of_error=True), f"{need.probability * 100:.6g}%"
    about = f" about [{', '.join(f'{part:.3g}' for part in need.axis)}]" if need.axis else ""
    what = {
        "settling": f"time for the {need.error} error{about} to stay within {figure((need.band or 0) * size)} {unit}",
        "ape": "speed of the fastest wheel" if need.error == "wheel_speed" else f"{need.error} APE{about}",
    }.get(need.index, f"{need.error} {need.index.upper()}{about} over {need.window or 0:g} s")
    over = {
        "mixed": f"{share} of the time over all episodes",
        "ensemble": f"{'in' if need.index == 'settling' else 'throughout'} {share} of the episodes",
        "temporal": f"{share} of the time in every episode",
    }[need.over]
    span = f", from {need.after:g} s" * bool(need.after) + f", until {need.before or 0:g} s" * bool(need.before)
    return f"{what}, {over}{span}"


def verdict_cells(row: dict[str, Any], need: Requirement, shown: Shown) -> list[str]:
    (unit, size), close = unit_of(need, shown), row["low"] <= row["limit"] < row["high"]
    verdict = ("met" if row["met"] else "MISSED") + (", unsure" if close else "") + " *" * row["too_few"]
    value, low, high, limit = (figure(row[key] * size) for key in ("value", "low", "high", "limit"))
    bounded = math.isfinite(row["value"])
    value = f"{value} {unit}" if bounded else "never" if need.index == "settling" else "lost"
    interval = f"{low} to {high}" if math.isfinite(row["high"]) else f"over {low}" if math.isfinite(row["low"]) else "-"
    margin = f"{row['margin']:+,.0%}" if bounded else "-"
    return [row["name"], row["controller"], verdict, value, interval, f"{limit} {unit}", margin]


def verdict_rows(verdicts: pl.DataFrame, needs: tuple[Requirement, ...], shown: Shown) -> list[list[str]]:
    by_name = {need.name: need for need in needs}
    return [verdict_cells(row, by_name[row["name"]], shown) for row in verdicts.iter_rows(named=True)]


def cautions(needs: tuple[Requirement, ...], episodes: int) -> list[str]:
    lines = [f"All figures are from fewer than {FEW} episodes ({episodes})."] * (episodes < FEW)
    for probability in sorted({need.probability for need in needs if episodes < episodes_needed(need.probability)}):
        needed = (
            f"give --episodes {episodes_needed(probability)} or more" if probability < 1 else "no number can show it"
        )
        lines.append(f"* Too few episodes ({episodes:,}) for a probability of {probability * 100:.6g}%: {needed}.")
    return lines


def conclusion(verdicts: pl.DataFrame, label: str) -> str:
    own = verdicts.filter(pl.col("controller") == label)
    if own.is_empty():
        return "The scenario has no requirements, so there is no verdict."
    if missed := own.filter(~pl.col("met"))["name"].to_list():
        return f"{label} misses {len(missed)} of {len(own)}: {', '.join(missed)}."
    return f"{label} meets {'the requirement' if len(own) == 1 else f'all {len(own)} requirements'}."


def margin_cells(margins: Margins) -> list[str]:
    def cell(margin: Margin, unit: str) -> str:
        return (
            "not at rest" if margin.value is None else f"{'' if margin.bounded else 'over '}{margin.value:.3g} {unit}"
        )

    return [cell(margins.gain, "dB"), cell(margins.delay, "s")]
