"""The scenario's orbit and environment."""

import math
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, model_validator

from neurosat_ros.arrays import Floats
from neurosat_ros.spec import units as u
from neurosat_ros.spec.base import Block, Triple
from neurosat_ros.spec.element_set import ElementSet, Omm, TwoLines, epoch_of
from neurosat_ros.spec.epoch import DAY, J2000, TimeOfDay, days_since_j2000

EARTH_GRAVITY = 3.986004418e14  # m^3/s^2, WGS 84
EARTH_RADIUS = 6378137.0  # m, at the equator
J2 = 1.08262668e-3
LOWEST = 100e3  # m; no orbit lasts below
FARTHEST = 1e9  # m; beyond it the Sun's gravity rules
# The Earth rotation angle of the IERS Conventions gains this on the mean solar day, so it is the mean Sun's motion.
MEAN_SUN_AT_J2000 = math.tau * 0.7790572732640  # rad, of right ascension
MEAN_SUN_RATE = math.tau * 0.00273781191135448 / DAY  # rad/s

_SHAPES = ({"altitude"}, {"perigee", "apogee"}, {"semi_major_axis"}, {"semi_major_axis", "eccentricity"})
_ANGLES = {"inclination", "ascending_node", "local_time", "argument_of_perigee", "true_anomaly", "mean_anomaly"}
_METRES = "a bare number is in metres, so write km if it is that"


class Orbit(Block):
    """An element set; or a position and a velocity; or Keplerian elements, which osculate at time zero."""

    ADVICE: ClassVar[dict[str, str]] = {
        "raan": "call it `ascending_node`",
        "ltan": "call it `local_time`",
        "ltdn": "give the ascending node's `local_time`, which is 12 hours later",
        "epoch": "it belongs to the scenario, beside `orbit`",
    }

    tle: TwoLines | None = None
    omm: Omm | None = None
    position: Triple[u.Length] | None = None
    velocity: Triple[u.Speed] | None = None
    altitude: u.Length | None = None  # of a circle; like the next two, above the equator's radius
    perigee: u.Length | None = None
    apogee: u.Length | None = None
    semi_major_axis: u.Length | None = None
    eccentricity: Annotated[u.Number, Field(ge=0, lt=1)] | None = None
    inclination: u.Angle | None = None  # sun-synchronous if left out beside local_time
    ascending_node: u.Phase | None = None  # its right ascension; zero if left out, like the angles below
    local_time: TimeOfDay | None = None  # the mean solar time under the ascending node, in its place
    argument_of_perigee: u.Phase | None = None
    true_anomaly: u.Phase | None = None
    mean_anomaly: u.Phase | None = None  # in its place

    @classmethod
    def gather(cls, data: dict[str, Any]) -> dict[str, Any]:
        if len(data.keys() & Omm.model_fields.keys()) > 1:
            return {"omm": Omm.model_validate(data)}
        return data

    def superseded(self, changes: Mapping[str, Any]) -> set[str]:
        return set(type(self).model_fields) if changes.keys() & {"tle", "omm", "MEAN_MOTION"} else set()

    @model_validator(mode="after")
    def _one_form(self) -> "Orbit":
        given = {key for key, value in self if value is not None}
        if given in ({"tle"}, {"omm"}):
            return self
        if given == {"position", "velocity"}:
            _check_state(*self.start(J2000))
            return self
        if given - _ANGLES not in _SHAPES or not given & {"inclination", "local_time"}:
            raise ValueError(
                f"{', '.join(sorted(given)) or 'nothing'} is no orbit; give tle; or an OMM's keys; or position and "
                "velocity; or altitude and inclination. In place of the altitude may stand perigee and apogee, or "
                "semi_major_axis and eccentricity, and in place of the inclination a sun-synchronous local_time"
            )
        for one, other in (("ascending_node", "local_time"), ("true_anomaly", "mean_anomaly")):
            if {one, other} <= given:
                raise ValueError(f"give {one} or {other}, not both")
        self._check_size()
        if not 0 <= self._inclination <= math.pi + 1e-9:
            raise ValueError("inclination must be from 0 to 180 deg; a bare number is rad, so write deg if it is that")
        return self

    def _check_size(self) -> None:
        nearest, farthest = self._apsides
        key = next(key for key in ("altitude", "perigee", "semi_major_axis") if getattr(self, key) is not None)
        if nearest < EARTH_RADIUS + LOWEST and key == "semi_major_axis":
            raise ValueError(
                f"{key} puts the perigee {nearest / 1e3:g} km from the Earth's centre, "
                f"less than {LOWEST / 1e3:g} km above the ground; {_METRES}"
            )
        if nearest < EARTH_RADIUS + LOWEST:
            raise ValueError(f"{key} must be at least {LOWEST / 1e3:g} km; {_METRES}")
        if farthest < nearest:
            raise ValueError(f"apogee must not be below perigee; {_METRES}")
        if farthest > FARTHEST:
            raise ValueError(f"reaches {farthest / 1e3:g} km from the Earth's centre, where nothing orbits it")

    @property
    def _apsides(self) -> tuple[float, float]:
        """The least and the greatest distance from the Earth's centre."""
        if self.semi_major_axis is not None:
            offset = self.semi_major_axis * (self.eccentricity or 0)
            return self.semi_major_axis - offset, self.semi_major_axis + offset
        if self.altitude is not None:
            return EARTH_RADIUS + self.altitude, EARTH_RADIUS + self.altitude
        return EARTH_RADIUS + (self.perigee or 0), EARTH_RADIUS + (self.apogee or 0)

    @property
    def _conic(self) -> tuple[float, float]:
        """The semi-latus rectum and the eccentricity."""
        nearest, farthest = self._apsides
        eccentricity = (farthest - nearest) / (farthest + nearest)
        return nearest * (1 + eccentricity), eccentricity

    @property
    def _inclination(self) -> float:
        """Unless given, that at which J2 turns the node with the mean Sun: -1.5 n J2 (R / p)^2 cos i is its rate."""
        if self.inclination is not None:
            return self.inclination
        mean_motion = math.sqrt(EARTH_GRAVITY / (sum(self._apsides) / 2) ** 3)
        cosine = -MEAN_SUN_RATE / (1.5 * mean_motion * J2 * (EARTH_RADIUS / self._conic[0]) ** 2)
        if cosine < -1:
            raise ValueError("local_time: no orbit this high is sun-synchronous; give an inclination too")
        return math.acos(cosine)

    def _node(self, epoch: datetime) -> float:
        if self.local_time is None:
            return self.ascending_node or 0.0
        mean_sun = MEAN_SUN_AT_J2000 + MEAN_SUN_RATE * DAY * days_since_j2000(epoch)
        after_noon = (self.local_time.hour - 12) * 3600 + self.local_time.minute * 60 + self.local_time.second
        return mean_sun + math.tau * after_noon / DAY

    def start(self, epoch: datetime) -> tuple[Floats, Floats]:
        """Position and velocity at time zero, unless the orbit is an element set. Only `local_time` needs the epoch."""
        if self.position is not None:
            return np.array(self.position), np.array(self.velocity)
        rectum, eccentricity = self._conic
        anomaly = self.true_anomaly or 0.0
        if self.mean_anomaly is not None:
            anomaly = _true_anomaly(self.mean_anomaly, eccentricity)
        node, tilt = self._node(epoch), self._inclination
        to_node = np.array([math.cos(node), math.sin(node), 0])
        to_apex = np.array([-math.sin(node) * math.cos(tilt), math.cos(node) * math.cos(tilt), math.sin(tilt)])
        latitude = (self.argument_of_perigee or 0.0) + anomaly  # the argument of latitude
        up = math.cos(latitude) * to_node + math.sin(latitude) * to_apex
        forward = math.cos(latitude) * to_apex - math.sin(latitude) * to_node
        closeness = 1 + eccentricity * math.cos(anomaly)
        velocity = math.sqrt(EARTH_GRAVITY / rectum) * (eccentricity * math.sin(anomaly) * up + closeness * forward)
        return rectum / closeness * up, velocity

    @property
    def element_set(self) -> ElementSet | None:
        return self.tle or self.omm

    @property
    def own_epoch(self) -> datetime | None:
        """That of the element set."""
        return epoch_of(self.element_set) if self.element_set else None


