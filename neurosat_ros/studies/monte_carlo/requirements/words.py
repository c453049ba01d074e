"""A verification's results as rows of text, for the terminal and the page."""

import math
from collections.abc import Sequence

from neurosat_ros.spec.requirements import Requirement
from neurosat_ros.spec.shown import ARCSECONDS, FINE, SI, Shown, Unit
from neurosat_ros.studies.monte_carlo.html import FEW
from neurosat_ros.studies.monte_carlo.requirements.margins import Margin, Margins
from neurosat_ros.studies.monte_carlo.requirements.response import Response
from neurosat_ros.studies.monte_carlo.requirements.results import MOST_FALLBACK, NEARLY_ALL, Verdict, least_episodes

VERDICT_TITLES = ["requirement", "controller", "verdict", "value", "95% bounds", "limit", "margin"]
MARGIN_TITLES = ["controller", "gain margin", "delay margin"]
RESPONSE_TITLES = ["controller", "axis", "bandwidth", "crossover", "phase margin", "peak sensitivity"]
_SUBJECTS = {"knowledge": "attitude knowledge", "momentum": "wheels' momentum"}


def unit_of(need: Requirement, shown: Shown, of_error: bool = False) -> Unit:
    if need.index == "settling" and not of_error:
        return Unit("s", 1)
    if need.error == "momentum":
        return Unit("N m s", 1) if shown == SI else Unit("mN m s", 1e3)
    angle = ARCSECONDS if shown != SI and 0 < (need.band or need.limit) < FINE else shown.angle
    return {"rate": shown.rate, "wheel_speed": shown.speed}.get(need.error, angle)


def figure(value: float, digits: int = 3) -> str:
    if not math.isfinite(value):
        return "unbounded"
    return f"{value:,.0f}" if abs(value) >= 10**digits - 0.5 else f"{value:.{digits}g}"


def _what(need: Requirement, shown: Shown) -> str:
    if need.error == "keep_out":
        cone = f"the cone '{need.cone}'" if need.cone else "any cone"
        return f"depth in {cone} (negative outside it)"
    if need.error == "wheel_speed":
        return "speed of the fastest wheel"
    subject, about = _SUBJECTS.get(need.error, need.error), ""
    if axis := need.axis or need.across:
        about = f" {'about' if need.axis else 'across'} [{', '.join(f'{part:.3g}' for part in axis)}]"
    if need.index == "settling":
        unit = unit_of(need, shown, of_error=True)
        error = "" if need.error == "momentum" else " error"
        return f"time for the {subject}{error}{about} to stay within {figure((need.band or 0) * unit.size)} {unit.name}"
    if need.index == "ape" and need.error == "momentum":
        return f"{subject}{about}"
    index = need.index.upper().replace("P", "K") if need.error == "knowledge" else need.index.upper()
    return f"{subject} {index}{about}" + (f" over {need.window:g} s" if need.window else "")


def in_words(need: Requirement, shown: Shown) -> str:
    share = f"{need.probability * 100:.6g}%"
    episodes = "every episode" if need.probability == 1 else f"{share} of the episodes"
    over = {
        "mixed": f"{share} of the time over all episodes",
        "ensemble": f"{'in' if need.index == 'settling' else 'throughout'} {episodes}",
        "temporal": f"{share} of the time in every episode",
    }[need.over]
    span = f", from {need.after:g} s" * bool(need.after) + f", until {need.before or 0:g} s" * bool(need.before)
    return f"{_what(need, shown)}, {over}{span}"


def _outcome(verdict: Verdict) -> str:
    if verdict.stopped:
        return "MISSED, control stopped"
    if verdict.void:
        return "MISSED, fallback flew" if verdict.flown_by_fallback else "MISSED, below horizon"
    return ("met" if verdict.met else "MISSED") + ", unsure" * verdict.unsure + " *" * verdict.too_few


def verdict_cells(verdict: Verdict, shown: Shown) -> list[str]:
    need = verdict.need
    unit = unit_of(need, shown)
    value, low, high, limit = (figure(x * unit.size) for x in (verdict.value, verdict.low, verdict.high, need.limit))
    bounded = math.isfinite(verdict.value)
    value = f"{value} {unit.name}" if bounded else "never" if need.index == "settling" else "lost"
    if need.in_every_episode:
        bounds = f"worst of {verdict.episodes:,}"
    elif math.isfinite(verdict.high):
        bounds = f"{low} to {high}"
    else:
        bounds = f"over {low}" if math.isfinite(verdict.low) else "-"
    margin = f"{verdict.margin:+,.0%}" if bounded and not verdict.void else "-"
    return [need.name, verdict.controller, _outcome(verdict), value, bounds, f"{limit} {unit.name}", margin]


