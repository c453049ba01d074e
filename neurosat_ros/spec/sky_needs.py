"""What in a satellite file cannot be simulated without knowing where the Earth or the Sun is."""

from collections.abc import Iterator
from typing import Literal

from neurosat_ros.spec.satellite import Satellite

ORBIT_ADVICE = "an orbit, such as {altitude: 500 km, inclination: 97 deg}"
EPOCH_ADVICE = "an epoch, such as 2026-06-21T09:30:00Z"


def _needs(satellite: Satellite) -> Iterator[tuple[str, Literal["sun", "earth"]]]:
    """Each key, with the body that it depends on."""
    for cone in satellite.keep_out:
        yield f"keep_out cone '{cone.name}'", cone.body
    if satellite.sun_sensors:
        yield "sun_sensors", "sun"
    if satellite.tracker.sun_exclusion:
        yield "star_tracker.sun_exclusion", "sun"
    if satellite.tracker.earth_exclusion is not None:
        yield "star_tracker.earth_exclusion", "earth"


def unmet_need(satellite: Satellite, orbit: bool, epoch: bool) -> str | None:
    """Why this satellite cannot be simulated in a scenario that has or lacks these, if it cannot."""
    for key, body in _needs(satellite):
        lacking = [ORBIT_ADVICE] * (not orbit) + [EPOCH_ADVICE] * (body == "sun" and not epoch)
        if lacking:
            return (
                f"the satellite's {key} cannot be simulated without the {body.capitalize()}: "
                f"give the scenario {', and '.join(lacking)}"
            )
    return None
