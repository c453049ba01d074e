"""A verification as one self-contained HTML page, to hand in."""

from dataclasses import dataclass
from html import escape

import numpy as np

from neurosat_ros.spec.shown import Shown
from neurosat_ros.studies.monte_carlo.html import embedded, heading, paragraph, start, table
from neurosat_ros.studies.monte_carlo.requirements import plots, words
from neurosat_ros.studies.monte_carlo.requirements.inputs import ideal_section, inputs_section
from neurosat_ros.studies.monte_carlo.requirements.margins import Margins
from neurosat_ros.studies.monte_carlo.requirements.nominal import needs_sky
from neurosat_ros.studies.monte_carlo.requirements.response import Response
from neurosat_ros.studies.monte_carlo.requirements.results import KEPT_EPISODES, Results, Verdict
from neurosat_ros.studies.monte_carlo.requirements.study import CURVE_EPISODES, VerificationJob, value_column

MOST_SIDE_BY_SIDE = 3
_BOUNDS = """The value is the least limit that would have been met. Each bound on it holds with 95% confidence."""
_MARGINS = """The satellite was knocked and had to come to rest, while its wheels' true gain or delay was raised without
the controller being told. Each figure is the last step before the loop kept swinging or the fallback took over. They
are measured on the nominal satellite, and are no proof of stability."""
_RESPONSE = """A small sine of torque pushed the nominal satellite about each axis, and the wheels' true answer was
measured. The loop is broken where torque enters the body. The bandwidth is where T first falls by 3 dB. A network is
not linear, so it may answer a larger push otherwise."""
_NO_SKY = "Both were measured with a star tracker that is never blind, in place of any sun sensors, and with no cones."


@dataclass(frozen=True)
class Findings:
    """All that a verification has found."""

    job: VerificationJob
    results: Results
    verdicts: list[Verdict]
    margins: dict[str, Margins]  # by label; empty if they were not measured, like the next
    responses: dict[str, list[Response]]

    @property
    def label(self) -> str:
        """Of the last-named controller, which is the one on trial."""
        return self.results.labels[-1]

    @property
    def own_verdicts(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.controller == self.label]

    @property
    def conclusion(self) -> str:
        software = self.job.software[self.label]
        who = f"{self.label}, blended with the PID," if software.mode == "hybrid" else self.label
        who = f"The PID, which flew in place of {self.label}," if software.idle else who
        return words.conclusion(self.own_verdicts, who)

    @property
    def cautions(self) -> list[str]:
        lines = words.cautions(self.verdicts, self.results.episodes)
        idle = [label for label, software in self.job.software.items() if software.idle]
        lines += [f"In pid mode {label} never flies: its figures are the PID's." for label in idle]
        return lines + list(filter(None, [self.job.study.scenario.stale_orbit]))

    def margin_rows(self) -> list[list[str]]:
        return [[label, *words.margin_cells(own)] for label, own in self.margins.items()]


def _verdicts(findings: Findings, shown: Shown) -> list[str]:
    verdicts = findings.verdicts
    parts = [paragraph(findings.conclusion, "lead")]
    if verdicts:
        rows = [words.verdict_cells(verdict, shown) for verdict in verdicts]
        colours = ["missed" if not v.met else "open" if v.unsure or v.too_few else "met" for v in verdicts]
        parts.append(table(words.VERDICT_TITLES, rows, 3, colours))
    parts += [paragraph(line, "caution") for line in findings.cautions]
    if needs := findings.job.study.scenario.requirements:
        items = (f"<li><b>{escape(need.name)}</b>: {escape(words.in_words(need, shown))}</li>" for need in needs)
        parts += [paragraph(_BOUNDS), "<ul>", *items, "</ul>"]
    return parts


def _in_groups(labels: list[str]) -> list[list[str]]:
    return [labels[first : first + MOST_SIDE_BY_SIDE] for first in range(0, len(labels), MOST_SIDE_BY_SIDE)]


