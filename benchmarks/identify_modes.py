"""How well `identify` finds modes and the gyro's delay, in logs of random flexible and rigid satellites.

python benchmarks/identify_modes.py [SEED]
"""

import sys
from typing import Any

import numpy as np

from neurosat_ros import load_satellite, simulate
from neurosat_ros.studies.identification import identify
from neurosat_ros.telemetry.measured import Telemetry

FLIGHTS = 60  # a third each with no, one and two modes
PERIOD, DURATION, STEP_EVERY = 0.1, 120, 6  # s
FREQUENCIES, SHARES, DAMPINGS = (0.2, 2.0), (0.05, 0.35), (0.003, 0.02)
LONGEST_DELAY = 0.06  # s
GYRO_NOISE, SPEED_NOISE = 3e-5, 0.1  # rad/s


def logged(truth: Any, rng: np.random.Generator) -> Telemetry:
    """Steps in rate under the PID. The rates are as the gyro reads them, and the commands are not logged."""
    nominal = load_satellite("6u")
    steps = [{"time": time, "rate": rng.uniform(-0.02, 0.02, 3)} for time in range(0, DURATION, STEP_EVERY)]
    keys = {"true_satellite": truth, "setpoints": steps, "duration": DURATION, "sample_period": 0.01}
    flight = simulate("steps", nominal, "pid", "pid", period=PERIOD, **keys)
    times = np.arange(1, DURATION, PERIOD)
    rates = np.column_stack([np.interp(times - truth.gyro.delay, flight.time, axis) for axis in flight.rate.T])
    speeds = np.column_stack([np.interp(times, flight.time, wheel) for wheel in flight.wheel_speeds.T])
    return Telemetry(times, rng.normal(rates, GYRO_NOISE), rng.normal(speeds, SPEED_NOISE))


def main() -> None:
    rng, nominal = np.random.default_rng(int(sys.argv[1]) if sys.argv[1:] else 0), load_satellite("6u")
    errors, delay_errors, missed, invented = [], [], 0, 0
    for number in range(FLIGHTS):
        modes = [
            {
                "frequency": np.exp(rng.uniform(*np.log(FREQUENCIES))),
                "damping": rng.uniform(*DAMPINGS),
                "axis": rng.normal(size=3),
                "share": rng.uniform(*SHARES),
            }
            for _ in range(number % 3)
        ]
        gyro = {"delay": rng.uniform(0.005, LONGEST_DELAY)}
        inertia = np.array(nominal.inertia) * rng.uniform(0.8, 1.5)
        truth = nominal.replace(inertia=inertia, modes=modes, gyro=gyro, wheels={"dynamic_imbalance": 2e-8})
        fitted = identify([logged(truth, rng)], nominal).satellite
        missed += max(len(truth.modes) - len(fitted.modes), 0)
        invented += max(len(fitted.modes) - len(truth.modes), 0)
        errors += [np.abs(mode.frequency / truth.mode_frequencies - 1).min() for mode in fitted.modes if modes]
        delay_errors.append(abs(fitted.gyro.delay - truth.gyro.delay))
    print(f"Modes: {len(errors)} found, {missed} missed, {invented} invented")
    print(f"Frequency: median error {np.median(errors):.2%}, worst {max(errors):.2%}")
    print(f"Delay: median error {1e3 * np.median(delay_errors):.1f} ms, worst {1e3 * max(delay_errors):.1f} ms")


if __name__ == "__main__":
    main()
