import numpy as np
import pytest

from helpers import ideal, scenario
from neurosat_ros import load_satellite, load_scenario
from neurosat_ros.spec.mass import check_inertia
from neurosat_ros.spec.yaml_file import to_yaml
from neurosat_ros.studies.monte_carlo.requirements.dispersion import draw_episode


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
