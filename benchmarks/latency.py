"""The ROS loop beside a bare round trip between two rclpy processes, in one run. Use an idle machine.

python benchmarks/latency.py
"""

import multiprocessing
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rclpy

from neurosat_ros.msg import AttitudeRate, WheelTorque
from neurosat_ros.nodes import network
from neurosat_ros.telemetry.bag_files import read_messages
from neurosat_ros.telemetry.recording import read_flight

PERIOD, TRIPS, SECONDS = 0.01, 2000, 120


def echo() -> None:
    rclpy.init()
    node = rclpy.create_node("echo", namespace="latency")
    answers = node.create_publisher(WheelTorque, "pong", 10)
    node.create_subscription(
        AttitudeRate, "ping", lambda m: answers.publish(WheelTorque(header=m.header, torque=[0.0] * 4)), 10
    )
    rclpy.spin(node)


def bare_round_trips() -> list[float]:
    """At the loop's own rate, since a process that has slept wakes more slowly than one that is kept busy."""
    other = multiprocessing.get_context("spawn").Process(target=echo)
    other.start()
    rclpy.init()
    node, sent, trips = rclpy.create_node("asker", namespace="latency"), [0.0], []
    pings = node.create_publisher(AttitudeRate, "ping", 10)

    def ask() -> None:
        message, sent[0] = AttitudeRate(), time.monotonic()
        pings.publish(message)

    node.create_subscription(WheelTorque, "pong", lambda _: trips.append(time.monotonic() - sent[0]), 10)
    node.create_timer(PERIOD, ask)
    executor = rclpy.get_global_executor()
    executor.add_node(node)
    while len(trips) < TRIPS:
        executor.spin_once()
    other.kill()
    rclpy.shutdown()
    return trips


def main() -> None:
    network.enter("local")
    bare = 1e3 * np.median(bare_round_trips())
    with tempfile.TemporaryDirectory() as folder:
        bag, timing = Path(folder, "bag"), ("--period", str(PERIOD), "--duration", str(SECONDS))
        run = [sys.executable, "-m", "neurosat_ros", "run", "--scenario", "sine", "--namespace", "latency"]
        subprocess.run([*run, "--record", bag, *timing], check=True, capture_output=True)
        reports = [
            {pair.key: pair.value for pair in message.status[0].values}
            for _, _, message in read_messages(bag, lambda connection: connection.topic == "/diagnostics")
        ]
        takeovers = sum(handover.commander == "pid" for handover in read_flight(bag).handovers)
    reports = [report for report in reports if "latency_median" in report]
    loop, missed = (
        1e3 * np.median([float(report["latency_median"]) for report in reports]),
        int(reports[-1]["missed_periods"]),
    )
    print(f"Rate to wheel_torque: median {loop:.2f} ms; bare round trip {bare:.2f} ms; ratio {loop / bare:.2f}")
    periods = float(reports[-1]["time"]) / PERIOD
    print(f"At {1 / PERIOD:.0f} Hz: {missed} of {periods:,.0f} missed ({missed / periods:.3%}); {takeovers} takeovers")


if __name__ == "__main__":
    main()
