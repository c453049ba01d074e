"""Where the satellite, the Earth and the Sun are. Times are seconds from the epoch, and vectors are in the GCRS.

UT1 is taken to be UTC, and the pole not to wander: together at most 430 m on the ground.
"""

from datetime import datetime

import erfa
import numpy as np

from neurosat_ros.arrays import Array, Floats, dot, repeat, times
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.errors import UserError
from neurosat_ros.physics.body import runge_kutta
from neurosat_ros.physics.geomagnetism import field_at, gauss_coefficients
from neurosat_ros.spec.element_set import ElementSet, propagator
from neurosat_ros.spec.epoch import J2000, J2000_DAY
from neurosat_ros.spec.orbit import EARTH_GRAVITY, EARTH_RADIUS, J2, Orbit

TT_AHEAD = 69.184 / erfa.DAYSEC  # days, of UTC since 2017; the Sun moves 0.04 arcsec in a leap second
LONGEST_STEP = 2.0  # s, of the integrator; a low orbit is then right to millimetres a day


def _days(epoch: datetime, seconds: Floats) -> Floats:
    """UTC, since J2000."""
    return ((epoch - J2000).total_seconds() + seconds) / erfa.DAYSEC


def to_earth(epoch: datetime, seconds: Floats) -> Floats:
    """(times, 3, 3): from inertial axes to those that turn with the Earth."""
    days = _days(epoch, seconds)
    return np.asarray(erfa.c2t00b(J2000_DAY, days + TT_AHEAD, J2000_DAY, days, 0.0, 0.0))


def sun_position(epoch: datetime, seconds: Floats) -> Floats:
    """From the Earth's centre, as it is seen from there, m."""
    earth, _ = erfa.epv00(J2000_DAY, _days(epoch, seconds) + TT_AHEAD)
    light_time = np.linalg.norm(earth["p"], axis=-1, keepdims=True) / erfa.DC
    return np.asarray((earth["v"] * light_time - earth["p"]) * erfa.DAU)


def magnetic_field(epoch: datetime, seconds: Floats, position: Floats) -> Floats:
    """IGRF-14 in tesla, at positions and along axes that turn with the Earth."""
    year = J2000.year + _days(epoch, seconds).mean() / erfa.DJY
    return field_at(gauss_coefficients(year), position)


def from_elements(elements: ElementSet, epoch: datetime, seconds: Floats) -> Floats:
    """(times, 6): position and velocity by SGP4."""
    from sgp4.api import SGP4_ERRORS

    days = _days(epoch, seconds)
    faults, position, velocity = propagator(elements).sgp4_array(np.full(len(days), J2000_DAY), days)
    if faults.any():
        raise UserError(
            f"orbit: the elements give no orbit near the epoch {epoch:%Y-%m-%d}: {SGP4_ERRORS[faults.max()]}"
        )
    turn = to_earth(epoch, seconds).swapaxes(1, 2) @ erfa.rz(erfa.gmst82(J2000_DAY, days), np.eye(3))  # from TEME
    return 1e3 * np.hstack([times(turn, position), times(turn, velocity)])


def _orbit_step(j2: Array, _: None, state: Array, given: tuple[Array, Array]) -> tuple[Array, Array]:
    """A state is the position and the velocity."""

    def slope(state: Array, _: float) -> Array:
        position = state[..., :3]
        closeness = 1 / dot(position, position)[..., None]
        pull = -EARTH_GRAVITY * closeness * np.sqrt(closeness)
        bulge = 1.5 * j2 * EARTH_RADIUS**2 * closeness
        gravity = pull * (1 + bulge * (np.array([1, 1, 3]) - 5 * position[..., 2:] ** 2 * closeness)) * position
        return np.concatenate([state[..., 3:], gravity], axis=-1)

    step, count = given
    state = repeat(count, lambda state: runge_kutta(slope, state, step), state)
    return state, state


def propagate(start: Floats, seconds: Floats, oblate: bool) -> Floats:
    """(times, 6): two-body motion, with J2 about the z axis if `oblate`, from the state `start` at `seconds[0]`."""
    spans = np.diff(seconds, prepend=seconds[0])[:, None, None]
    counts = np.ceil(np.abs(spans) / LONGEST_STEP)
    given = spans / np.maximum(counts, 1), counts
    loop = Loop(_orbit_step, (), np.array([J2 * oblate]), None, start[None], (spans[0], counts[0]))
    return loop.run(given)[:, 0]


class Trajectory:
    """An orbit's position and velocity, for stretches of time that each begin where one before has been."""

    def __init__(self, orbit: Orbit, epoch: datetime | None, oblate: bool) -> None:
        self._orbit, self._epoch, self._oblate = orbit, epoch, oblate
        self._known = {} if orbit.element_set else {0.0: np.concatenate(orbit.start(epoch or J2000))}

    def over(self, seconds: Floats) -> Floats:
        """(times, 6) at rising times."""
        if self._orbit.element_set and self._epoch:
            return from_elements(self._orbit.element_set, self._epoch, seconds)
        first, nearest = float(seconds[0]), min(self._known, key=lambda time: abs(time - seconds[0]))
        if first != nearest:
            self._known[first] = propagate(self._known[nearest], np.array([nearest, first]), self._oblate)[-1]
        states = propagate(self._known[first], seconds, self._oblate)
        self._known[float(seconds[-1])] = states[-1].copy()
        return states
