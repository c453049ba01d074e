"""The Sun, the field and the targets as a flight computer finds them: from time, position and velocity.

The simulator takes the Sun and the Earth's orientation from ERFA. Short series stand in for that here, arranged so that
single precision holds. The field and the attitude that aims an axis come from the simulator's own functions.

Vectors are in the GCRS unless said otherwise.
"""

from datetime import datetime, timezone
from enum import IntEnum
from typing import Any, NamedTuple

import erfa
import numpy as np

from neurosat_ros.arrays import Array, choose, cross, dot, repeat
from neurosat_ros.control.contract import readable
from neurosat_ros.control.guidance.triad import Moving, triad, usual_secondary
from neurosat_ros.physics.effects.environment import EARTH_SPIN
from neurosat_ros.physics.geomagnetism import field_at, gauss_coefficients
from neurosat_ros.physics.quaternions import from_rotation_vector, length, product, to_body, to_inertial, unit
from neurosat_ros.spec.epoch import DAY, days_since_j2000
from neurosat_ros.spec.orbit import EARTH_GRAVITY, EARTH_RADIUS, FARTHEST, MEAN_SUN_AT_J2000, MEAN_SUN_RATE
from neurosat_ros.spec.pointing import LEAST_APART

FIRST_DAY = datetime(2025, 1, 1, tzinfo=timezone.utc)  # days count from it, and so does the field's drift
CENTURY = 36525.0  # days
YEAR = 365  # days; whole ones are taken out of an angle before it grows large
DEGREE = 9  # of the field; the rest is below 0.4% of it, 300 km up
FIELD_YEARS = 5  # from FIRST_DAY, over which the IGRF's coefficients drift in a line
OBLIQUITY = np.radians(23.439291)  # of J2000
EARLIEST = -5 * YEAR  # days; a clock that is further back was never set
OLDEST = 60.0  # s, of a fix; carried on so far in a low orbit, it is 30 m off
SLOWEST, FASTEST = 20.0, 12e3  # m/s, in orbit; a velocity in km/s is below both
Z = np.eye(3)[2]
ECLIPTIC_POLE = np.array([0, -np.sin(OBLIQUITY), np.cos(OBLIQUITY)])


class Frame(IntEnum):
    GCRS = 0
    EARTH_FIXED = 1  # as a GNSS receiver gives it
    TEME = 2  # as SGP4 does


class At(IntEnum):
    NADIR = 0
    SUN = 1
    VELOCITY = 2
    STATION = 3
    STAR = 4
    NOTHING = 5  # of a secondary axis that is not named


class Fix(NamedTuple):
    day: Array  # (1,) whole days since FIRST_DAY, UTC
    second: Array  # (1,) of that day
    frame: Array  # (1,) a `Frame`, of the next two
    position: Array  # (3,) m
    velocity: Array  # (3,) m/s
    age: Array  # (1,) s from that time until now


class OnboardSky(NamedTuple):
    """All is NaN after a fix that is no place in orbit."""

    position: Array  # (3,) m
    velocity: Array  # (3,) m/s
    sun: Array  # (3,) unit vector from the satellite
    field: Array  # (3,) T
    earth: Array  # (4,) takes vectors that turn with the Earth to inertial ones


class OnboardAim(NamedTuple):
    axis: Array  # (3,) of the body
    at: Array  # (1,) an `At`
    place: Array  # (3,) latitude, longitude and altitude; or right ascension and declination


class AimedTarget(NamedTuple):
    """The parts of a `Request`."""

    attitude: Array
    rate: Array
    acceleration: Array
    free_axis: Array


def _angle(fix: Fix, at_j2000: float, per_day: float) -> Array:
    """rad, of an angle that grows evenly. The arguments are in degrees."""
    first = (at_j2000 + per_day * days_since_j2000(FIRST_DAY)) % 360
    per_year = (per_day * YEAR + 180) % 360 - 180
    years = np.floor((fix.day + 0.5) / YEAR)
    return np.pi / 180 * (first + per_year * years + per_day * (fix.day - YEAR * years + fix.second / DAY))


def _centuries(fix: Fix) -> Array:
    return (fix.day + fix.second / DAY + days_since_j2000(FIRST_DAY)) / CENTURY


