"""The ROS loop beside a bare round trip between two rclpy processes, in one run. Use an idle machine.

python benchmarks/latency.py [--rounds 5] [--seconds 20]
"""

import argparse
import multiprocessing
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import rclpy
from rclpy.executors import SingleThreadedExecutor

from neurosat_ros.msg import AttitudeRate, WheelTorque
from neurosat_ros.nodes import network
from neurosat_ros.telemetry.bag_files import read_messages
from neurosat_ros.telemetry.recording import read_flight

PERIOD = 0.01  # s


def echo() -> None:
    rclpy.init()
    node = rclpy.create_node("echo", namespace="latency")
    answers = node.create_publisher(WheelTorque, "pong", 10)
    node.create_subscription(
        AttitudeRate, "ping", lambda m: answers.publish(WheelTorque(header=m.header, torque=[0.0] * 4)), 10
    )
    rclpy.spin(node)


def bare_round_trip(seconds: float) -> float:
    """At the loop's own rate, since a process that has slept wakes more slowly than one that is kept busy."""
    other = multiprocessing.get_context("spawn").Process(target=echo)
    other.start()
    node, sent, trips = rclpy.create_node("asker", namespace="latency"), [0.0], []
    pings = node.create_publisher(AttitudeRate, "ping", 10)

    def ask() -> None:
        message, sent[0] = AttitudeRate(), time.monotonic()
        pings.publish(message)

    node.create_subscription(WheelTorque, "pong", lambda _: trips.append(time.monotonic() - sent[0]), 10)
    node.create_timer(PERIOD, ask)
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while len(trips) < seconds / PERIOD:
        executor.spin_once()
    other.kill()
    node.destroy_node()
    return median(trips)


def loop(seconds: float) -> tuple[float, int, int]:
    """The median time from `rate` to `wheel_torque`, the missed periods, and the PID's takeovers."""
    with tempfile.TemporaryDirectory() as folder:
        bag, timing = Path(folder, "bag"), ("--period", str(PERIOD), "--duration", str(seconds))
        run = [sys.executable, "-m", "neurosat_ros", "run", "--scenario", "sine", "--namespace", "latency"]
        subprocess.run([*run, "--record", bag, *timing], check=True, capture_output=True)
        reports = [
            {pair.key: pair.value for pair in message.status[0].values}
            for _, _, message in read_messages(bag, lambda connection: connection.topic == "/diagnostics")
        ]
        takeovers = sum(handover.commander == "pid" for handover in read_flight(bag).handovers)
    reports = [report for report in reports if "latency_median" in report]
    return median(float(report["latency_median"]) for report in reports), int(reports[-1]["missed_periods"]), takeovers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="the two take turns, so that both meet the same machine")
    parser.add_argument("--seconds", type=float, default=20)
    args = parser.parse_args()
    network.enter("local")
    rclpy.init()
    ratios = []
    for _ in range(args.rounds):
        bare, (latency, missed, takeovers) = bare_round_trip(args.seconds), loop(args.seconds)
        ratios.append(latency / bare)
        print(
            f"Loop {1e3 * latency:.2f} ms, bare round trip {1e3 * bare:.2f} ms, ratio {ratios[-1]:.2f}; "
            f"{missed} of {args.seconds / PERIOD:,.0f} periods missed, {takeovers} takeovers",
            flush=True,
        )
    print(f"Median ratio: {median(ratios):.2f}")


if __name__ == "__main__":
    main()
