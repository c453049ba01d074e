"""What a simulation takes as ideal or absent, because its files are silent on it."""

from neurosat_ros.spec.requirements import Dispersions
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import Scenario

NEVER_MODELLED = (
    "thermal distortion, wheel harmonics beyond the first, light that the Earth reflects into sun sensors, "
    "the time that the flight computer takes, and loss of propellant"
)


def _lacking(thing: str, perfect: str, errors: dict[str, object]) -> list[str]:
    """`errors` are the thing's, by name; one that is zero or None is absent."""
    absent = [name for name, size in errors.items() if not size]
    if len(absent) == len(errors):
        return [perfect]
    words = f"{', '.join(absent[:-1])} or {absent[-1]}" if len(absent) > 1 else "".join(absent)
    return [f"{thing} without {words}"] if absent else []


def _of_wheels(craft: Satellite, spread: Dispersions) -> list[str]:
    def stated(*keys: str) -> bool:
        return any(craft.per_wheel(key).any() for key in keys)

    errors: dict[str, object] = {
        "imbalance": stated("static_imbalance", "dynamic_imbalance"),
        "friction": stated("coulomb_friction", "viscous_friction", "breakaway_friction"),
        "delay": stated("delay", "lag") or spread.delay or spread.lag,
        "speed noise": stated("speed_noise", "speed_resolution"),
    }
    return _lacking("wheels", "perfect wheels", errors) if craft.wheels else []


def _of_gyro(craft: Satellite, spread: Dispersions) -> list[str]:
    gyro = craft.gyro
    errors: dict[str, object] = {
        "noise": gyro.noise or gyro.noise_density or gyro.resolution,
        "bias": any(gyro.bias) or gyro.bias_walk or spread.gyro_bias,
        "delay": gyro.delay or gyro.bandwidth or spread.gyro_delay,
        "scale error": any(gyro.scale_error) or spread.gyro_scale_error,
        "misalignment": any(gyro.misalignment) or spread.gyro_misalignment,
    }
    return _lacking("a gyro", "a perfect gyro", errors)


def _of_attitude_sensors(craft: Satellite, spread: Dispersions) -> list[str]:
    if not craft.has_attitude_sensor:
        return ["a perfect star tracker, as the file lists no sensor of attitude"]
    found = []
    if tracker := craft.star_tracker:
        errors: dict[str, object] = {
            "noise": any(tracker.noises),
            "delay": tracker.delay,
            "misalignment": any(tracker.misalignment) or spread.tracker_misalignment,
            "a rate limit": tracker.max_rate,
            "blinding": tracker.has_exclusions,
        }
        found += _lacking("a star tracker", "a perfect star tracker", errors)
    if craft.sun_sensors and not any(sensor.noise for sensor in craft.sun_sensors):
        found.append("sun sensors without noise")
    if (craft.has_magnetometer or craft.magnetorquers) and not craft.magnetometer.noise:
        found.append("a magnetometer without noise")
    return found


def _of_surroundings(scenario: Scenario) -> list[str]:
    craft, effects = scenario.truth, scenario.environment
    if not scenario.orbit:
        pushed = any(scenario.external_torque) or scenario.disturbances or scenario.dispersions.external_torque
        return [] if craft.bearing else ["no torques of an orbit" if pushed else "no outside torque"]
    spread = scenario.dispersions
    off_centre = craft.size and (any(craft.center_of_mass) or spread.center_of_mass != 0)  # dispersed unless zero
    dipole = any(craft.residual_dipole) or spread.residual_dipole
    torques: dict[str, object] = {
        "gravity gradient": effects.gravity_gradient,
        "drag": effects.drag and effects.air_density and off_centre,
        "sunlight": effects.sunlight and off_centre and scenario.dated,
        "a residual dipole": effects.residual_dipole and dipole and scenario.dated,
    }
    return _lacking("an orbit", "an orbit without torques", torques)


def taken_as_ideal(subject: Satellite | Scenario) -> list[str]:
    """Short phrases, such as "a rigid body"."""
    scenario = subject if isinstance(subject, Scenario) else None
    craft = subject.truth if isinstance(subject, Scenario) else subject
    spread = scenario.dispersions if scenario else Dispersions()
    found = [] if craft.modes else ["a rigid body"]
    found += _of_wheels(craft, spread) + _of_gyro(craft, spread)
    if not scenario or scenario.needs_outer_loop:
        found += _of_attitude_sensors(craft, spread)
    if scenario:
        found += _of_surroundings(scenario) + ([] if scenario.faults else ["no faults"])
    return found


def ideal_in_a_line(subject: Satellite | Scenario) -> str:
    return f"Taken as ideal: {'; '.join(taken_as_ideal(subject)) or 'nothing that a file can state'}."