def _sun(fix: Fix) -> Array:
    """m from the Earth's centre. An ellipse (Meeus, Astronomical Algorithms, chapter 25), and the Moon's pull."""
    anomaly = _angle(fix, 357.52911, 35999.05029 / CENTURY)
    centre = (1.914602 - 0.004817 * _centuries(fix)) * np.sin(anomaly) + 0.019993 * np.sin(2 * anomaly)
    moon = 0.00179 * np.sin(_angle(fix, 297.85036, 445267.11148 / CENTURY))
    aberration, terrestrial_time = -0.00569, 0.00079  # deg
    mean = _angle(fix, 280.46646 + aberration + terrestrial_time, 35999.37286 / CENTURY)  # from the equinox of J2000
    longitude = mean + np.pi / 180 * (centre + moon)
    distance = erfa.DAU * (1.00014 - 0.01671 * np.cos(anomaly))
    return distance * (np.cos(longitude) * np.eye(3)[0] + np.sin(longitude) * np.cross(ECLIPTIC_POLE, np.eye(3)[0]))


def _pole(fix: Fix) -> Array:
    """The turn that takes z to the Earth's pole: precession and two terms of nutation (IERS Conventions, 5.16)."""
    centuries = _centuries(fix)
    node = _angle(fix, 125.04456, -1934.13626 / CENTURY)  # of the Moon's orbit
    twice_sun = 2 * _angle(fix, 280.46646, 36000.76983 / CENTURY)
    x = -0.017 + (2004.192 - 0.430 * centuries) * centuries - 6.844 * np.sin(node) - 0.524 * np.sin(twice_sun)
    y = -0.007 - 22.407 * centuries**2 + 9.205 * np.cos(node) + 0.573 * np.cos(twice_sun)
    return from_rotation_vector(erfa.DAS2R * np.concatenate([-y, x, 0 * x], axis=-1))


def _field(fix: Fix, position: Array) -> Array:
    """The IGRF, at a position and along axes that turn with the Earth. It is held after its last year."""
    first, last = (gauss_coefficients(FIRST_DAY.year + years, DEGREE) for years in (0, FIELD_YEARS))
    share = np.minimum(fix.day / (FIELD_YEARS * erfa.DJY), 1)
    return field_at(first + (last - first) * share[..., None], position, as_loop=True)


def _motion(position: Array, velocity: Array) -> tuple[Moving, Moving]:
    """Each with its two derivatives, under the gravity of a point mass."""
    radius = length(position)
    up, pull = position / radius, EARTH_GRAVITY / radius / radius**2
    gravity = -pull * position
    jerk = pull * (3 * dot(up, velocity)[..., None] * up - velocity)
    return (position, velocity, gravity), (velocity, gravity, jerk)


def find_sky(fix: Fix) -> OnboardSky:
    pole = _pole(fix)
    mean_sun = _angle(fix, np.degrees(MEAN_SUN_AT_J2000), np.degrees(MEAN_SUN_RATE) * DAY)
    earth = product(pole, from_rotation_vector((mean_sun + 2 * np.pi * (fix.second / DAY - 0.5)) * Z))
    equinox = -erfa.DAS2R * (4612.157 + 1.392 * _centuries(fix)) * _centuries(fix)  # the rotation angle, less GMST
    turning = fix.frame == int(Frame.EARTH_FIXED)
    given = np.where(fix.frame == int(Frame.TEME), product(pole, from_rotation_vector(equinox * Z)), np.eye(4)[3])
    given = np.where(turning, earth, given)
    position = to_inertial(given, fix.position)
    velocity = to_inertial(given, fix.velocity + turning * EARTH_SPIN * cross(Z, fix.position))

    _, (_, gravity, jerk) = _motion(position, velocity)
    position = position + fix.age * (velocity + fix.age / 2 * (gravity + fix.age / 3 * jerk))
    velocity = velocity + fix.age * (gravity + fix.age / 2 * jerk)
    earth = product(earth, from_rotation_vector(EARTH_SPIN * fix.age * Z))

    sky = OnboardSky(
        position=position,
        velocity=velocity,
        sun=unit(_sun(fix) - position),
        field=to_inertial(earth, _field(fix, to_body(earth, position))),
        earth=earth,
    )
    radius, speed = length(position), length(velocity)
    known_frame = (fix.frame >= 0) & (fix.frame <= int(max(Frame)))
    in_orbit = (radius > EARTH_RADIUS) & (radius < FARTHEST) & (speed > SLOWEST) & (speed < FASTEST)
    timed = (fix.day > EARLIEST) & (np.abs(fix.second) < 2 * DAY) & (np.abs(fix.age) <= OLDEST)
    return OnboardSky._make(np.where(known_frame & in_orbit & timed, part, np.nan) for part in sky)


