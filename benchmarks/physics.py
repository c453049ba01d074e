"""Speed beside Basilisk (`pip install bsk`), in one run and on one core: four wheels, a 10 ms step.

python benchmarks/physics.py
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from Basilisk.architecture import messaging
from Basilisk.fswAlgorithms import attTrackingError, inertial3D, mrpFeedback, rwMotorTorque
from Basilisk.simulation import simpleNav

from neurosat_ros import load_satellite

sys.path.append(str(Path(__file__).parents[1] / "examples" / "basilisk"))
from basilisk_satellite import BasiliskSatellite

STEP, STEPS, RUNS, RUN = 0.01, 10_000_000, 5000, 60
RATE, SPEED = [0.02, -0.01, 0.03], 100
SCENARIO = f"""
satellite: 6u
duration: {STEP * STEPS}
step: {STEP}
sample_period: 0.5
initial: {{rate: {RATE}, wheel_speeds: {[SPEED] * 4}}}
commands: [{{time: 0, wheel_torques: [1.3e-4, 1.4e-4, 1.2e-4, 1.5e-4]}}]
"""
SATELLITE = load_satellite("6u")


def neurosat(folder: str, *words: object) -> float:
    """The seconds that a command takes, start-up included."""
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "neurosat_ros", *map(str, words)], cwd=folder, check=True, capture_output=True
    )
    return time.perf_counter() - began


def basilisk_steps_a_second(steps: int = 500_000) -> float:
    """Its start-up is left out, and it records nothing."""
    plant = BasiliskSatellite(SATELLITE, STEP, RATE, SPEED)
    plant.start()
    plant.command([1.3e-4, 1.4e-4, 1.2e-4, 1.5e-4])
    began = time.perf_counter()
    plant.run_until(STEP * steps)
    return steps / (time.perf_counter() - began)


def basilisk_run() -> None:
    """One run under Basilisk's own C controller at 10 Hz."""
    plant, count = BasiliskSatellite(SATELLITE, STEP, RATE, SPEED), len(SATELLITE.wheels)
    plant.process.addTask(plant.simulation.CreateNewTask("control", 100_000_000))
    navigation, reference, error = simpleNav.SimpleNav(), inertial3D.inertial3D(), attTrackingError.attTrackingError()
    feedback, allocation = mrpFeedback.mrpFeedback(), rwMotorTorque.rwMotorTorque()
    body, wheels = messaging.VehicleConfigMsgPayload(), messaging.RWArrayConfigMsgPayload()
    body.ISCPntB_B = np.ravel(SATELLITE.inertia).tolist()
    wheels.numRW, wheels.GsMatrix_B = count, SATELLITE.axes.T.ravel().tolist()
    wheels.JsList, wheels.uMax = (SATELLITE.per_wheel(key).tolist() for key in ("inertia", "max_torque"))
    body_message, wheel_message = messaging.VehicleConfigMsg().write(body), messaging.RWArrayConfigMsg().write(wheels)
    feedback.K, feedback.P, feedback.Ki = 0.02, 0.05, -1
    allocation.controlAxes_B = np.eye(3).ravel().tolist()
    for inlet, outlet in (
        (navigation.scStateInMsg, plant.body.scStateOutMsg),
        (error.attNavInMsg, navigation.attOutMsg),
        (error.attRefInMsg, reference.attRefOutMsg),
        (feedback.guidInMsg, error.attGuidOutMsg),
        (feedback.vehConfigInMsg, body_message),
        (feedback.rwParamsInMsg, wheel_message),
        (feedback.rwSpeedsInMsg, plant.wheels.rwSpeedOutMsg),
        (allocation.vehControlInMsg, feedback.cmdTorqueOutMsg),
        (allocation.rwParamsInMsg, wheel_message),
        (plant.wheels.rwMotorCmdInMsg, allocation.rwMotorTorqueOutMsg),
    ):
        inlet.subscribeTo(outlet)
    for module in (navigation, reference, error, feedback, allocation):
        plant.simulation.AddModelToTask("control", module)
    plant.start()
    plant.run_until(RUN)
    assert np.abs(plant.rate).max() < 1e-3, "its controller did not bring the satellite to rest"


def basilisk_runs_a_second(runs: int = 60) -> float:
    began = time.perf_counter()
    for _ in range(runs):
        basilisk_run()
    return runs / (time.perf_counter() - began)


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "long.yaml").write_text(SCENARIO)
        neurosat(folder, "simulate", "demo", "--duration", 1)  # the kernels are compiled once after an install
        ours, theirs = STEPS / neurosat(folder, "simulate", "long.yaml", "--csv", "long.csv"), basilisk_steps_a_second()
        print(f"Open loop: {ours:,.0f} steps a second; Basilisk {theirs:,.0f}; ratio {ours / theirs:.1f}")
        options = ("--controller", "neural", "--suite", "dispersed", "--duration", RUN, "--jobs", 1)
        ours, theirs = RUNS / neurosat(folder, "bench", "--episodes", RUNS, *options), basilisk_runs_a_second()
        print(f"Campaign: {ours:.0f} runs of {RUN} s a second; Basilisk {theirs:.1f}; ratio {ours / theirs:.1f}")


if __name__ == "__main__":
    main()
