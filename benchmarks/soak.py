"""Fly a bench whose driver holds its last command, while nodes are killed and paused at random. It is not part of CI.

    python benchmarks/soak.py [--minutes 10] [--blows 80]

It arms the run again after each stop, as an operator would. It fails if a torque stayed in force for longer than the
driver's time-out and a period, or if a restarted pid_fallback drove the wheels before it was armed.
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
from std_srvs.srv import Trigger

from neurosat_ros import load_satellite
from neurosat_ros.msg import AttitudeRate, ControlStatus, Heartbeat, WheelTorque
from neurosat_ros.nodes import network
from neurosat_ros.nodes.link.messages import LATCHED
from neurosat_ros.telemetry.recording import read_flight

sys.path.append(str(Path(__file__).parents[1] / "test"))
from bench_rig import Rig

PERIOD, SATELLITE = 0.02, "6u"
NODES = ("neurocontroller", "pid_fallback", "recorder", "watchdog")
BLOWS = [(node, blow) for node in NODES for blow in ("kill", "pause")]
AMPLITUDE, CYCLE = np.array([0.04, -0.03, 0.02]), 12.0  # rad/s and s, of the setpoint


class Bench:
    def __init__(self) -> None:
        node, self.blow = rclpy.create_node("soak", namespace="soak"), ("none", "")
        self.rig, self.ready = Rig(node, load_satellite(SATELLITE)), dict[str, int]()
        self.oldest: dict[tuple[str, str], float] = defaultdict(float)  # s for which a torque was in force
        self.gaps: dict[tuple[str, str], float] = defaultdict(float)  # s between two of pid_fallback's commands
        self.memory: dict[str, list[float]] = defaultdict(list)
        self.driven_at = self.commanded_at = 0.0
        self._setpoints = node.create_publisher(AttitudeRate, "rate_setpoint", 10)
        node.create_timer(0.1, self._steer)
        node.create_subscription(WheelTorque, "wheel_torque", self._on_torque, 400)
        node.create_subscription(Heartbeat, "heartbeat", self._on_heartbeat, 100)
        node.create_subscription(ControlStatus, "status", self._on_status, LATCHED)
        self._arm = node.create_client(Trigger, "arm")
        self.killed_at = np.inf  # of a pid_fallback whose successor has not been armed yet
        self.armings = self.unarmed_torques = 0
        rclpy.get_global_executor().add_node(node)

    def _on_status(self, status: ControlStatus) -> None:
        if status.state == ControlStatus.STOPPED and "until armed, as" in status.reason:  # never after a runaway
            self.armings, self.killed_at = self.armings + 1, np.inf
            self._arm.call_async(Trigger.Request())

    def _steer(self) -> None:
        x, y, z = (AMPLITUDE * np.sin(2 * np.pi * time.monotonic() / CYCLE)).tolist()
        self._setpoints.publish(AttitudeRate(x=x, y=y, z=z))

    def _on_torque(self, message: WheelTorque, info: dict[str, int]) -> None:
        now = info["source_timestamp"] / 1e9  # so that a hold-up of this script does not count
        if self.driven_at:
            self.oldest[self.blow] = max(self.oldest[self.blow], now - self.driven_at)
        self.driven_at = now * any(message.torque)
        self.unarmed_torques += self.driven_at > self.killed_at + PERIOD
        if message.header.frame_id != "watchdog":
            self.gaps[self.blow] = max(self.gaps[self.blow], now - (self.commanded_at or now))
            self.commanded_at = now

    def _on_heartbeat(self, beat: Heartbeat) -> None:
        if beat.state == Heartbeat.READY:
            self.ready[beat.role] = beat.process

    def spin(self, run: subprocess.Popen[bytes], seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end and run.poll() is None:
            rclpy.get_global_executor().spin_once()

    def nodes(self, run: subprocess.Popen[bytes]) -> dict[str, psutil.Process]:
        with suppress(psutil.Error):
            children = {child.pid: child for child in psutil.Process(run.pid).children()}
            return {role: children[pid] for role, pid in self.ready.items() if pid in children}
        return {}

    def strike(self, run: subprocess.Popen[bytes], blow: tuple[str, str], pause: float) -> None:
        self.blow, nodes = blow, self.nodes(run)
        for role, node in nodes.items():
            self.memory[role].append(node.memory_info().rss / 2**20)
        if blow[1] == "kill":
            nodes[blow[0]].kill()
            self.killed_at = time.time() if blow[0] == "pid_fallback" else self.killed_at
        else:
            nodes[blow[0]].suspend()
            self.spin(run, pause)
            nodes[blow[0]].resume()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--blows", type=int, default=80)
    args = parser.parse_args()
    network.enter("local")
    rclpy.init()
    rng, seconds, struck, bench = random.Random(0), 60 * args.minutes, Counter[tuple[str, str]](), Bench()
    with tempfile.TemporaryDirectory() as folder:
        bag, timing = Path(folder, "bag"), ("--period", str(PERIOD), "--duration", str(seconds))
        command = [sys.executable, "-m", "neurosat_ros", "run", "--plant", "hardware", "--satellite", SATELLITE]
        run = subprocess.Popen([*command, "--namespace", "soak", "--record", bag, *timing], stdout=subprocess.DEVNULL)
        while not bench.driven_at and run.poll() is None:
            bench.spin(run, 0.1)
        began = time.monotonic()
        for n in range(args.blows):
            bench.spin(run, began + (n + 0.5) * seconds / (args.blows + 1) - time.monotonic())
            while len(bench.nodes(run)) < len(NODES) and run.poll() is None:
                bench.spin(run, 0.1)
            if run.poll() is None:
                bench.strike(run, rng.choice(BLOWS), rng.uniform(0.05, 1))
                struck[bench.blow] += 1
        bench.spin(run, seconds)
        flight = read_flight(bag)

    errors = np.abs(flight.setpoint - flight.rate)[:, 0]
    print(f"Exit status {run.returncode} after {flight.time[-1]:.1f} s; the last command is {bench.rig.command}.")
    print(f"Error about x: median {np.nanmedian(errors):.2g} rad/s, largest {np.nanmax(errors):.2g} rad/s")
    for blow in BLOWS:
        figures = f"oldest torque {bench.oldest[blow]:.3f} s, longest gap {bench.gaps[blow]:.3f} s"
        print(f"{' '.join(blow):24}{struck[blow]:4} times: {figures}")
    for role, sizes in sorted(bench.memory.items()):
        thirds = ", ".join(f"{np.median(part):.0f}" for part in np.array_split(sizes, 3))
        print(f"{role:24}memory by thirds of the run: {thirds} MiB; largest {max(sizes):.0f}")
    limit = bench.rig.satellite.driver.stale_after(PERIOD) + PERIOD
    print(f"Oldest torque: {max(bench.oldest.values()):.3f} s, against a limit of {limit:.3f} s")
    print(f"Armed {bench.armings} times; {bench.unarmed_torques} torques came between a restart and `arm`")
    return int(
        run.returncode != 0
        or bench.unarmed_torques > 0
        or bench.rig.command.any()
        or max(bench.oldest.values()) > limit
    )


if __name__ == "__main__":
    sys.exit(main())
