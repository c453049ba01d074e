"""Speed beside Basilisk (`pip install bsk`), in processor time, in one run and on one core, with four wheels.

python benchmarks/physics.py [PYTHON]

In closed loop Basilisk takes one step a control period, and we our own. In open loop both take steps of 10 ms.
Given the Python of an environment that has another release of this package, it also compares with that release.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from Basilisk.architecture import messaging
from Basilisk.fswAlgorithms import attTrackingError, inertial3D, mrpFeedback, rwMotorTorque
from Basilisk.simulation import simpleNav
from timing import neurosat, use_one_core

from neurosat_ros import load_satellite

sys.path.append(str(Path(__file__).parents[1] / "examples" / "basilisk"))
from basilisk_satellite import BasiliskSatellite

STEP, STEPS, RUNS, RUN = 0.01, 10_000_000, 5000, 60
ORBIT, PERIOD = 5400, 0.1  # s
RATE, SPEED = [0.02, -0.01, 0.03], 100
SCENARIO = f"""
satellite: 6u
duration: {STEP * STEPS}
step: {STEP}
sample_period: 0.5
initial: {{rate: {RATE}, wheel_speeds: {[SPEED] * 4}}}
commands: [{{time: 0, wheel_torques: [1.3e-4, 1.4e-4, 1.2e-4, 1.5e-4]}}]
"""
STEPPING = """
import timeit, numpy as np, neurosat_ros as n
step = n.load_controller("neural", n.load_satellite("6u"), 0.1).step
sample = np.array([0.02, 0, 0]), np.zeros(3), np.ones(4)
print(min(timeit.repeat(lambda: step(*sample), number=300, repeat=20)) / 300)
"""
SATELLITE = load_satellite("6u")


def basilisk_steps_a_second(steps: int = 500_000) -> float:
    """Its start-up is left out, and it records nothing."""
    plant = BasiliskSatellite(SATELLITE, STEP, RATE, SPEED)
    plant.start()
    plant.command([1.3e-4, 1.4e-4, 1.2e-4, 1.5e-4])
    began = time.process_time()
    plant.run_until(STEP * steps)
    return steps / (time.process_time() - began)


def basilisk_run(duration: float) -> float:
    """The seconds that one run takes under Basilisk's own C controller at 10 Hz. It records nothing."""
    began = time.process_time()
    plant, count = BasiliskSatellite(SATELLITE, PERIOD, RATE, SPEED), len(SATELLITE.wheels)
    plant.process.addTask(plant.simulation.CreateNewTask("control", round(PERIOD * 1e9)))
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
    plant.run_until(duration)
    assert np.abs(plant.rate).max() < 1e-3, "its controller did not bring the satellite to rest"
    return time.process_time() - began


def beside_basilisk(folder: str) -> None:
    Path(folder, "long.yaml").write_text(SCENARIO)
    campaign = ("bench", "--controller", "neural", "--suite", "dispersed", "--duration", RUN, "--jobs", 1)
    neurosat(folder, "simulate", "sine", "--duration", 1)  # each loop is compiled once after an install
    neurosat(folder, "simulate", "long.yaml", "--duration", 1, "--csv", "long.csv")
    neurosat(folder, *campaign, "--episodes", 8, "--out", "first")
    for orbits in (1, 10):
        ours = neurosat(folder, "simulate", "sine", "--duration", orbits * ORBIT).seconds
        theirs = basilisk_run(orbits * ORBIT)
        print(f"{orbits} orbits in closed loop: {ours:.2f} s; Basilisk {theirs:.1f} s; ratio {theirs / ours:.1f}")
    ours = RUNS / neurosat(folder, *campaign, "--episodes", RUNS).seconds
    theirs = 60 / sum(basilisk_run(RUN) for _ in range(60))
    print(f"Campaign: {ours:.0f} runs of {RUN} s a second; Basilisk {theirs:.1f}; ratio {ours / theirs:.1f}")
    ours = STEPS / neurosat(folder, "simulate", "long.yaml", "--csv", "long.csv").seconds
    theirs = basilisk_steps_a_second()
    print(f"Open loop: {ours:,.0f} steps a second; Basilisk {theirs:,.0f}; ratio {ours / theirs:.1f}")


def first_flight_and_step(python: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        wait = neurosat(folder, "simulate", "demo", python=python).seconds
        return wait, float(subprocess.run([python, "-c", STEPPING], cwd=folder, check=True, capture_output=True).stdout)


def main() -> None:
    use_one_core()
    with tempfile.TemporaryDirectory() as folder:
        beside_basilisk(folder)
    for python in sys.argv[1:]:
        (wait, step), (their_wait, their_step) = map(first_flight_and_step, (sys.executable, python))
        print(f"First flight: {wait:.1f} s; the other release {their_wait:.1f} s; ratio {wait / their_wait:.2f}")
        print(
            f"A step: {step * 1e6:.1f} us; the other release {their_step * 1e6:.1f} us; ratio {their_step / step:.1f}"
        )


if __name__ == "__main__":
    main()