def _station(place: Array) -> Array:
    """Turning with the Earth, from geodetic coordinates."""
    latitude, longitude, altitude = (place[..., n : n + 1] for n in range(3))
    squashed = (1 - erfa.eform(erfa.WGS84)[1]) ** 2
    curvature = EARTH_RADIUS / np.sqrt(1 - (1 - squashed) * np.sin(latitude) ** 2)  # its radius, east to west
    up = _on_sphere(longitude, latitude)
    return up * (altitude + curvature * np.array([1, 1, squashed]))


def _on_sphere(east: Array, north: Array) -> Array:
    return np.concatenate([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], axis=-1)


def _direction(sky: OnboardSky, wanted: OnboardAim, position: Moving, velocity: Moving) -> Moving:
    """NaN for an `at` that is none."""
    spin = EARTH_SPIN * to_inertial(sky.earth, Z)
    station = to_inertial(sky.earth, _station(wanted.place))
    station_motion = station, cross(spin, station), cross(spin, cross(spin, station))
    still = 0 * sky.sun
    directions = {
        At.NADIR: tuple(-part for part in position),
        At.SUN: (sky.sun, MEAN_SUN_RATE * cross(ECLIPTIC_POLE, sky.sun) - sky.velocity / erfa.DAU, still),
        At.VELOCITY: velocity,
        At.STATION: tuple(there - here for there, here in zip(station_motion, position, strict=True)),
        At.STAR: (_on_sphere(wanted.place[..., :1], wanted.place[..., 1:2]), still, still),
    }
    found: Moving = (still + np.nan,) * 3
    for kind, direction in directions.items():
        found = choose(wanted.at == int(kind), direction, found)
    return found


def _both_directions(
    sky: OnboardSky, aims: tuple[OnboardAim, OnboardAim], position: Moving, velocity: Moving
) -> tuple[Moving, Moving]:
    """One after the other in a loop, which takes half the flash."""

    def take_next(carried: Any) -> Any:
        (wanted, waiting), (_, found) = carried
        return (waiting, wanted), (found, _direction(sky, wanted, position, velocity))

    return repeat(np.zeros_like(aims[0].at) + len(aims), take_next, (aims, (position, position)))[1]


def find_target(sky: OnboardSky, first: OnboardAim, second: OnboardAim) -> AimedTarget:
    """If the aims or the sky fix no attitude, the body is asked to rest. J2 is left out of the rates."""
    position, velocity = _motion(sky.position, sky.velocity)
    direction, named_direction = _both_directions(sky, (first, second), position, velocity)
    axis = unit(first.axis)
    inertial = (first.at == int(At.SUN)) | (first.at == int(At.STAR))
    second_axis, second_direction = choose(
        second.at == int(At.NOTHING),
        usual_secondary(axis, inertial, position, velocity),
        (unit(second.axis), named_direction),
    )
    target = triad(axis, direction, second_axis, second_direction)
    attitude, rate, acceleration = target
    same_direction = (first.at == second.at) & (first.at < int(At.STATION))
    fixed = (length(cross(axis, second_axis)) > LEAST_APART) & ~same_direction & readable(attitude) & readable(rate)
    return AimedTarget(
        attitude=np.where(fixed, attitude, np.nan),
        rate=np.where(fixed, rate, 0),
        acceleration=np.where(fixed, acceleration, 0),
        free_axis=np.where(fixed & (second.at == int(At.NOTHING)), axis, np.nan),
    )
