"""The dispersions of the attitude sensors, and of what the orbit's torques depend on."""

from typing import Any, TypeVar

import numpy as np

from neurosat_ros.spec.attitude_sensors import Magnetometer, StarTracker, SunSensor
from neurosat_ros.spec.orbit import Environment
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.studies.monte_carlo.requirements.dispersion.dice import Dice, as_tuples, spread_of

Sensor = TypeVar("Sensor", StarTracker, SunSensor, Magnetometer)


def orbital_keys(scenario: Scenario) -> dict[str, bool]:
    """Each of these dispersions, and whether the scenario has what it is of."""
    craft, effects = scenario.truth, scenario.environment
    senses = scenario.needs_outer_loop
    return {
        "tracker_misalignment": senses and craft.star_tracker is not None,
        "sun_sensor_misalignment": senses and bool(craft.sun_sensors),
        "magnetometer_bias": senses and scenario.dated and craft.has_magnetometer,
        "sensor_noise": senses and (craft.has_attitude_sensor or craft.has_magnetometer),
        "residual_dipole": scenario.dated and effects.residual_dipole,
        "center_of_mass": True,
        "air_density": bool(scenario.orbit and craft.size) and effects.drag,
    }


def _sensor(dice: Dice, varied: set[str], name: str, sensor: Sensor, field: str, key: str) -> Sensor:
    """`field` is its steady error, and `key` the dispersion of that."""
    changes: dict[str, Any] = {}
    if key in varied:
        changes[field] = as_tuples(getattr(sensor, field) + dice.vector(key, name=f"{name}_{field}"))
    if "sensor_noise" in varied:
        noise = np.multiply(sensor.noise, dice.scaled(f"{name}_noise", "sensor_noise", 1.0))
        changes["noise"] = as_tuples(noise) if noise.ndim else float(noise)
    return sensor.model_copy(update=changes)


def draw_orbital(dice: Dice, craft: Satellite) -> tuple[Satellite, Environment]:
    """These are drawn only where they apply, so that other scenarios' episodes do not depend on them."""
    scenario, environment = dice.scenario, dice.scenario.environment
    varied = {key for key, applies in orbital_keys(scenario).items() if applies and spread_of(scenario, key)}
    if not varied:
        return craft, environment
    changes: dict[str, Any] = {}
    if tracker := craft.star_tracker:
        changes["star_tracker"] = _sensor(dice, varied, "tracker", tracker, "misalignment", "tracker_misalignment")
    changes["sun_sensors"] = tuple(
        _sensor(dice, varied, f"sun_sensor_{number}", sensor, "misalignment", "sun_sensor_misalignment")
        for number, sensor in enumerate(craft.sun_sensors)
    )
    if craft.has_magnetometer:
        changes["magnetometer"] = _sensor(dice, varied, "magnetometer", craft.magnetometer, "bias", "magnetometer_bias")
    for key in ("residual_dipole", "center_of_mass"):
        if key in varied:
            changes[key] = as_tuples(getattr(craft, key) + dice.vector(key))
    if "air_density" in varied:
        density = dice.scaled("air_density", "air_density", environment.air_density)
        environment = environment.model_copy(update={"air_density": density})
    return craft.model_copy(update=changes), environment
