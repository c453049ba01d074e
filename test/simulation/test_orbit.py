import numpy as np
import polars as pl
import pytest
from scipy.spatial.transform import Rotation

from helpers import ROOT, craft, ideal, neurosat, open_loop, read_csv, scenario
from neurosat_ros import load_controller, load_scenario
from neurosat_ros.control.models.loading import load_supervised
from neurosat_ros.control.runtime.phases import Proposer, Supervisor
from neurosat_ros.control.runtime.stepper import fill
from neurosat_ros.simulation.closed_loop import ClosedLoop
from neurosat_ros.simulation.rollout import pointing_parameters
from neurosat_ros.simulation.simulator import Simulator
from neurosat_ros.spec.yaml_file import read_yaml

DATA = ROOT / "test/data/orbit"
ORBIT = {"epoch": "2026-06-21T09:30:00Z", "orbit": {"altitude": 500e3, "inclination": "97.4 deg"}}
NADIR = [{"time": 0, "point": {"axis": [0, 0, 1], "at": "nadir"}}]
COUPLES = [
    {
        "position": (0.1 * side * np.eye(3)[n]).tolist(),
        "direction": (way * np.eye(3)[n - 1]).tolist(),
        "max_force": 0.01,
    }
    for n in range(3)
    for side in (1, -1)
    for way in (1, -1)
]


def columns(table, names):
    return np.column_stack([table[name] for name in names.split()])


def fly(satellite, duration, mode="neural", **keys):
    return ClosedLoop(scenario(satellite, duration, **keys), mode=mode).fly()


def test_libration_is_basilisks(tmp_path):
    neurosat("simulate", DATA / "libration.yaml", "--csv", "out.csv", cwd=tmp_path)
    ours, theirs = read_csv(tmp_path / "out.csv"), read_csv(DATA / "libration.csv")
    assert ours.dtype.names == (*theirs.dtype.names, "outside_x", "outside_y", "outside_z")
    for names, bound in (("wx wy wz", 1e-10), ("x y z", 0.1), ("vx vy vz", 0.01)):
        assert np.abs(columns(ours, names) - columns(theirs, names)).max() < bound
    found, expected = (Rotation.from_quat(columns(table, "qx qy qz qw")) for table in (ours, theirs))
    assert (found.inv() * expected).magnitude().max() < 1e-7


def test_the_csv_has_the_field_in_the_body_frame(tmp_path):
    head = "satellite: 3u\nduration: 6000\nsample_period: 100\ninitial: {rate: [0.01, 0, 0]}\n"
    (tmp_path / "s.yaml").write_text(head + (DATA / "sky.yaml").read_text())
    neurosat("simulate", "s.yaml", "--csv", "out.csv", cwd=tmp_path)
    ours, truth = read_csv(tmp_path / "out.csv"), read_csv(DATA / "sky.csv")
    field = Rotation.from_quat(columns(ours, "qx qy qz qw")).apply(columns(ours, "bx by bz"))
    assert np.abs(field - columns(truth, "field_x field_y field_z")).max() < 2e-9


def test_the_closed_loop_meets_the_same_torques_as_the_open_one():
    satellite = ideal("3u-coils", magnetorquers=[], wheel={"gain": 0}).plain()
    keys = {"initial": {"rate": [0.01, 0.02, -0.01]}, "sample_period": 0.25, **ORBIT}
    _, states = open_loop(scenario(satellite, 300, **keys))
    closed = fly(ideal("3u"), 300, true_satellite=satellite, setpoints=[{"time": 0}], **keys)
    _, free = open_loop(scenario(satellite, 300, initial=keys["initial"], sample_period=0.25))
    assert np.abs(closed.rate - states.rate).max() < 1e-4 * np.abs(free.rate - states.rate).max()


@pytest.mark.parametrize("mode", ["neural", "pid"])
def test_a_3u_goes_from_a_tumble_to_nadir_and_stays(mode):
    flight = ClosedLoop(load_scenario("nadir"), mode=mode).fly()
    late = flight.time > 4000
    down = -columns(flight.table, "x y z")[late]
    boresight = Rotation.from_quat(flight.attitude[late]).apply([0, 0, 1])
    assert np.linalg.norm(flight.rate[0] @ flight.scenario.satellite.inertia) > 2 * 2.4e-5 * 628
    assert np.degrees(np.linalg.norm(np.cross(boresight, down), axis=1) / np.linalg.norm(down, axis=1)).max() < 0.2
    assert np.all(np.sum(boresight * down, axis=1) > 0)
    assert np.abs(flight.wheel_speeds[-1]).max() < 0.5 * 628


