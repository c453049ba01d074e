"""The processor time and memory that the nodes take at 50 Hz, in a simulation and on a bench with a 200 Hz gyro.

python benchmarks/node_load.py [--seconds 20] [--against OTHER/.venv/bin/neurosat]
"""

import argparse
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import rclpy
from rclpy.executors import SingleThreadedExecutor

from neurosat_ros import load_satellite
from neurosat_ros.msg import AttitudeRate, WheelTorque
from neurosat_ros.nodes import network

sys.path.append(str(Path(__file__).parents[1] / "test"))
from bench_rig import Rig

PERIOD, SATELLITE = 0.02, "6u"
WARM_UP = 100  # commands before the measurement
PLANTS = {"sim": ("--scenario", "sine", "--duration", "600"), "hardware": ("--satellite", SATELLITE)}


def measure(program: list[str], plant: str, seconds: float) -> dict[str, tuple[float, float]]:
    """Each node's share of a core, and its resident memory in MiB."""
    node, commands = rclpy.create_node("bench", namespace="load"), list[bytes]()
    node.create_subscription(WheelTorque, "wheel_torque", commands.append, 10, raw=True)
    if plant == "hardware":
        Rig(node, load_satellite(SATELLITE))
        setpoints = node.create_publisher(AttitudeRate, "rate_setpoint", 10)
        node.create_timer(1.0, lambda: setpoints.publish(AttitudeRate(x=0.02)))
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    with tempfile.TemporaryDirectory() as folder:
        options = ["--plant", plant, "--period", str(PERIOD), "--namespace", "load", "--record", "bag", *PLANTS[plant]]
        run = subprocess.Popen([*program, "run", *options], cwd=folder, stdout=subprocess.DEVNULL)
        while len(commands) < WARM_UP and run.poll() is None:
            executor.spin_once(0.1)
        nodes = psutil.Process(run.pid).children()
        for each in nodes:
            each.cpu_percent()  # starts the count
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            executor.spin_once(0.1)
        found = {each.name(): (each.cpu_percent() / 100, each.memory_info().rss / 2**20) for each in nodes}
        run.send_signal(signal.SIGINT)
        run.wait()
    node.destroy_node()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--against", help="the `neurosat` command of another version, which is measured in turn")
    args = parser.parse_args()
    network.enter("local")
    rclpy.init()
    programs = [[sys.executable, "-m", "neurosat_ros"], *([[args.against]] if args.against else [])]
    for plant in PLANTS:
        totals = []
        for program in programs:
            found = measure(program, plant, args.seconds)
            totals.append(sum(share for share, _ in found.values()))
            parts = ", ".join(f"{name} {share:.1%}" for name, (share, _) in sorted(found.items()))
            memory = sum(size for _, size in found.values())
            print(f"{plant}: {totals[-1]:.1%} of a core and {memory:.0f} MiB ({parts})", flush=True)
        if args.against:
            print(f"{plant}: {totals[0] / totals[1]:.2f} times the other version's processor time")


if __name__ == "__main__":
    main()
