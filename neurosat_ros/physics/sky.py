"""All about the satellite that does not depend on its attitude: worked out ahead on a coarse grid, and interpolated."""

from datetime import datetime
from functools import lru_cache
from itertools import pairwise
from typing import Any

import erfa
import numpy as np
from scipy.interpolate import CubicSpline

from neurosat_ros.arrays import Floats, times
from neurosat_ros.physics import orbit as ephemeris
from neurosat_ros.physics.quaternions import length, unit
from neurosat_ros.physics.surroundings import Surroundings
from neurosat_ros.spec.orbit import EARTH_RADIUS, Orbit
from neurosat_ros.spec.pointing import Station

GRID = 20.0  # s; in low orbit a cubic through it is within 3 cm, and within 1e-5 of the field
STRETCH = 540  # steps of the grid that are worked out at once: three hours
MARGIN = 8  # steps beyond each end, so that neighbouring stretches agree where they meet
SUN_GRID = 9  # times in a stretch at which the Sun is found
SUN_RADIUS = 6.957e8  # m
SOLAR_PRESSURE = 1361 / erfa.CMPS  # Pa, at one astronomical unit
# The exponential atmosphere of Vallado's Fundamentals of Astrodynamics, for a middling Sun: km, kg/m^3.
ATMOSPHERE = {
    100: 5.297e-7, 110: 9.661e-8, 120: 2.438e-8, 130: 8.484e-9, 140: 3.845e-9, 150: 2.070e-9, 180: 5.464e-10,
    200: 2.789e-10, 250: 7.248e-11, 300: 2.418e-11, 350: 9.518e-12, 400: 3.725e-12, 450: 1.585e-12, 500: 6.967e-13,
    600: 1.454e-13, 700: 3.614e-14, 800: 1.170e-14, 900: 5.245e-15, 1000: 3.019e-15, 10000: 7.9e-30,
}  # fmt: skip
_MOTION, _FIELD, _SUN, _LIMB, _AIR, _PRESSURE = slice(0, 6), slice(6, 9), slice(9, 12), 12, 13, 14


def _sunlit(limb: Floats) -> Floats:
    """The share of the Sun's disc that shows, from the height of its centre above the Earth's limb, in its radii."""
    share = (limb > 0).astype(float)
    partly = np.abs(limb) < 1
    height = limb[partly]
    share[partly] = 0.5 + (np.arcsin(height) + height * np.sqrt(1 - height**2)) / np.pi
    return share


class Sky:
    """Times are rising seconds from the epoch. Without an epoch there is neither a field nor a Sun."""

    def __init__(self, orbit: Orbit, epoch: datetime | None, oblate: bool = True) -> None:
        self.epoch = epoch or orbit.own_epoch
        self._trajectory = ephemeris.Trajectory(orbit, self.epoch, oblate)
        self._stretch = lru_cache(maxsize=3)(self._work_out)

    def _work_out(self, index: int) -> tuple[Any, Any]:
        """The splines of the table's columns, and of the Earth's orientation."""
        seconds = GRID * (index * STRETCH + np.arange(-MARGIN, STRETCH + MARGIN + 1, dtype=np.float64))
        table, earth = np.zeros((len(seconds), _PRESSURE + 1)), None
        table[:, _MOTION] = self._trajectory.over(seconds)
        position = table[:, :3]
        height = erfa.gc2gd(erfa.WGS84, position)[2]
        table[:, _AIR] = np.interp(height / 1e3, list(ATMOSPHERE), np.log(list(ATMOSPHERE.values())))
        if self.epoch:
            turn = ephemeris.to_earth(self.epoch, seconds)
            field = ephemeris.magnetic_field(self.epoch, seconds, times(turn, position))
            table[:, _FIELD], earth = times(turn.swapaxes(1, 2), field), CubicSpline(seconds, turn)
            few = np.linspace(seconds[0], seconds[-1], SUN_GRID)
            sun = CubicSpline(few, ephemeris.sun_position(self.epoch, few))(seconds) - position
            distance = length(sun)[:, 0]
            above = erfa.sepp(sun, -position) - np.arcsin(np.minimum(EARTH_RADIUS / length(position)[:, 0], 1))
            table[:, _SUN], table[:, _LIMB] = unit(sun), above * distance / SUN_RADIUS
            table[:, _PRESSURE] = SOLAR_PRESSURE * (erfa.DAU / distance) ** 2
        return CubicSpline(seconds, table), earth

    def _interpolate(self, seconds: Floats, which: int = 0) -> Floats:
        if not len(seconds):
            return np.asarray(self._stretch(0)[which](seconds))
        stretches = np.maximum(seconds // (GRID * STRETCH), 0).astype(int)
        edges = [0, *(np.flatnonzero(np.diff(stretches)) + 1), len(seconds)]
        parts = [self._stretch(stretches[a])[which](seconds[a:b]) for a, b in pairwise(edges)]
        return np.asarray(parts[0] if len(parts) == 1 else np.concatenate(parts))

    def at(self, seconds: Floats) -> Surroundings:
        table = self._interpolate(seconds)
        return Surroundings(
            position=table[:, :3],
            velocity=table[:, 3:6],
            field=table[:, _FIELD],
            sun=table[:, _SUN],
            sunlit=_sunlit(table[:, _LIMB, None]) if self.epoch else np.ones((len(table), 1)),
            pressure=table[:, _PRESSURE, None],
            density=np.exp(table[:, _AIR, None]),
        )

    def station(self, place: Station, seconds: Floats) -> Floats:
        """Its position."""
        on_earth = erfa.gd2gc(erfa.WGS84, place.longitude, place.latitude, place.altitude)
        return np.asarray(on_earth @ self._interpolate(seconds, 1))


shared_sky = lru_cache(maxsize=4)(Sky)  # one for all the episodes, controllers and tables of a scenario
