"""A day in orbit beside Basilisk (`pip install bsk`), in one run and on one core. It takes under a minute.

python benchmarks/day.py [--step 0.01]

Both fly the preset `day`, with control at 10 Hz. Basilisk takes one step a control period, as its users do, and we our
own; `--step` sets both. Ours is the whole command with its start-up, and Basilisk's only its stepping.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from timing import neurosat, use_one_core

from neurosat_ros import load_scenario
from neurosat_ros.simulation.simulator import Simulator
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.spec.yaml_file import to_yaml
from neurosat_ros.telemetry.flight import Flight

sys.path.append(str(Path(__file__).parents[1] / "examples" / "basilisk"))
from basilisk_orbit import BasiliskOrbit
from basilisk_satellite import BasiliskSatellite

ARRIVED = 120  # s; the first slew is over by then
FINEST_STEP = 0.001  # s, of the flight that the integrators are held to
SHAKING = {
    "modes": [
        {"frequency": frequency, "damping": 0.005, "axis": axis, "share": 0.2}
        for frequency, axis in ((25, [1, 0, 0]), (40, [0, 1, 0]), (90, [0, 1, 1]))
    ],
    "wheels": {"static_imbalance": "0.1 g mm", "dynamic_imbalance": "10 g mm^2", "position": [0.02, 0.02, 0.1]},
    "gyro": {"bandwidth": 10, "delay": 0.005},
}


def report(name: str, seconds: float, errors: np.ndarray, loads: np.ndarray) -> None:
    median, tail = np.degrees(np.percentile(errors, [50, 99.7]))
    errors_in_words = f"error: median {median:.4f}°, 99.7% {tail:.4f}°"
    print(f"{name:16}{seconds:6.2f} s   {errors_in_words}   fastest wheel {loads.max():.0%}")


def fly(folder: Path, name: str, day: Scenario, mode: str) -> float:
    """The seconds that it takes."""
    (folder / "day.yaml").write_text(to_yaml(day.plain()))
    words = "simulate", "day.yaml", "--csv", "day.csv", "--mode", mode
    neurosat(folder, *words, "--duration", 1)  # the loop is compiled once after an install
    cost = neurosat(folder, *words)
    flight = Flight(day, pl.read_csv(folder / "day.csv"))
    errors = flight.pointing_error[flight.time >= ARRIVED]
    report(name, cost.seconds, errors, np.abs(flight.wheel_speeds) / day.satellite.per_wheel("max_speed"))
    print(f"{'':16}{cost.megabytes:6.0f} MB")
    return cost.seconds


def integration_errors(day: Scenario, their_step: float) -> tuple[float, float]:
    """Ours and Basilisk's, rad/s: the largest error of the rate in a minute of the same random commands.

    The wheels have no lag, delay or dry friction, which Basilisk lacks or treats in another way.
    """
    plain = dict.fromkeys(("lag", "delay", "coulomb_friction"), 0)
    satellite, rate, speed = day.satellite.replace(wheels=plain), (0.02, -0.01, 0.03), 200.0
    torques = np.random.default_rng(0).uniform(-0.1, 0.1, (600, 3)) * satellite.per_wheel("max_torque")

    def basilisk(step: float) -> np.ndarray:
        peer, rates = BasiliskSatellite(satellite, step, rate, speed), []
        peer.start()
        for count, torque in enumerate(torques, start=1):
            peer.command(torque)
            peer.run_until(count * day.period)
            rates.append(peer.rate)
        return np.array(rates)

    initial = {"rate": rate, "wheel_speeds": [speed] * 3}
    simulator, ours = Simulator([Scenario(satellite=satellite, duration=60, step=day.step, initial=initial)]), []
    for torque in torques:
        simulator.step(torque[None])
        ours.append(simulator.plant.state.rate[0].copy())
    exact = basilisk(FINEST_STEP)
    return np.abs(ours - exact).max(), np.abs(basilisk(their_step) - exact).max()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--step", type=float)
    day = load_scenario("day").replace(step=parser.parse_args().step)
    their_step = day.step or day.period
    use_one_core()
    with tempfile.TemporaryDirectory() as name:
        took = {mode: fly(Path(name), mode, day, mode) for mode in ("neural", "pid")}
        shaking = {mode: fly(Path(name), f"{mode}, shaking", day.replace(satellite=SHAKING), mode) for mode in took}
    peer = BasiliskOrbit(day.replace(step=their_step))
    peer.start()
    began = time.process_time()
    peer.run_until(day.duration)
    theirs = time.process_time() - began
    loads = np.abs(peer.speeds) / day.satellite.per_wheel("max_speed")
    report("Basilisk", theirs, peer.errors[round(ARRIVED / day.sample_period) :], loads)
    for mode, seconds in took.items():
        print(f"{mode}: Basilisk over ours {theirs / seconds:.1f}; shaking over rigid {shaking[mode] / seconds:.2f}")
    print("Error of the integration: ours {:.1e}, Basilisk's {:.1e} rad/s".format(*integration_errors(day, their_step)))


if __name__ == "__main__":
    main()
