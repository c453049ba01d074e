from helpers import ideal, scenario
from neurosat_ros import load_satellite, load_scenario
from neurosat_ros.spec.idealised import taken_as_ideal
from neurosat_ros.spec.listing import listed
from neurosat_ros.spec.shown import SI, USUAL


def test_what_a_file_is_silent_on_is_named():
    assert taken_as_ideal(scenario(ideal(), 1, setpoints=[])) == [
        "a rigid body",
        "perfect wheels",
        "a perfect gyro",
        "no outside torque",
        "no faults",
    ]
    assert "a perfect star tracker, as the file lists no sensor of attitude" in taken_as_ideal(ideal(star_tracker=None))
    assert "an orbit without drag" in taken_as_ideal(load_scenario("imaging").replace(environment={"drag": False}))


def test_what_it_states_is_not():
    modes = [{"frequency": 1, "axis": [0, 1, 0], "share": 0.1}]
    gyro = {"noise": 1e-4, "bias": [1e-4, 0, 0], "delay": 0.01, "scale_error": 0.01}
    craft = load_satellite("6u").replace(modes=modes, gyro=gyro, wheels={"static_imbalance": "1 g mm"})
    assert taken_as_ideal(scenario(craft, 1, setpoints=[]))[:2] == ["a gyro without misalignment", "no outside torque"]


def test_a_listing_has_each_stated_key_with_its_unit():
    plan = load_scenario("imaging").replace(
        disturbances=[{"time": 0, "sine": {"amplitude": [1e-3, 0, 0], "period": 2}}]
    )
    usual = listed(plan, USUAL)
    assert usual["orbit.altitude"] == "500 km" and usual["orbit.inclination"] == "97.4 deg"
    assert usual["satellite.wheels[2].max_speed"] == "6000 rpm" and usual["satellite.max_rate"] == "5 deg/s"
    assert usual["satellite.star_tracker.noise"] == "20 arcsec"
    assert usual["disturbances[0].sine.amplitude"] == "[1, 0, 0] mN m"
    assert listed(plan, SI)["orbit.altitude"] == "500000 m"
