"""One flight, with faults and a stop, over ROS, offline and through the C."""

import ctypes
import signal
import subprocess

import numpy as np
from std_srvs.srv import Trigger

from neurosat_ros import load_scenario
from neurosat_ros.arrays import tree_map
from neurosat_ros.control.cycle import handle
from neurosat_ros.control.models.loading import load_supervised
from neurosat_ros.control.runtime.stepper import Stepper, fill
from neurosat_ros.flight_code.files import flight_code
from neurosat_ros.simulation.rollout import pointing_parameters
from neurosat_ros.simulation.simulator import Simulator
from neurosat_ros.telemetry.recording import read_flight

SCENARIO = """
satellite:
  mass: 12
  inertia: [0.1, 0.12, 0.06]
  wheels: {layout: pyramid, max_torque: 7 mNm, max_momentum: 50 mNms, max_speed: 600, coulomb_friction: 0.1 mNm}
  thrusters: [{position: [0, 0.1, 0], direction: [0, 0, -1], max_force: 0.1 mN}]
  max_rate: 3 deg/s
duration: 3000
initial: {wheel_speeds: [430, 100, -430, 100]}
setpoints: [{time: 0, attitude: [0.05, 0, 0.1, 1]}]
faults: [{time: 3, kind: gyro_dropout, duration: 1}, {time: 8, kind: weak, wheel: 1, factor: 0.7}]
"""
BEFORE, AFTER = 150, 30  # samples before the stop, at least, and after it


class InPython:
    def __init__(self, plan):
        system = load_supervised("neural", plan.satellite, plan.period, "neural").pointing([pointing_parameters(plan)])
        self.stepper = Stepper(system.cycle, (), system.parameters, system.start(1), system.example_inputs())

    def step(self, measurement, request):
        for views, given in zip(self.stepper.inputs, (measurement, request), strict=True):
            fill(views, given)
        self.stepper.advance()
        return self.stepper.outputs.command.torque, self.stepper.outputs.command.thrusters

    def stop(self):
        tree_map(np.copyto, self.stepper.state, handle(self.stepper.state, np.ones(1, bool)))


class InC:
    def __init__(self, library):
        self.library, self.state = library, ctypes.create_string_buffer(200_000)
        library.neurosat_pointing_init(self.state)

    def step(self, measurement, request):
        given = request.attitude, request.rate, measurement.attitude, measurement.rate, measurement.wheel_speeds
        arrays = [np.array(each, np.float32) for each in (*given, np.zeros(4), np.zeros(1))]
        self.library.neurosat_pointing_step(self.state, *(each.ctypes.data_as(ctypes.c_void_p) for each in arrays))
        return arrays[-2:]

    def stop(self):
        self.library.neurosat_pointing_stop(self.state)


def built(plan, folder):
    for name, text in flight_code(plan.satellite, "test", plan.period, "neural", "neural", page=False).items():
        (folder / name).write_text(text)
    subprocess.run(["cc", "-shared", "-fPIC", "neurosat.c", "-lm", "-o", "built.so"], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "built.so"))


def fly(controller, plan, stop_at, samples):
    """Rows of the true attitude and rate."""
    simulator, rows = Simulator([plan]), []
    for n in range(samples):
        if n == stop_at:
            controller.stop()
        rows.append(np.concatenate([simulator.plant.state.attitude[0], simulator.plant.state.rate[0]]))
        torque, thrusters = controller.step(simulator.measurement, simulator.request)
        simulator.unload([], thrusters)
        simulator.step(torque[None])
    return np.array(rows)


def test_pointing_with_faults_and_a_stop_is_the_same_over_ros_offline_and_in_c(probe, tmp_path):
    (tmp_path / "plan.yaml").write_text(SCENARIO)
    run = probe.flying("--scenario", "plan.yaml", "--speed", "max")
    probe.wait_for(lambda: len(probe.torques) > BEFORE)
    assert probe.call(Trigger, "stop").success
    probe.wait_for(lambda: len(probe.torques) > BEFORE and not np.any([row[2] for row in probe.torques[-AFTER:]]))
    run.finish(signal.SIGINT)

    flight, plan = read_flight(tmp_path / "bag"), load_scenario(tmp_path / "plan.yaml")
    stopped = np.flatnonzero(flight.torque.any(axis=1))[-1] + 1
    thrust, samples = flight.table["thrust_0"].to_numpy(), stopped + AFTER // 2
    assert thrust[stopped - 1] > 0 and not thrust[stopped:].any()
    over_ros = np.hstack([flight.attitude, flight.rate])[:samples]

    # The zero of a stop may or may not reach the simulator before it flies the period that had been answered.
    offline = {at: fly(InPython(plan), plan, at, samples) for at in (stopped - 1, stopped)}
    stop_at = min(offline, key=lambda at: np.abs(offline[at] - over_ros).max())
    assert np.abs(offline[stop_at] - over_ros).max() < 1e-8
    assert np.abs(fly(InC(built(plan, tmp_path)), plan, stop_at, samples) - over_ros).max() < 2e-4
