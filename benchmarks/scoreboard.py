"""Train every method for one satellite, fly them all with `neurosat bench`, and print the scoreboard as Markdown.

python benchmarks/scoreboard.py FOLDER [--satellite 6u] [--episodes 250]
"""

import argparse
import json
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy.optimize import brentq

from neurosat_ros import load_controller, load_satellite
from neurosat_ros.control.contract import gains
from neurosat_ros.control.models.loading import load_model, shipped
from neurosat_ros.control.models.registry import BUILT_IN, LAWS
from neurosat_ros.learning.paper.tracking import TEXTBOOK
from neurosat_ros.spec.satellite import Satellite

PERIOD = 0.1
SUITES = ("nominal", "dispersed", "wheel_failure", "rough", "slews")


def neurosat(*words: object) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "neurosat_ros", *map(str, words)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def ziegler_nichols(satellite: Satellite) -> dict[str, np.ndarray]:
    """From the ultimate gain and period of an integrator behind the `nominal` suite's lag and delay."""
    lag, delay = (satellite.per_wheel(key).max() / PERIOD + 0.5 for key in ("lag", "delay"))
    frequency = brentq(lambda w: w * (delay + 0.5) + np.arctan(w * lag) - np.pi / 2, 1e-3, np.pi)  # rad a period
    kp, cycle = 0.6 * frequency * np.hypot(1, frequency * lag), 2 * np.pi / frequency
    return gains(kp=kp, ki=2 * kp / cycle, kd=kp * cycle / 8, **TEXTBOOK)


def step_time(source: str, satellite: Satellite) -> float:
    controller, rng, times = load_controller(source, satellite, PERIOD), np.random.default_rng(0), []
    for _ in range(300):
        sample, began = (*rng.normal(0, 1e-3, (2, 3)), rng.normal(0, 1, len(satellite.wheels))), time.perf_counter()
        controller.step(*sample)
        times.append(time.perf_counter() - began)
    return float(np.median(times))


def prepare(folder: Path, source: str) -> tuple[dict[str, str], dict[str, float]]:
    """Each controller's file, and the seconds that it took to train. What the folder has is kept."""
    satellite, timing = load_satellite(source), folder / "seconds.json"
    sources, seconds = {}, json.loads(timing.read_text()) if timing.exists() else {}
    for name in BUILT_IN:
        sources[name] = str(folder / f"{name}.safetensors")
        if name not in seconds:
            seconds[name] = neurosat("train", name, "--satellite", source, "--out", sources[name])
            timing.write_text(json.dumps(seconds))
        model = load_model(sources[name])
        if not shipped(name).exists() or name == "neural":
            unlearnt = replace(model, weights=LAWS[name].unlearnt(model.weights, len(satellite.wheels)))
            (folder / f"{name}-unlearnt.safetensors").write_bytes(unlearnt.to_bytes())
    sources["ziegler-nichols"] = str(folder / "ziegler-nichols.safetensors")
    Path(sources["ziegler-nichols"]).write_bytes(
        replace(load_model("pid"), weights=ziegler_nichols(satellite)).to_bytes()
    )
    return sources, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--satellite", default="6u")
    parser.add_argument("--episodes", type=int, default=250)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    sources, seconds = prepare(args.folder, args.satellite)
    common = ("bench", "--satellite", args.satellite, "--episodes", args.episodes, "--jobs", 1, "--controller")
    neurosat(*common, ",".join(sources.values()), "--suite", ",".join(SUITES), "--out", args.folder / "learnt")
    unlearnt = ",".join(map(str, sorted(args.folder.glob("*-unlearnt.safetensors"))))
    neurosat(*common, unlearnt, "--suite", "nominal", "--out", args.folder / "unlearnt")

    rows = pl.concat(
        pl.read_csv(args.folder / part / "summary.csv", infer_schema_length=None) for part in ("learnt", "unlearnt")
    )
    cell = {(row["controller"], row["suite"]): row for row in rows.iter_rows(named=True)}
    head = ["Controller", *SUITES, "rms", "Chatter", "Lost", "Unlearnt", "Training, s", "Step, µs"]
    print("| " + " | ".join(head) + " |\n" + "|---" * len(head) + "|")
    suites = [suite for suite in SUITES if ("pid", suite) in cell]
    for name in sorted(sources, key=lambda name: sum(np.log(cell[name, suite]["settled"]) for suite in suites)):
        over = {
            key: [cell[name, suite][key] / cell["pid", suite][key] for suite in suites]
            for key in ("settled", "rms", "chatter")
        }
        without = cell.get((f"{name}-unlearnt", "nominal"))
        texts = [
            f"`{name}`",
            *(f"{over['settled'][suites.index(suite)]:.2f}" if suite in suites else "" for suite in SUITES),
            *(f"{np.exp(np.log(over[key]).mean()):.2f}" for key in ("rms", "chatter")),
            str(sum(cell[name, suite]["lost"] for suite in suites)),
            f"{without['settled'] / cell[name, 'nominal']['settled']:.3g}" if without else "",
            f"{seconds[name]:.0f}" if name in seconds else "",
            f"{1e6 * step_time(sources[name], load_satellite(args.satellite)):.0f}",
        ]
        print("| " + " | ".join(texts) + " |")
    print(
        "\nThe PID's settled error, mrad/s:",
        ", ".join(f"{1e3 * cell['pid', suite]['settled']:.2g}" for suite in suites),
    )
    episodes = pl.read_csv(args.folder / "learnt" / "episodes.csv", infer_schema_length=None).filter(suite="nominal")
    placed, tuned = (
        (episodes.filter(controller=name)["rms"] ** 2).mean() for name in ("piecewise-linear", "ziegler-nichols")
    )
    print(f"Mean square error in nominal, (rad/s)^2: piecewise-linear {placed:.3g}, Ziegler-Nichols {tuned:.3g}")


if __name__ == "__main__":
    main()
