"""Fly at 100 Hz while nodes are killed and paused at random, and report what that cost. It is not part of CI.

python benchmarks/soak.py [--minutes 30] [--blows 120]
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import rclpy
from diagnostic_msgs.msg import DiagnosticArray

from neurosat_ros.msg import WheelTorque
from neurosat_ros.nodes import network
from neurosat_ros.telemetry.recording import read_flight, read_messages
from neurosat_ros.telemetry.schemas import stamp_of

PERIOD = 0.01
# The simulator stands for the satellite, so it is paused but never killed.
BLOWS = [(node, blow) for node in ("neurocontroller", "pid_fallback", "recorder") for blow in ("kill", "pause")]
BLOWS.append(("simulator", "pause"))


class Watch:
    """Hears wheel_torque as a driver would."""

    def __init__(self, run: subprocess.Popen[bytes]) -> None:
        self.run, self.blow, self.heard = run, ("none", ""), 0.0
        self.gaps: dict[tuple[str, str], float] = defaultdict(float)
        self.missed: Counter[tuple[str, str]] = Counter()
        self.memory: dict[str, list[float]] = defaultdict(list)
        self.ready: dict[str, int] = {}
        self._stamp = 0
        node = rclpy.create_node("soak", namespace="soak")
        node.create_subscription(WheelTorque, "wheel_torque", self._on_torque, 400)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 100)
        rclpy.get_global_executor().add_node(node)

    def _on_torque(self, message: WheelTorque, info: dict[str, int]) -> None:
        now, stamp = info["source_timestamp"] / 1e9, stamp_of(message)  # so that a pause of this script is no gap
        if self.heard:
            self.gaps[self.blow] = max(self.gaps[self.blow], now - self.heard)
            self.missed[self.blow] += max(round((stamp - self._stamp) / 1e9 / PERIOD) - 1, 0)
        self.heard, self._stamp = now, stamp

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        values = {pair.key: pair.value for pair in message.status[0].values}
        if message.status[0].name.startswith("/soak/") and values["state"] == "ready":
            self.ready[values["role"]] = int(values["process"])

    def spin(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end and self.run.poll() is None:
            rclpy.get_global_executor().spin_once(0.02)

    def nodes(self) -> dict[str, psutil.Process]:
        with suppress(psutil.Error):
            children = {child.pid: child for child in psutil.Process(self.run.pid).children()}
            return {role: children[pid] for role, pid in self.ready.items() if pid in children}
        return {}

    def strike(self, rng: random.Random) -> None:
        self.blow, nodes = rng.choice(BLOWS), self.nodes()
        for role, node in nodes.items():
            self.memory[role].append(node.memory_info().rss / 2**20)
        victim = nodes[self.blow[0]]
        if self.blow[1] == "kill":
            victim.kill()
        else:
            victim.suspend()
            self.spin(rng.uniform(0.05, 1))
            victim.resume()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--blows", type=int, default=120)
    args = parser.parse_args()
    network.enter("local")
    rclpy.init()
    rng, seconds, struck = random.Random(0), 60 * args.minutes, Counter()
    with tempfile.TemporaryDirectory() as folder:
        bag, timing = Path(folder, "bag"), ("--period", str(PERIOD), "--duration", str(seconds))
        command = [sys.executable, "-m", "neurosat_ros", "run", "--scenario", "sine", "--namespace", "soak"]
        watch = Watch(subprocess.Popen([*command, "--record", bag, *timing], stdout=subprocess.DEVNULL))
        while not watch.heard and watch.run.poll() is None:
            watch.spin(0.1)
        began = time.monotonic()
        for n in range(args.blows):
            watch.spin(began + (n + 0.5) * seconds / (args.blows + 1) - time.monotonic())
            while len(watch.nodes()) < 4 and watch.run.poll() is None:
                watch.spin(0.1)
            watch.strike(rng)
            struck[watch.blow] += 1
        watch.spin(began + seconds - 1 - time.monotonic())
        watch.blow = ("none", "")  # the zero that ends a run comes after a gap of its own
        watch.spin(seconds)
        flight = read_flight(bag)
        recorded = sum(1 for _ in read_messages(bag, lambda connection: connection.topic == "/soak/rate"))

    samples = round(seconds / PERIOD) + 1
    print(f"Exit status {watch.run.returncode}. {samples - recorded:,} of {samples:,} samples are not in the bag.")
    errors = flight.table["setpoint_x"] - flight.table["wx"]
    print(f"Error about x: median {errors.abs().median():.2g} rad/s, largest {errors.abs().max():.2g} rad/s")
    for blow in BLOWS:
        print(
            f"{' '.join(blow):24}{struck[blow]:4} times: {watch.missed[blow]:6,} missed periods, "
            f"longest gap {watch.gaps[blow]:.3f} s"
        )
    for role, sizes in sorted(watch.memory.items()):
        thirds = ", ".join(f"{np.median(part):.0f}" for part in np.array_split(sizes, 3))
        print(f"{role:24}memory by thirds of the run: {thirds} MiB; largest {max(sizes):.0f}")


if __name__ == "__main__":
    main()
