"""The whole cycle with real attitude sensors, keep-out cones and the coils alone. SciPy works out the truth."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from neurosat_ros import UserError, load_attitude_controller, load_scenario, simulate
from neurosat_ros.control.models.loading import load_supervised
from neurosat_ros.control.pointing import PointingParameters
from neurosat_ros.control.runtime.phases import Supervisor
from neurosat_ros.control.safety.modes import Event
from neurosat_ros.simulation.simulator import Simulator
from neurosat_ros.spec.orbit import EARTH_RADIUS
from neurosat_ros.telemetry.plots import draw_flight
from neurosat_ros.telemetry.summary import summarise

DEPLOYMENT, SURVEY = (load_scenario(name).replace(requirements=None) for name in ("deployment", "survey"))
AT_REST = {"rate": [0, 0, 0]}


def point(axis, at):
    return [{"time": 0, "point": {"axis": axis, "at": at}}]


def fault(kind, **keys):
    return {"time": 0, "kind": kind} | keys


def without_a_tracker(**changes):
    """All of these share one compiled program, as each asks to detumble at some time."""
    setpoints = changes.pop("setpoints", [])
    setpoints = [*setpoints, {"time": 1e5, "detumble": True}] if setpoints else DEPLOYMENT.setpoints
    return simulate(DEPLOYMENT, mode="pid", setpoints=setpoints, **changes)


def degrees_to(flight, axis, columns):
    along, towards = Rotation.from_quat(flight.attitude).apply(axis), flight.table[columns].to_numpy()
    return np.degrees(np.arccos((along * towards).sum(axis=1) / np.linalg.norm(towards, axis=1)))


def to_the_sun(flight, axis):
    return degrees_to(flight, axis, ["sun_x", "sun_y", "sun_z"])


def speed(flight):
    return np.degrees(np.linalg.norm(flight.rate, axis=1))


def reasons(flight):
    return " ".join(each.reason for each in flight.handovers)


def test_a_satellite_with_no_tracker_detumbles_faces_the_sun_and_then_nadir():
    flight = without_a_tracker(duration="7 h")
    time, dark = flight.time, flight.table["eclipse"].to_numpy() > 0.5
    assert speed(flight)[0] > 14.9
    assert speed(flight)[3600:5400].max() < 1
    assert np.abs(flight.torque[time < 5400]).max() == 0
    assert np.median(to_the_sun(flight, [1, 0, 0])[5600:7200]) < 0.4
    error = np.degrees(flight.pointing_error)
    assert np.percentile(error[(time > 7500) & ~dark], 95) < 0.6
    assert np.percentile(error[(time > 7500) & dark], 95) < 2.5


def test_with_a_dead_gyro_the_coils_stop_a_tumble_and_the_wheels_keep_their_speeds():
    initial, faults = {"wheel_speeds": [300, -200, 100]}, [fault("gyro_dropout")]
    flight = without_a_tracker(setpoints=point([0, 0, 1], "nadir"), initial=initial, faults=faults, duration=6000)
    assert speed(flight)[4000:].max() < 1
    assert flight.wheel_speeds[-1] == pytest.approx(initial["wheel_speeds"], abs=3)


def test_without_its_magnetometer_a_tumble_is_left_alone():
    flight = without_a_tracker(faults=[fault("magnetometer_dropout")], duration=300)
    assert not flight.table.select("^dipole_.$").to_numpy().any()


def test_one_sun_sensor_finds_the_sun_and_points_at_it_with_no_attitude():
    faults = [fault("magnetometer_dropout"), *(fault("sun_sensor_dropout", sensor=n) for n in range(1, 6))]
    flight = without_a_tracker(setpoints=point([1, 0, 0], "sun"), initial=AT_REST, faults=faults, duration=1500)
    assert to_the_sun(flight, [1, 0, 0])[0] > 60
    assert np.median(to_the_sun(flight, [1, 0, 0])[1000:]) < 1
    assert np.isnan(flight.knowledge_error).all()
    assert "turns slowly" in reasons(flight)
    assert "by the Sun alone" in flight.handovers[-1].reason


def test_three_places_are_imaged_with_the_camera_off_the_sun():
    flight = simulate(SURVEY, mode="pid")
    assert 35 < to_the_sun(flight, [0, 0, 1]).min() < 40
    assert "goes around the keep-out cone 'camera'" in reasons(flight)
    overhead = np.searchsorted(flight.time, [520, 765, 965])
    assert np.degrees(flight.pointing_error[overhead]).max() < 0.05
    assert not flight.table["tracker_blind"].to_numpy()[overhead].any()
    assert any("cone 'camera': kept" in line for line in summarise(flight))
    labels = " ".join(label for panel in draw_flight(flight, "").axes for label in panel.get_legend_handles_labels()[1])
    assert all(word in labels for word in ("of the estimate", "tracker blind", "camera"))


def test_a_target_inside_a_cone_is_not_entered_and_the_status_says_why():
    flight = simulate(SURVEY, mode="pid", setpoints=point([0, 0, 1], "sun"), duration=200)
    assert to_the_sun(flight, [0, 0, 1]).min() > 35
    assert to_the_sun(flight, [0, 0, 1])[-1] < 39
    assert "target is inside or too near the keep-out cone 'camera'" in flight.handovers[-1].reason


def test_the_earth_pushes_a_held_axis_aside_and_lets_it_back():
    cone = {"name": "radiator", "axis": [0, 0, 1], "body": "earth", "angle": "10 deg"}
    star, start = {"right_ascension": "20 deg", "declination": "5 deg"}, Rotation.from_euler("yz", [85, 20], True)
    changes = {"setpoints": point([0, 0, 1], star), "initial": {"quaternion": start.as_quat()}, "duration": 4500}
    flight = simulate(SURVEY.replace(satellite={"keep_out": [cone]}, **changes), mode="pid")
    limb = np.degrees(np.arcsin(EARTH_RADIUS / np.linalg.norm(flight.table["x", "y", "z"].to_numpy(), axis=1)))
    assert (180 - degrees_to(flight, [0, 0, 1], ["x", "y", "z"]) - limb).min() > 10
    assert np.degrees(flight.pointing_error).max() > 60
    assert np.degrees(flight.pointing_error[-1]) < 0.1


def test_the_tracker_is_late_and_blind_as_its_file_says():
    tracker = {"noise": 0, "period": None, "delay": 0.23, "max_rate": "4 deg/s", "earth_exclusion": None}
    rate = np.radians([3.0, 0, 0])
    plan = SURVEY.replace(satellite={"star_tracker": tracker, "inertia": [0.1, 0.1, 0.1]}, initial={"rate": rate})
    plans = [
        plan.replace(initial={"rate": share * rate}, satellite={"size": None, "residual_dipole": None})
        for share in (1, 2)
    ]
    simulator, read, true, sun = Simulator(plans), [], [], []
    for _ in range(1200):
        read.append(simulator.measurement.attitude.copy())
        true.append(simulator.plant.state.attitude[0].copy())
        sun.append(simulator.measurement.model_sun[0].copy())
        simulator.step(np.zeros((2, 4)))
    then = Rotation.from_quat(true) * Rotation.from_rotvec(-0.23 * rate)
    angle, seen = np.degrees(np.arccos((then.apply([0, 1, 0]) * sun).sum(axis=1))), np.isfinite(read)[..., 0]
    assert (seen[:, 0] == (angle > 40)).all() and 0.5 < seen[:, 0].mean() < 0.9
    assert not seen[:, 1].any()
    assert (then[seen[:, 0]].inv() * Rotation.from_quat(np.array(read)[seen[:, 0], 0])).magnitude().max() < 1e-7


def test_python_points_by_sun_sensors_and_learns_the_biases():
    plan = DEPLOYMENT.replace(setpoints=point([0, 0, 1], "nadir"), initial=AT_REST)
    pointer, simulator = load_attitude_controller("pid", plan.satellite, 1.0), Simulator([plan])
    for _ in range(1500):
        seen, asked = simulator.measurement, simulator.request
        sky = {"model_sun": 1.5e11 * seen.model_sun, "model_field": seen.model_field, "position": seen.position}
        directions = seen.sun_directions.reshape(1, 6, 3)
        torque = pointer.step(
            asked.attitude, asked.rate, None, seen.rate, seen.wheel_speeds, seen.field, sun_directions=directions, **sky
        )
        simulator.unload(pointer.dipoles / 0.3, [])
        simulator.step(torque)
    assert pointer.found.all() and list(pointer.reason) == [""]
    assert pointer.magnetometer_bias[0] == pytest.approx(plan.truth.magnetometer.bias, abs=100e-9)
    assert pointer.gyro_bias[0] == pytest.approx(plan.truth.gyro.bias, abs=5e-5)
    with pytest.raises(UserError, match="need model_sun"):
        pointer.step(asked.attitude, asked.rate, None, seen.rate, seen.wheel_speeds, sun_directions=directions)


def test_the_coils_of_a_satellite_with_a_dead_gyro_are_off_once_it_is_stopped():
    satellite = DEPLOYMENT.satellite.replace(sun_sensors=None)
    supervisor = Supervisor(
        load_supervised("pid", satellite, 1.0, "pid").pointing([PointingParameters.of(satellite, 1.0)])
    )
    measurement, coils = supervisor.preparer.measurement, []
    supervisor.preparer.request.rate[:] = measurement.wheel_speeds[:] = 0
    for second in range(8):
        if second == 4:
            supervisor.handle(Event.STOP)
        measurement.field[:] = 3e-5, 1e-6 * second, 0
        supervisor.prepare()
        coils.append(supervisor.decide(None).coils.copy())
    assert coils[3][1] < -0.1  # against the field's rise
    assert not np.any(coils[4:])