def _over_time(results: Results, shown: Shown) -> list[str]:
    study = results.study
    stretch = study.samples * study.scenario.period / len(study.curve_starts)
    of_first = f" The percentiles are of the first {CURVE_EPISODES:,} episodes." * (results.episodes > CURVE_EPISODES)
    figures = (plots.envelopes(results, labels, shown) for labels in _in_groups(results.labels))
    return [
        heading("Over time"),
        paragraph(f"Each point is an episode's largest value within {words.figure(stretch, 2)} s.{of_first}"),
        *(embedded(figure, "Percentiles of the errors, wheel speed and torque over time") for figure in figures),
    ]


def _of_kept(results: Results) -> str:
    return f" Of the first {KEPT_EPISODES:,} episodes." * (results.episodes > KEPT_EPISODES)


def _drivers(results: Results) -> list[str]:
    rows = []
    for need in results.study.scenario.requirements:
        for label in results.labels:
            values = results.rows(label)[value_column(need)]
            found = ", ".join(f"{name} ({rho:+.2f})" for name, rho in results.drivers(label, need))
            over = f"{(values > need.limit).sum():,} of {len(values):,}"
            rows.append([need.name, label, over, found or "none beyond chance"])
    explained = "Rank correlation with an episode's own value. A plus means that more of it is worse."
    section = [
        heading("What drives the results"),
        paragraph(explained + _of_kept(results)),
        table(["requirement", "controller", "episodes over the limit", "dispersions"], rows, 4),
    ]
    return section if rows else []


def _use_of(results: Results, label: str) -> dict[str, str]:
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


def _use(results: Results) -> list[str]:
    rows = [_use_of(results, label) for label in results.labels]
    return [
        heading("Torque, momentum and power" if "mean power" in rows[0] else "Torque and momentum"),
        paragraph(
            "The median / the worst episode, as shares of the limit of the busiest wheel. A controller is out of "
            f"command while the fallback has the wheels, or nobody.{_of_kept(results)}"
        ),
        table(list(rows[0]), [list(row.values()) for row in rows]),
    ]


def _loop(findings: Findings) -> list[str]:
    scenario, responses = findings.job.study.scenario, findings.responses
    if not responses:
        return []
    rows = [[label, *words.response_cells(each)] for label, own in responses.items() for each in own]
    groups = [{label: responses[label] for label in labels} for labels in _in_groups(list(responses))]
    closed = "attitude and rate loops" if scenario.points else "rate loop"
    fast = [f"{mode:.3g}" for mode in scenario.truth.mode_frequencies if mode > 0.5 / scenario.period]
    beyond = f" The modes at {', '.join(fast)} Hz are above half the loop's rate, and not measured." * bool(fast)
    return [
        heading("Frequency response"),
        paragraph(f"Of the {closed}. {_RESPONSE}{beyond}"),
        table(words.RESPONSE_TITLES, rows, 2),
        *(embedded(plots.bode(group, scenario), "The loop's frequency response about each axis") for group in groups),
        heading("Margins"),
        paragraph(_MARGINS),
        table(words.MARGIN_TITLES, findings.margin_rows()),
        *([paragraph(_NO_SKY)] if needs_sky(scenario.truth) else []),
    ]


def page(title: str, findings: Findings, again: str, shown: Shown) -> str:
    """`again` is the command that flies the worst episode."""
    results, label = findings.results, findings.label
    parts = [
        start(title),
        *_verdicts(findings, shown),
        *ideal_section(results.study.scenario),
        *_over_time(results, shown),
        *_drivers(results),
        heading("The worst episode"),
        paragraph(f"For {label} it is number {results.worst[label].episode}. To fly it again:"),
        f"<pre>{escape(again)}</pre>",
        *_use(results),
        *_loop(findings),
        *inputs_section(findings.job, results.episodes, shown),
    ]
    return "\n".join([*parts, "</html>\n"])
