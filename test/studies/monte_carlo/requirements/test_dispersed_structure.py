import numpy as np
import pytest

from helpers import craft, ideal, scenario
from neurosat_ros import load_satellite, monte_carlo
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.studies.monte_carlo.requirements.dispersion import draw_episode, spread_in_words

GYRO = {"gyro_bandwidth": "20 %", "gyro_delay": "2 ms", "gyro_scale_error": "1 %", "gyro_misalignment": "0.1 deg"}


def test_modes_imbalance_and_the_gyro_are_drawn_within_their_dispersions():
    plan = scenario(load_satellite("imager"), 1, setpoints=[], dispersions=GYRO)
    drawn, stated = [draw_episode(plan, 0, n)[0].truth for n in range(100)], plan.satellite
    for figure, spread in (
        (lambda each: each.mode_frequencies / stated.mode_frequencies, 0.1),
        (lambda each: each.mode_dampings / stated.mode_dampings, 0.5),
        (lambda each: each.mode_couplings[0, 0] / stated.mode_couplings[0, 0], 0.05),
        (lambda each: each.per_wheel("static_imbalance") / stated.per_wheel("static_imbalance"), 0.3),
        (lambda each: each.gyro.bandwidth / stated.gyro.bandwidth, 0.2),
        (lambda each: each.gyro.delay, 0.002),
        (lambda each: np.array(each.gyro.scale_error), 0.01),
        (lambda each: np.degrees(each.gyro.misalignment), 0.1),
    ):
        changes = np.abs([figure(each) - figure(stated) for each in drawn])
        assert 0.9 * spread < changes.max() <= spread
    assert "mode frequency ±10%" in spread_in_words(plan)
    assert "mode" not in spread_in_words(scenario(craft(), 1, setpoints=[]))


@pytest.mark.parametrize("share", [0.9, 0.985])
def test_every_draw_leaves_the_hub_some_inertia(share):
    satellite = craft(modes=[{"frequency": 1, "axis": [1, 0, 0], "share": share}])
    plan = scenario(satellite, 1, setpoints=[], dispersions={"inertia": "30 %", "mode_coupling": "30 %"})
    for number in range(20):
        Satellite.model_validate(draw_episode(plan, 0, number)[0].truth.plain())


def test_none_as_an_earlier_release_stored_it_is_still_none():
    keys = "inertia wheel_gain wheel_axis friction delay lag gyro_bias initial_attitude initial_rate"
    stored = dict.fromkeys([*keys.split(), "initial_wheel_speed", "external_torque", "bearing_offset"], 0.0)
    plan = scenario(load_satellite("imager"), 1, setpoints=[], dispersions="none")
    assert scenario(plan.satellite, 1, setpoints=[], dispersions=stored) == plan
    assert draw_episode(plan, 0, 3)[0].truth == plan.satellite


def test_jitter_at_a_multiple_of_the_loops_rate_counts_in_a_verdict():
    """The wheel turns ten times a period, so every sample finds it at the same angle."""
    satellite = ideal(inertia=[0.1] * 3, star_tracker={}, wheel={"max_speed": 700}).plain()
    satellite["wheels"][0] |= {"dynamic_imbalance": 1e-6, "imbalance_direction": [1, -1, 0]}
    on_its_circle = -1e-6 / 0.1 * 200 * np.pi * np.array([1, 1, -2]) / np.sqrt(6)  # so that the body does not drift
    need = {"name": "steady", "error": "attitude", "index": "rpe", "window": 0.1, "limit": 5e-6, "after": 1}
    plan = scenario(
        satellite,
        2,
        initial={"rate": on_its_circle.tolist(), "wheel_speeds": [200 * np.pi, -200 * np.pi] * 2},
        setpoints=[{"time": 0, "attitude": [0, 0, 0, 1]}],
        requirements=[need],
        dispersions="none",
    )
    plan = plan.replace(true_satellite={"wheels": {"gain": 0}})
    verdict = monte_carlo(plan, controller="pid", episodes=2).row(0, named=True)
    assert verdict["value"] == pytest.approx(1e-6 / 0.1, rel=0.03) and not verdict["met"]
