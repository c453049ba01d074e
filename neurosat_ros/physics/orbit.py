"""Where the satellite, the Earth and the Sun are. Times are seconds from the epoch, and vectors are in the GCRS.

UT1 is taken to be UTC, and the pole not to wander: together at most 430 m on the ground.
"""

from datetime import datetime, timedelta

import erfa
import numpy as np

from neurosat_ros.arrays import Floats, times
from neurosat_ros.errors import UserError
from neurosat_ros.spec.element_set import ElementSet, propagator
from neurosat_ros.spec.epoch import J2000, J2000_DAY
from neurosat_ros.spec.orbit import EARTH_GRAVITY, EARTH_RADIUS, J2, Orbit

TT_AHEAD = 69.184 / erfa.DAYSEC  # days, of UTC since 2017; the Sun moves 0.04 arcsec in a leap second
TOLERANCE = 1e-12  # relative, of a step of the integrator: millimetres a day
IGRF_END = datetime(2030, 1, 1)  # the field is held from then on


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
    import ppigrf  # it brings pandas, which takes half a second

    radius = np.linalg.norm(position, axis=-1)
    up = position / radius[:, None]
    colatitude, longitude = np.arccos(up[:, 2]), np.arctan2(up[:, 1], up[:, 0])
    east = np.stack([-np.sin(longitude), np.cos(longitude), 0 * longitude], axis=-1)
    day = min(epoch.replace(tzinfo=None) + timedelta(seconds=round(seconds.mean())), IGRF_END)
    parts = ppigrf.igrf_gc(radius / 1e3, np.degrees(colatitude), np.degrees(longitude), day)
    return np.asarray(
        1e-9 * sum(part.T * axis for part, axis in zip(parts, (up, np.cross(east, up), east), strict=True))
    )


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


def _slope(_: float, state: Floats, j2: float) -> list[float]:
    x, y, z, *velocity = state.tolist()
    square = x * x + y * y + z * z
    pull, bulge = -EARTH_GRAVITY / square**1.5, 1.5 * j2 * EARTH_RADIUS**2 / square
    inward = pull * (1 + bulge * (1 - 5 * z * z / square))
    return [*velocity, inward * x, inward * y, (inward + 2 * pull * bulge) * z]


def propagate(start: Floats, seconds: Floats, oblate: bool) -> Floats:
    """(times, 6): two-body motion, with J2 about the z axis if `oblate`, from the state `start` at `seconds[0]`."""
    from scipy.integrate import solve_ivp

    found = solve_ivp(
        _slope, seconds[[0, -1]], start, "DOP853", seconds, args=(J2 * oblate,), rtol=TOLERANCE, atol=1e-9
    )
    return np.asarray(found.y.T)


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
