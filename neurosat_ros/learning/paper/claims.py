"""Set each of the paper's claims beside its measurement, as a table and as figures."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from neurosat_ros.learning.paper.experiments import ELMAN, PERIODS, PIDS, SIZES, TEACHER, Results, elman_label
from neurosat_ros.telemetry.plots import add_legend, new_figure, trace

NEAR = 1.5  # an error up to this many times the paper's has reached it
HARDLY = 1.25  # growth of the error under a changed plant
BADLY = 1.25  # error over that of a controller which suits the pulses
ASSUMED = (
    "The paper gives no satellite and no units. The networks learn from the satellite exactly as in its file, at "
    "0.1 s for claims 1 and 2. A network's error is its rms over full torque, Ts is the "
    f"period in seconds, and a tracking error is the rms of the true rate. 'Near' allows {NEAR:g} times the paper's "
    f"figure; 'hardly' is less than {HARDLY - 1:.0%} more error, and 'badly' is {BADLY - 1:.0%} more. "
    "The changed plant has 30% more inertia and 15% less torque. "
    "Each PID was tuned on the flight itself, and tested on other noise."
)


class Claim(NamedTuple):
    claim: str
    measured: str
    held: bool


def _training(results: Results) -> list[Claim]:
    small, large = (elman_label(*size) for size in SIZES)
    curve, new = np.array(results.curves[large]), results.held_out
    reached = f"0.1 at epoch {np.argmax(curve <= 0.1) + 1}, " * bool(curve.min() <= 0.1)
    return [
        Claim(
            "1. Elman reaches an error near 0.1 (154 epochs)",
            f"{reached}{curve[-1]:.2g} after {len(curve):,}; {new[large]:.2g} on new data, "
            f"where no output would score {results.teacher:.2g}",
            new[large] < NEAR * 0.1,
        ),
        Claim(
            "1. 24 units and 2,576 points beat 8 and 256",
            f"{new[large]:.2g} against {new[small]:.2g} on new data",
            new[large] < new[small],
        ),
        Claim(
            "2. The inverse network reaches about 0.02",
            f"{results.curves['inverse'][-1]:.2g}; {new['inverse']:.2g} on new data",
            new["inverse"] < NEAR * 0.02,
        ),
    ]


def claims(results: Results) -> list[Claim]:
    found, error, first = _training(results), results.error, PERIODS[0]
    for period in PERIODS:
        for pid in PIDS:
            of_elman, of_pid = error("sine", period, ELMAN), error("sine", period, pid)
            found.append(
                Claim(
                    f"3. Elman tracks a sine better than a {pid}, Ts = {period:g}",
                    f"{of_elman:.2g} against {of_pid:.2g} rad/s; its teacher {error('sine', period, TEACHER):.2g}",
                    of_elman < of_pid,
                )
            )
    for period in PERIODS:
        growth = {name: error("changed", period, name) / error("sine", period, name) for name in (ELMAN, *PIDS)}
        measured = "error times " + ", ".join(f"{factor:.2f} ({name})" for name, factor in growth.items())
        found.append(
            Claim(f"4. A changed plant hardly affects Elman, Ts = {period:g}", measured, growth[ELMAN] < HARDLY)
        )
    for pid in PIDS:
        of_pid, own, of_elman = (
            error("pulses", first, pid),
            error("own pulses", first, pid),
            error("pulses", first, ELMAN),
        )
        measured = f"{of_pid:.2g} rad/s, against {own:.2g} when tuned on pulses and {of_elman:.2g} for Elman"
        found.append(
            Claim(f"5. A {pid} tuned on the sine does badly on pulses", measured, of_pid > BADLY * min(own, of_elman))
        )
    return found


def markdown(found: list[Claim]) -> str:
    rows = [f"| {claim} | {measured} | {'held' if held else 'failed'} |" for claim, measured, held in found]
    return "\n".join(["| Claim | Measured | Verdict |", "|---|---|---|", *rows, "", ASSUMED, ""])


def _learning(results: Results) -> Figure:
    figure, (panel,) = new_figure(1, "The paper's claims 1 and 2: training error", height=4)
    for label, curve in results.curves.items():
        panel.plot(np.arange(1, len(curve) + 1), curve, label=label)
    panel.plot([154, 40_000], [0.1, 0.02], "k*", markersize=11, label="the paper: Elman, inverse")
    panel.set(xscale="log", yscale="log", xlabel="epoch", ylabel="rms error, of full torque")
    add_legend(panel)
    return figure


def _flights(results: Results, title: str, rows: list[tuple[str, float]], rates: bool = False) -> Figure:
    figure, panels = new_figure(len(rows), title, height=2.6)
    for panel, (flown, period) in zip(panels, rows, strict=True):
        for name in (ELMAN, *PIDS):
            times, setpoints, flown_rates = results.tracks[flown, period, name]
            trace(panel, times, 1e3 * (flown_rates if rates else setpoints - flown_rates)[:, 0, 0], label=name)
        if rates:
            trace(
                panel,
                times,
                1e3 * setpoints[:, 0, 0],
                color="black",
                linestyle="--",
                label="setpoint",
                drawstyle="steps-post",
            )
        panel.set(ylabel=f"{'rate' if rates else 'error'} about x (mrad/s)", xlim=(0, 160))
        panel.set_title(f"{'changed plant' if flown == 'changed' else flown}, Ts = {period:g}", fontsize=10)
        add_legend(panel)
    panels[-1].set_xlabel("time (s)")
    return figure


def figures(results: Results) -> dict[str, Figure]:
    return {
        "training": _learning(results),
        "sine": _flights(
            results,
            "The paper's claim 3: Elman tracks a sine better than a PID",
            [("sine", period) for period in PERIODS],
        ),
        "changed": _flights(
            results,
            "The paper's claim 4: a changed plant hardly affects Elman",
            [("sine", PERIODS[0]), ("changed", PERIODS[0])],
        ),
        "pulses": _flights(
            results,
            "The paper's claim 5: a PID tuned on the sine does badly on pulses",
            [("pulses", PERIODS[0])],
            rates=True,
        ),
    }