def test_coils_keep_the_wheels_at_their_bias_where_without_them_they_fill():
    keys = {"setpoints": NADIR, "external_torque": [0, 1.5e-6, 0], "sample_period": 10, "step": 0.1, **ORBIT}
    unloaded, left = fly(craft("3u-coils"), 20000, **keys), fly(craft("3u-coils", magnetorquers=[]), 7000, **keys)
    assert np.abs(left.wheel_speeds[-1]).max() > 0.6 * 628
    assert 0 < unloaded.wheel_speeds[1400:].min() < unloaded.wheel_speeds.max() < 0.45 * 628
    assert np.degrees(unloaded.pointing_error[300:]).max() < 0.05
    assert np.abs(unloaded.table.select(pl.col("^dipole_.*$")).to_numpy()).max() <= 0.3 + 1e-12


def test_coils_also_detumble_under_a_rate_setpoint():
    flight = fly(craft("3u-coils"), 4000, setpoints=[{"time": 0}], initial={"rate": [0.7, 0, 0.3]}, step=0.05, **ORBIT)
    assert np.abs(flight.rate[-1]).max() < 1e-3


def test_thrusters_unload_twice_in_a_row_while_the_attitude_is_held():
    hold = [{"time": 0, "attitude": [0, 0, 0, 1]}]
    flight = fly(craft("6u", thrusters=COUPLES), 1200, setpoints=hold, external_torque=[1.5e-4, -1e-4, 0.5e-4])
    firing = flight.table.select(pl.col("^thrust_.*$")).to_numpy().any(axis=1)
    ends = np.flatnonzero(np.diff(firing.astype(int)) < 0)
    stored = np.linalg.norm(flight.stored_momentum, axis=1)
    assert len(ends) >= 2
    assert stored[ends].max() < 0.2 * stored.max()
    assert np.abs(flight.wheel_speeds).max() < 0.9 * 628
    assert np.degrees(flight.pointing_error).max() < 0.1


def test_a_station_is_followed_through_a_dropout_of_the_tracker():
    plan = load_scenario("pass").replace(faults=[{"time": 760, "kind": "tracker_dropout", "duration": 60}])
    flight = ClosedLoop(plan).fly()
    error = np.degrees(flight.pointing_error)
    assert error[(flight.time > 520) & (flight.time < 760)].max() < 0.05
    assert 0.01 < error[(flight.time > 760) & (flight.time < 1100)].max() < 0.2
    assert error[-1] < 0.05


def test_an_orbit_with_no_effects_changes_nothing_and_a_rate_may_follow_an_attitude():
    off = dict.fromkeys(["gravity_gradient", "residual_dipole", "drag", "sunlight"], False)
    keys = {"setpoints": [{"time": 0, "attitude": [0, 0.1, 0, 1]}, {"time": 10, "rate": [0.01, 0, 0]}]}
    here = fly(craft("6u"), 20, **keys)
    there = fly(craft("6u"), 20, environment=off, **keys, **read_yaml(DATA / "sky.yaml"))
    assert np.allclose(here.rate, there.rate, atol=1e-12)
    assert np.allclose(here.rate[-1], [0.01, 0, 0], atol=5e-4)
    assert np.isnan(here.pointing_error[100:]).all()


def test_a_setpoint_spins_the_wheels_down():
    flight = fly(craft("3u"), 30, setpoints=[{"time": 0, "rate": [0.1, 0, 0]}, {"time": 10, "spin_down": True}])
    assert np.abs(flight.wheel_speeds[95]).max() > 100
    assert np.abs(flight.wheel_speeds[-1]).max() < 2


def test_a_bearings_stated_offset_is_fed_forward_when_an_imu_gives_the_tilt():
    def error(rate):
        bench = craft("6u", bearing={"offset": [1.5e-5, 0, 0]}, driver={"rate": rate})
        return np.abs(fly(bench, 5, "pid", setpoints=[{"time": 0}]).rate).max()

    assert error("imu") < 0.6 * error("attitude_rate")


def test_the_parts_that_the_nodes_run_fly_as_the_rollout_does():
    plan = load_scenario("pass", duration=30).replace(sample_period=0.1)
    satellite, simulator = plan.satellite, Simulator([plan])
    supervisor = Supervisor(load_supervised("neural", satellite, 0.1, "neural").pointing([pointing_parameters(plan)]))
    network, rates = Proposer(load_controller("neural", satellite), supervisor.preparer), []
    for _ in range(simulator.last_index + 1):
        fill(supervisor.preparer.measurement, simulator.measurement)
        fill(supervisor.preparer.request, simulator.request)
        supervisor.prepare()
        command = supervisor.decide(network.advance())
        rates.append(simulator.plant.state.rate[0].copy())
        simulator.unload(command.coils, [])
        simulator.step(command.torque[None])
    assert np.abs(ClosedLoop(plan).fly().rate - rates).max() < 1e-9
