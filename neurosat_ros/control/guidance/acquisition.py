"""What to do for an attitude target until the attitude has been found.

If the Sun's direction is known, the body turns until the Sun is where it would be at the target. That points an axis at
the Sun by sun sensors alone. If nothing is known, the body waits, and then turns slowly to bring a sensor's view onto
the Sun or clear of it. A satellite with keep-out cones does not, as it cannot tell what it would sweep across.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array
from neurosat_ros.physics.quaternions import shortest_turn, to_body, turned
from neurosat_ros.spec.satellite import Satellite

SEARCH_RATE = np.radians(1.0)  # rad/s; at most half of what the tracker and the body allow
SEARCH_AFTER = 10.0  # s without an attitude, or three of the tracker's periods
SEARCH_LEG = np.radians(250)  # about one axis; no whole or half turn, so that no two legs start alike
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))  # from one leg's axis to the next, which never repeats


class SearchParameters(NamedTuple):
    across: Array  # (2, 3) unit vectors across the axis of the sensor that searches
    rate: Array  # (1,) rad/s
    after: Array  # (1,) s
    in_eclipse: Array  # (1,) a flag: a tracker searches, which needs no sunlight
    may_turn: Array  # (1,) a flag: there are no cones
    may_roll: Array  # (1,) a flag: a roll about the Sun's direction may clear the tracker, and enters no cone

    @classmethod
    def of(cls, satellite: Satellite) -> "SearchParameters | None":
        """None if no turn could help."""
        tracker = satellite.tracker
        if not (tracker.has_exclusions or satellite.sun_sensors):
            return None
        axis = tracker.axis if tracker.has_exclusions else satellite.sun_sensors[0].axis
        return cls(
            across=np.linalg.svd(np.array([axis]))[2][1:],
            rate=np.array([min(SEARCH_RATE, (tracker.max_rate or np.inf) / 2, satellite.rate_limit / 2)]),
            after=np.array([max(SEARCH_AFTER, 3 * (tracker.period or 0))]),
            in_eclipse=np.array([tracker.has_exclusions]),
            may_turn=np.array([not satellite.keep_out]),
            may_roll=np.array([tracker.has_exclusions and all(cone.body == "sun" for cone in satellite.keep_out)]),
        )


def by_the_sun(attitude: Array, target: Array, sun: Array) -> Array:
    """The attitude nearest to this one that has the Sun where the target has it."""
    return turned(attitude, shortest_turn(to_body(target, sun), to_body(attitude, sun)))


def roll_about_the_sun(parameters: SearchParameters, waited: Array, target: Array, sun: Array) -> Array:
    """(3,) rad/s, in the target's frame. `waited` is the time without an attitude."""
    return (parameters.may_roll & (waited > parameters.after)) * parameters.rate * to_body(target, sun)


def search(parameters: SearchParameters, waited: Array, sunlit: Array) -> tuple[Array, Array]:
    """The flag that the body is to search, and its rate, (3,) rad/s."""
    searching = parameters.may_turn & (waited > parameters.after) & (sunlit | parameters.in_eclipse)
    heading = GOLDEN_ANGLE * np.floor(waited * parameters.rate / SEARCH_LEG)
    axis = np.cos(heading) * parameters.across[..., 0, :] + np.sin(heading) * parameters.across[..., 1, :]
    return searching, searching * parameters.rate * axis