def _true_anomaly(mean_anomaly: float, eccentricity: float) -> float:
    """By Kepler's equation, M = E - e sin E."""
    from scipy.optimize import brentq

    eccentric = brentq(lambda e: e - eccentricity * math.sin(e) - mean_anomaly, mean_anomaly - 1, mean_anomaly + 1)
    return math.atan2(math.sqrt(1 - eccentricity**2) * math.sin(eccentric), math.cos(eccentric) - eccentricity)


def _check_state(position: Floats, velocity: Floats) -> None:
    radius = np.linalg.norm(position)
    if not EARTH_RADIUS + LOWEST <= radius <= FARTHEST:
        raise ValueError(f"is {radius / 1e3:g} km from the Earth's centre, where nothing orbits it; {_METRES}")
    rectum = np.sum(np.cross(position, velocity) ** 2) / EARTH_GRAVITY
    eccentricity = math.sqrt(max(1 + rectum * (velocity @ velocity / EARTH_GRAVITY - 2 / radius), 0))
    if eccentricity >= 1:
        raise ValueError("at this velocity the satellite does not orbit the Earth; a bare number is in m/s")
    if rectum / (1 + eccentricity) < EARTH_RADIUS + 0.99 * LOWEST:
        raise ValueError(f"at this velocity the satellite falls below {LOWEST / 1e3:g} km; a bare number is in m/s")


class Environment(Block):
    j2: bool = True  # the Earth's oblateness; an element set always has it
    gravity_gradient: bool = True
    residual_dipole: bool = True  # its torque; the coils work either way
    drag: bool = True
    sunlight: bool = True  # its pressure
    air_density: Annotated[u.Number, Field(ge=0, le=1000)] = 1.0  # over that under a middling Sun
