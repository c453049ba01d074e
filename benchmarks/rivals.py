"""Tune each classical controller for each satellite, fly all against the shipped network, and print Markdown tables.

python benchmarks/rivals.py FOLDER [--episodes 200]

The satellites are rigid, and the rivals are tuned for that. So this PID is not the fallback: its search starts with the
gyro heard in full.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from scoreboard import SUITES, neurosat

from neurosat_ros.control.models.loading import load_model
from neurosat_ros.spec.campaign import load_campaign
from neurosat_ros.spec.yaml_file import to_yaml

CASES = (("3u", 1.0), ("6u", 0.1))
RIVALS = ("pid", "feedback-linearization", "self-tuning")
TASKS = ("at_rest", "slow_turn", "zero_crossing", "ground_pass", "tumble")


def rigid_campaign(folder: Path) -> Path:
    campaign = load_campaign("standard").plain()
    campaign["suites"] = {name: campaign["suites"][name] for name in (*SUITES, *TASKS)}
    (path := folder / "rigid.yaml").write_text(to_yaml(campaign))
    return path


def prompt_pid(folder: Path) -> Path:
    """The fallback, with hardly any smoothing of the gyro. The search may raise it again."""
    fallback = load_model("pid")
    prompt = replace(fallback, weights=fallback.weights | {"smoothing": np.array([0.01])})
    (path := folder / "prompt.safetensors").write_bytes(prompt.to_bytes())
    return path


def study(folder: Path, satellite: str, period: float, episodes: int) -> dict[tuple[str, str], dict[str, float]]:
    """The summary's rows, by controller and suite. What the folder has is kept."""
    folder.mkdir(parents=True, exist_ok=True)
    given = ("--satellite", satellite, "--period", period, "--campaign", rigid_campaign(folder))
    models = [folder / f"{name}.safetensors" for name in RIVALS]
    for model in models:
        if not model.exists():
            start = ("--start", prompt_pid(folder)) if model.stem == "pid" else ()
            neurosat("train", model.stem, *given, *start, "--out", model)
    flown = ",".join([*map(str, models), "neural"])
    neurosat("bench", *given, "--episodes", episodes, "--controller", flown, "--jobs", 1, "--out", folder / "study")
    summary = pl.read_csv(folder / "study/summary.csv", infer_schema_length=None)
    return {(row["controller"], row["suite"]): row for row in summary.iter_rows(named=True)}


def table(head: list[str], rows: list[list[str]]) -> None:
    print(*("| " + " | ".join(row) + " |" for row in (head, ["---"] * len(head), *rows)), "", sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--episodes", type=int, default=200)
    args = parser.parse_args()
    cases = {
        f"`{name}`, {1 / period:g} Hz": study(args.folder / f"{name}-{period:g}", name, period, args.episodes)
        for name, period in CASES
    }

    rows = []
    for label, cells in cases.items():
        for task in TASKS:
            errors = [cells[name, task]["rms" if task == "tumble" else "settled"] for name in (*RIVALS, "neural")]
            drifts = [f"{np.degrees(cells[name, task]['drift']):.2g}" for name in ("pid", "neural")]
            ratios = [f"{errors[-1] / errors[n]:.2f}" for n in (0, 2)]
            rows.append(
                [
                    label * (task == TASKS[0]),
                    f"`{task}`",
                    *(f"{x:.2g}" for x in np.degrees(errors)),
                    *ratios,
                    ", ".join(drifts),
                ]
            )
    names = [f"`{name}`" for name in (*RIVALS, "neural")]
    table(["Satellite", "Suite", *names, "Over `pid`", "Over `self-tuning`", "Drift, deg: `pid`, `neural`"], rows)

    rows = []
    for rival in RIVALS:
        for n, (label, cells) in enumerate(cases.items()):
            suites = [suite for suite in SUITES if (rival, suite) in cells]
            over = {
                figure: [cells["neural", suite][figure] / cells[rival, suite][figure] for suite in suites]
                for figure in ("settled", "rms", "chatter")
            }
            settled, rms, chatter = (f"{np.exp(np.log(ratios).mean()):.2f}" for ratios in over.values())
            lost = ", ".join(str(sum(cells[name, suite]["lost"] for suite in suites)) for name in ("neural", rival))
            rows.append([f"`{rival}`" * (n == 0), label, settled, f"{max(over['settled']):.2f}", rms, chatter, lost])
    table(
        ["Rival", "Satellite", "Settled error", "In its worst suite", "rms error", "Chatter", "Lost: network, rival"],
        rows,
    )


if __name__ == "__main__":
    main()
