"""All about the satellite that does not depend on its attitude: worked out ahead on a coarse grid, and interpolated."""

from collections.abc import Callable
from datetime import datetime
from functools import cache, lru_cache
from typing import Any, NamedTuple

import erfa
import numpy as np

from neurosat_ros.arrays import Array, Floats, times, tree_map, when
from neurosat_ros.physics import orbit as ephemeris
from neurosat_ros.physics.interpolation import Curve, Local
from neurosat_ros.physics.quaternions import length, unit
from neurosat_ros.physics.surroundings import Surroundings
from neurosat_ros.spec.orbit import EARTH_RADIUS, Orbit
from neurosat_ros.spec.pointing import Station

GRID = 20.0  # s; in low orbit a curve through it is within a millimetre, and within 1e-6 of the field
STRETCH = 540  # steps of the grid that are worked out at once: three hours
MARGIN = 8  # steps beyond each end, for the curves, and for targets that look a little before time zero
SUN_POINTS = 4  # times in a stretch at which the Sun is found; it moves by an eighth of a degree
SUN_RADIUS = 6.957e8  # m
SOLAR_PRESSURE = 1361 / erfa.CMPS  # Pa, at one astronomical unit
# The exponential atmosphere of Vallado's Fundamentals of Astrodynamics, for a middling Sun: km, kg/m^3.
ATMOSPHERE = {
    100: 5.297e-7, 110: 9.661e-8, 120: 2.438e-8, 130: 8.484e-9, 140: 3.845e-9, 150: 2.070e-9, 180: 5.464e-10,
    200: 2.789e-10, 250: 7.248e-11, 300: 2.418e-11, 350: 9.518e-12, 400: 3.725e-12, 450: 1.585e-12, 500: 6.967e-13,
    600: 1.454e-13, 700: 3.614e-14, 800: 1.170e-14, 900: 5.245e-15, 1000: 3.019e-15, 10000: 7.9e-30,
}  # fmt: skip
_MOTION, _FIELD, _SUN, _LIMB, _AIR, _PRESSURE = slice(0, 6), slice(6, 9), slice(9, 12), 12, 13, 14
_NO_ECLIPSE = 2.0  # radii of the Sun above the limb, where there is no epoch


class _Stretch(NamedTuple):
    surroundings: Curve
    earth: Callable[[], Curve]  # its orientation, which only a place on the ground needs


def _sunlit(limb: Array) -> Array:
    """The share of the Sun's disc that shows, from the height of its centre above the Earth's limb, in its radii."""

    def partly(_: Array) -> Array:
        return 0.5 + (np.arcsin(limb) + limb * np.sqrt(1 - limb**2)) / np.pi

    return when(np.abs(limb) < 1, partly, np.where(limb > 0, 1.0, 0.0))


def _surroundings(local: Local) -> Surroundings:
    row = local.value
    return Surroundings(
        position=row[..., :3],
        velocity=row[..., 3:6],
        field=row[..., _FIELD],
        sun=row[..., _SUN],
        sunlit=_sunlit(row[..., _LIMB, None]),
        pressure=row[..., _PRESSURE, None],
        density=np.exp(row[..., _AIR, None]),
    )


class Sky:
    """Times are rising seconds from the epoch. Without an epoch there is neither a field nor a Sun."""

    def __init__(self, orbit: Orbit, epoch: datetime | None, oblate: bool = True) -> None:
        self.epoch = epoch or orbit.own_epoch
        self._trajectory = ephemeris.Trajectory(orbit, self.epoch, oblate)
        self._stretch = lru_cache(maxsize=3)(self._work_out)

    def _work_out(self, index: int) -> _Stretch:
        seconds = GRID * (index * STRETCH + np.arange(-MARGIN, STRETCH + MARGIN + 1, dtype=np.float64))
        table = np.zeros((len(seconds), _PRESSURE + 1))
        table[:, _MOTION] = self._trajectory.over(seconds)
        position = table[:, :3]
        height = erfa.gc2gd(erfa.WGS84, position)[2]
        table[:, _AIR] = np.interp(height / 1e3, list(ATMOSPHERE), np.log(list(ATMOSPHERE.values())))
        table[:, _LIMB] = _NO_ECLIPSE
        if self.epoch:
            turn = ephemeris.to_earth(self.epoch, seconds)
            field = ephemeris.magnetic_field(self.epoch, seconds, times(turn, position))
            table[:, _FIELD] = times(turn.swapaxes(1, 2), field)
            sun = self._sun(self.epoch, seconds) - position
            distance = length(sun)[:, 0]
            above = erfa.sepp(sun, -position) - np.arcsin(np.minimum(EARTH_RADIUS / length(position)[:, 0], 1))
            table[:, _SUN], table[:, _LIMB] = unit(sun), above * distance / SUN_RADIUS
            table[:, _PRESSURE] = SOLAR_PRESSURE * (erfa.DAU / distance) ** 2
        return _Stretch(Curve(seconds, table, _surroundings), cache(lambda: Curve(seconds, turn.reshape(-1, 9))))

    @staticmethod
    def _sun(epoch: datetime, seconds: Floats) -> Floats:
        """Its position, by a polynomial through a few times."""
        shares = np.linspace(0, 1, SUN_POINTS)
        known = ephemeris.sun_position(epoch, seconds[0] + shares * np.ptp(seconds))
        return np.vander((seconds - seconds[0]) / np.ptp(seconds), SUN_POINTS) @ np.linalg.solve(
            np.vander(shares), known
        )

    def _interpolate(self, seconds: Floats, curve: Callable[[_Stretch], Curve]) -> Any:
        span = GRID * STRETCH
        first, last = (max(int(time // span), 0) for time in (seconds[[0, -1]] if len(seconds) else (0, 0)))
        parts = np.split(seconds, np.searchsorted(seconds, span * np.arange(first + 1, last + 1)))
        found = [curve(self._stretch(n)).at(part) for n, part in enumerate(parts, first) if len(part) or n == first]
        return found[0] if len(found) == 1 else tree_map(lambda *arrays: np.concatenate(arrays), *found)

    def at(self, seconds: Floats) -> Surroundings:
        return self._interpolate(seconds, lambda stretch: stretch.surroundings)

    def station(self, place: Station, seconds: Floats) -> Floats:
        """Its position."""
        on_earth = erfa.gd2gc(erfa.WGS84, place.longitude, place.latitude, place.altitude)
        return on_earth @ self._interpolate(seconds, lambda stretch: stretch.earth()).reshape(-1, 3, 3)


shared_sky = lru_cache(maxsize=4)(Sky)  # one for all the episodes, controllers and tables of a scenario
