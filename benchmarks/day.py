"""A day in orbit beside Basilisk (`pip install bsk`), in one run and on one core. It takes about three minutes.

python benchmarks/day.py [--step 0.01]

Both fly the preset `day`, with control at 10 Hz and the same step of the integrator. Ours is the whole command with its
start-up, and Basilisk's only its stepping. Times are the processor's.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from neurosat_ros import load_scenario
from neurosat_ros.spec.yaml_file import to_yaml
from neurosat_ros.telemetry.flight import Flight

sys.path.append(str(Path(__file__).parents[1] / "examples" / "basilisk"))
from basilisk_orbit import BasiliskOrbit

ARRIVED = 120  # s; the first slew is over by then
# A child inherits its parent's peak of memory, so the command is started by a small process that reports on it.
METER = """import os, subprocess, sys
_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(bool(status))"""


def simulate(folder: Path, *words: object) -> tuple[float, float]:
    """The seconds and the megabytes that it takes."""
    command = [sys.executable, "-m", "neurosat_ros", "simulate", "day.yaml", "--csv", "day.csv", *map(str, words)]
    done = subprocess.run([sys.executable, "-c", METER, *command], cwd=folder, check=True, stdout=subprocess.PIPE)
    seconds, megabytes = map(float, done.stdout.split())
    return seconds, megabytes


def report(name: str, seconds: float, errors: np.ndarray, loads: np.ndarray) -> None:
    median, tail = np.degrees(np.percentile(errors, [50, 99.7]))
    print(
        f"{name:9}{seconds:6.1f} s   error: median {median:.4f}°, 99.7% {tail:.4f}°   fastest wheel {loads.max():.0%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--step", type=float, default=0.01)
    day = load_scenario("day").replace(step=parser.parse_args().step)
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    limits, first, took = day.satellite.per_wheel("max_speed"), round(ARRIVED / day.sample_period), {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "day.yaml").write_text(to_yaml(day.plain()))
        for mode in ("neural", "pid"):
            simulate(folder, "--mode", mode, "--duration", 1)  # the loop is compiled once after an install
            _, small = simulate(folder, "--mode", mode, "--duration", day.duration / 8)
            took[mode], large = simulate(folder, "--mode", mode)
            flight = Flight(day, pl.read_csv(folder / "day.csv"))
            report(mode, took[mode], flight.pointing_error[first:], np.abs(flight.wheel_speeds) / limits)
            print(f"{'':9}memory: {small:.0f} MB for three hours, {large:.0f} MB for the day")
    peer = BasiliskOrbit(day)
    peer.start()
    began = time.process_time()
    peer.run_until(day.duration)
    theirs = time.process_time() - began
    report("Basilisk", theirs, peer.errors[first:], np.abs(peer.speeds) / limits)
    print(f"Basilisk's time over ours: neural {theirs / took['neural']:.1f}, pid {theirs / took['pid']:.1f}")


if __name__ == "__main__":
    main()