def _too_few(verdict: Verdict) -> str:
    need = verdict.need
    what = f"a probability of {need.probability * 100:.6g}%"
    if need.in_every_episode:
        what = f"'every episode', which must stand for {NEARLY_ALL:.0%} of those that could be drawn"
    return f"* Too few episodes ({verdict.episodes:,}) for {what}: give --episodes {least_episodes(need)} or more."


def cautions(verdicts: Sequence[Verdict], episodes: int) -> list[str]:
    lines = [f"All figures are from fewer than {FEW} episodes ({episodes})."] * (episodes < FEW)
    lines += [_too_few(each) for each in verdicts if each.too_few and not each.void]
    if any(each.unsure and not each.too_few for each in verdicts):
        lines.append("A verdict is unsure while its limit lies between the bounds. More episodes narrow them.")
    for each in verdicts:
        if each.fallback_share:
            share = f"{figure(100 * each.fallback_share, 2)}% of the time that counts"
            rule = f"over {MOST_FALLBACK:.0%}, so the value is not its own" if each.flown_by_fallback else "allowed"
            lines.append(f"{each.need.name}: the fallback flew for {each.controller} for {share}, which is {rule}.")
        if each.stopped_share:
            share = f"{figure(100 * each.stopped_share, 2)}% of the time that counts"
            cause = "as the body ran away or the gyro did not move"
            lines.append(f"{each.need.name}: {each.controller} was stopped for {share}, {cause}.")
        if hidden := each.hidden:
            span = f"between {hidden.first:g} s and {hidden.last:g} s"
            advice = "; keep to the pass with `after` and `before`" * hidden.fails
            lines.append(f"{each.need.name}: its target is below the horizon {span}{advice}.")
    return list(dict.fromkeys(lines))


def conclusion(verdicts: Sequence[Verdict], who: str) -> str:
    """From one controller's verdicts."""

    def names(chosen: Sequence[Verdict]) -> str:
        return ", ".join(each.need.name for each in chosen)

    if not verdicts:
        return "The scenario has no requirements, so there is no verdict."
    if missed := [each for each in verdicts if not each.met]:
        lines = [f"{who} misses {len(missed)} of {len(verdicts)}: {names(missed)}."]
        if (share := max(each.fallback_share for each in missed)) > MOST_FALLBACK:
            lines.append(f"The fallback had the wheels for up to {share:.0%} of the judged time.")
        if (share := max(each.stopped_share for each in missed)) > MOST_FALLBACK:
            lines.append(f"A safety rule had stopped control for up to {share:.0%} of the judged time.")
        if any(each.hidden and each.hidden.fails for each in missed):
            lines.append("The target is below the horizon.")
        return " ".join(lines)
    if open_ones := [each for each in verdicts if each.unsure or each.too_few]:
        cause = "too few episodes" if all(each.too_few for each in open_ones) else "unsure"
        count = f"{len(open_ones)} of {len(verdicts)}"
        return f"{who} misses none, but {count} cannot be told yet ({cause}): {names(open_ones)}."
    return f"{who} meets {'the requirement' if len(verdicts) == 1 else f'all {len(verdicts)} requirements'}."


def margin_cells(margins: Margins) -> list[str]:
    def cell(margin: Margin, unit: str) -> str:
        if margin.value is None:
            return "not at rest"
        return f"{'' if margin.bounded else 'over '}{margin.value:.3g} {unit}"

    return [cell(margins.gain, "dB"), cell(margins.delay, "s")]


def response_cells(response: Response) -> list[str]:
    if not response.measured:
        return [response.axis, "lost command", "-", "-", "-"]
    bandwidth, crossover = response.bandwidth, response.crossover
    return [
        response.axis,
        f"{bandwidth:.3g} Hz" if bandwidth else "out of range",
        f"{crossover.frequency:.3g} Hz" if crossover else "out of range",
        f"{math.degrees(crossover.phase_margin):.0f}°" if crossover else "-",
        f"{20 * math.log10(response.peak_sensitivity):.1f} dB",
    ]
