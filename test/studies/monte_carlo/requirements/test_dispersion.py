import numpy as np
import pytest

from helpers import ideal, scenario
from neurosat_ros import load_satellite, load_scenario, monte_carlo
from neurosat_ros.spec.mass import check_inertia
from neurosat_ros.spec.requirements import Dispersions
from neurosat_ros.spec.yaml_file import to_yaml
from neurosat_ros.studies.monte_carlo.requirements.dispersion import draw_episode, spread_in_words


def test_the_spread_is_the_scenarios_then_the_measured_then_the_usual():
    measured = load_satellite("3u").replace(uncertainty={"wheels": [{"gain": 0.01, "axis": 1.0}] * 3})
    plan = scenario(measured, 1, setpoints=[], dispersions={"wheel_axis": "2 deg"})
    truths = [draw_episode(plan, 0, n)[0].truth for n in range(300)]
    assert np.std([each.wheels[0].gain for each in truths]) == pytest.approx(0.01, rel=0.15)
    assert np.degrees(np.arccos(min(each.wheels[0].axis[0] for each in truths))) == pytest.approx(2, rel=0.03)
    assert np.ptp([each.inertia[2][2] for each in truths]) == pytest.approx(0.2 * 0.0075, rel=0.05)
    for each in truths:
        check_inertia(np.array(each.inertia))
    assert draw_episode(plan.replace(dispersions="none"), 0, 7)[0].truth == measured


def test_a_dispersion_is_noted_as_it_was_applied():
    plan = scenario(ideal(), 10, setpoints=[], dispersions={"delay": "30 ms"})
    episode, drawn = draw_episode(plan, 0, 0)
    assert [drawn[f"{name}_delay"] for name in plan.truth.joint_names] == episode.truth.per_wheel("delay").tolist()


def test_a_written_scenario_keeps_what_its_true_satellite_lacks(tmp_path):
    plan = scenario(load_satellite("6u").replace(max_rate=0.2), 10, true_satellite=ideal("6u"), setpoints=[])
    (tmp_path / "worst.yaml").write_text(to_yaml(plan.plain()))
    assert load_scenario(tmp_path / "worst.yaml").truth.plain() == plan.truth.plain()


def test_sensors_and_surroundings_are_dispersed_in_the_truth_alone():
    stated = {"tracker_misalignment": "30 arcsec", "sensor_noise": "50 %", "center_of_mass": "5 mm"}
    tracker = {"star_tracker": {"noise": [1e-4, 2e-4, 3e-4]}}
    plan = load_scenario("deployment").replace(satellite=tracker, true_satellite=tracker, dispersions=stated)
    episodes = [draw_episode(plan, 0, number)[0] for number in range(100)]
    for figure, spread in [
        (lambda each: each.truth.star_tracker.misalignment[1], np.radians(30 / 3600)),
        (lambda each: each.truth.star_tracker.noise[2], 1.5e-4),
        (lambda each: each.truth.sun_sensors[4].misalignment[0], np.radians(0.5)),
        (lambda each: each.truth.sun_sensors[4].noise, np.radians(0.25)),
        (lambda each: each.truth.magnetometer.bias[0], 1e-6),
        (lambda each: each.truth.residual_dipole[1], 0.3 * np.hypot(0.01, 0.005)),
        (lambda each: each.truth.center_of_mass[2], 0.005),
        (lambda each: each.environment.air_density, 0.5),
    ]:
        changes = np.array([figure(each) for each in episodes]) - figure(plan)
        assert [changes.min(), changes.max()] == pytest.approx([-spread, spread], rel=0.1)
    assert all(each.satellite == plan.satellite for each in episodes)
    assert draw_episode(plan.replace(dispersions="none"), 0, 7)[0].truth == plan.truth
    assert "magnetometer bias ±1 µT" in spread_in_words(plan)
    assert spread_in_words(load_scenario("review")).endswith("friction ±30%")


def test_each_episode_of_a_batch_flies_in_its_own_air():
    """Drag alone acts, on a body that is held still, so its wheels fill in proportion to the density."""
    effects = {"gravity_gradient": False, "residual_dipole": False, "sunlight": False}
    plan = load_scenario("imaging").replace(
        duration=100,
        satellite=ideal("3u-coils", magnetorquers=None, star_tracker={}),
        orbit={"altitude": "200 km"},
        setpoints=[{"time": 0, "attitude": [0, 0, 0, 1]}],
        environment=effects,
        dispersions=Dispersions.model_validate("none").plain() | {"air_density": 0.9},
        requirements=[{"name": "stored", "error": "momentum", "limit": "30 mNms"}],
    )
    rows = monte_carlo(plan, controller="pid", episodes=8, by_episode=True)
    filled = (rows["requirement: stored"] / (1 + rows["air_density"])).to_numpy()
    assert rows["air_density"].std() > 0.2 and filled == pytest.approx(filled.mean(), rel=0.05)
