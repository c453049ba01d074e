"""A scenario's environment: its sky, and how air and light meet the satellite's surface."""

from typing import TYPE_CHECKING

from neurosat_ros.spec.scenario import Scenario

if TYPE_CHECKING:
    from neurosat_ros.physics.sky import Sky

DRAG_COEFFICIENT = 2.2  # the usual one in free molecular flow
SPECULAR, DIFFUSE = 0.2, 0.1  # shares of the light that are reflected, typical of solar cells on aluminium


def sky_of(scenario: Scenario) -> "Sky":
    from neurosat_ros.physics.sky import shared_sky  # its libraries take half a second, which only an orbit pays

    return shared_sky(scenario.orbit, scenario.epoch, scenario.environment.j2)
