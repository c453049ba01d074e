"""One period of the attitude filter, for any mix of sensors.

It starts from a star tracker's reading, or from the directions of the Sun and the field, whatever the attitude. With
the Sun alone it knows all but the turn about that, and starts again when it has both. It does not start from the field
alone: with both biases unknown that takes an orbit, in which the filter is sure of attitudes that are far off.

A direction that is far from where it is expected is ignored. If it stays so, the filter starts again, unless it has
had the attitude from a tracker.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, choose, when
from neurosat_ros.control.contract import Measurement, readable
from neurosat_ros.control.estimation.attitude import directions, gyro, magnetometer, star_tracker, sun_sensors
from neurosat_ros.control.estimation.attitude.belief import FIELD_UNIT, Belief, first_variance, with_new_attitude
from neurosat_ros.control.estimation.attitude.directions import Sighting
from neurosat_ros.control.estimation.kalman import pack
from neurosat_ros.physics.bright_bodies import angle_between, earth_disc
from neurosat_ros.physics.quaternions import length, to_body
from neurosat_ros.spec.satellite import Satellite

START_RATIO = 0.3  # of the gyro's variance in a period to the tracker's, until it is learnt
UNSTATED_GYRO = 1e-4  # rad/sqrt(s), a consumer part's: assumed where the file has none and no tracker to learn it from
FOUND, LOST = np.radians([10.0, 25.0])  # the root mean square error below which the attitude is found; above, lost
ADRIFT = 3.0  # rad: an error so large says nothing, and would outgrow single precision
ASTRAY_TIME = 5.0  # s for which a direction must be far off before the filter starts again
FIELD_INTERVAL = 1.0  # s between the magnetometer's updates where a tracker leads; they then only learn its bias
PENUMBRA = np.radians(0.5)  # above the Earth's limb, the Sun's whole disc shows
NOTHING, SUN, SUN_AND_FIELD, TRACKER = range(4)  # what the filter last started from, worst first


class FilterParameters(NamedTuple):
    gyro: gyro.GyroModel
    tracker: star_tracker.TrackerModel | None
    sun: sun_sensors.SunSensorModel | None
    field: magnetometer.MagnetometerModel | None
    first_gyro_noise: Array  # (1,) rad^2, of the turn in a period

    @classmethod
    def of(cls, satellite: Satellite, period: float, guess: float) -> "FilterParameters":
        """`guess` is a tracker's noise, rad, if the file states none."""
        tracker = star_tracker.TrackerModel.of(satellite.tracker, period, guess) if satellite.has_tracker else None
        uses_field = satellite.has_attitude_sensor and satellite.has_magnetometer
        sees_always = satellite.has_tracker and not (satellite.tracker.max_rate or satellite.tracker.has_exclusions)
        unstated = START_RATIO * tracker.first_noise[0] if tracker else UNSTATED_GYRO**2 * period
        return cls(
            gyro=gyro.GyroModel.of(satellite, period, carries_slews=not sees_always),
            tracker=tracker,
            sun=sun_sensors.SunSensorModel.of(satellite.sun_sensors) if satellite.sun_sensors else None,
            field=magnetometer.MagnetometerModel.of(satellite.magnetometer, period) if uses_field else None,
            first_gyro_noise=np.array([gyro.stated_noise(satellite, period) or unstated]),
        )


class FilterState(NamedTuple):
    belief: Belief
    gyro: gyro.GyroState
    tracker: star_tracker.TrackerState | None
    sun_noise: Array | None  # (1,) rad^2, of the best sun sensor, as learnt
    field_noise: Array | None  # (1,) likewise; see `MagnetometerModel`
    field_age: Array | None  # (1,) s since the magnetometer's last update
    astray: Array  # (1,) s for which a measured direction has been far off
    source: Array  # (1,) NOTHING ... TRACKER
    found: Array  # (1,) the flag that the attitude is known well enough to point by
    started: Array  # (1,) the flag that the gyro has been read


def _with_unknown_biases(parameters: FilterParameters, belief: Belief) -> Belief:
    zero = 0 * belief.attitude[..., :3]
    deviations = [zero, zero + gyro.START_BIAS * parameters.gyro.period]
    deviations += [zero + magnetometer.START_BIAS / FIELD_UNIT] if parameters.field else []
    variances = np.concatenate(deviations, axis=-1) ** 2
    covariance = variances[..., None] * np.eye(variances.shape[-1])
    return Belief(belief.attitude, zero, zero if parameters.field else None, pack(covariance))


def start_filter(parameters: FilterParameters, batch: int) -> FilterState:
    """The parameters may have the batch as their first axis."""
    zero, vector = np.zeros((batch, 1)), np.zeros((batch, 3))
    return FilterState(
        belief=_with_unknown_biases(parameters, Belief(zero + np.eye(4)[3], vector, None, None)),
        gyro=gyro.GyroState(vector, vector, zero + parameters.first_gyro_noise, outage=zero),
        tracker=parameters.tracker and star_tracker.start_tracker(parameters.tracker, zero),
        sun_noise=parameters.sun and zero + first_variance(parameters.sun.least_noise),
        field_noise=parameters.field and zero + first_variance(parameters.field.noise),
        field_age=parameters.field and zero,
        astray=zero,
        source=zero + NOTHING,
        found=zero > 0,
        started=zero > 0,
    )


def as_attitude(quaternion: Array) -> tuple[Array, Array]:
    """A unit quaternion, and whether it was one to begin with. Drivers send zeros for an orientation that they lack."""
    size = length(np.where(readable(quaternion), quaternion, 0))
    return np.where(size > 0.5, quaternion / size, np.eye(4)[3]), size > 0.5


def in_full_sunlight(measurement: Measurement) -> Array:
    """Without a position it is taken to be so."""
    if measurement.model_sun is None or measurement.position is None:
        return np.ones(1, bool)
    nadir, radius = earth_disc(measurement.position)
    return ~(angle_between(measurement.model_sun, nadir)[..., None] < radius + PENUMBRA)


def _by_tracker(parameters: FilterParameters, state: FilterState, reading: Array) -> FilterState:
    assert parameters.tracker
    assert state.tracker
    belief, first = state.belief, state.source < TRACKER
    before = state.tracker, state.gyro, belief
    tracker, gyro_state, belief = star_tracker.correct(parameters.tracker, parameters.gyro, before, reading, first)
    return state._replace(belief=belief, gyro=gyro_state, tracker=tracker, source=0 * state.source + TRACKER)


def _start_from(
    parameters: FilterParameters, belief: Belief, sun: Sighting, field: Sighting, both: Array, measurement: Measurement
) -> Belief:
    attitude, covariance = directions.from_one(sun.direction, measurement.model_sun)
    if parameters.field and measurement.model_field is not None:
        rolled = directions.rolled_to(attitude, measurement.model_sun, field.direction, measurement.model_field)
        attitude, covariance = choose(both, (rolled, directions.START_ERROR**2 * np.eye(3)), (attitude, covariance))
    return with_new_attitude(_with_unknown_biases(parameters, belief), attitude, covariance)


def _start_if_better(
    parameters: FilterParameters, state: FilterState, sun: Sighting, field: Sighting, measurement: Measurement
) -> FilterState:
    """Start again if the directions now seen tell more than those that it started from, or have long been far off."""
    period, belief = parameters.gyro.period, state.belief
    off = directions.is_astray(sun, belief.attitude, measurement.model_sun)
    both = sun.seen & field.seen
    if parameters.field and measurement.model_field is not None:
        off = off | (state.source > SUN) & directions.is_astray(field, belief.attitude, measurement.model_field)
        both = both & directions.are_apart(measurement.model_sun, measurement.model_field)
    astray = np.where(off, state.astray + period, np.where(sun.seen | field.seen, 0.0, state.astray))
    refuted = (astray > np.maximum(ASTRAY_TIME, 2.5 * period)) & (state.source < TRACKER)
    source = np.where(refuted | (belief.angle_variance > ADRIFT**2), NOTHING, state.source)
    offered = np.where(both, SUN_AND_FIELD, np.where(sun.seen, SUN, NOTHING))
    starts = offered > source
    return state._replace(
        belief=when(starts, lambda old: _start_from(parameters, old, sun, field, both, measurement), belief),
        source=np.maximum(source, offered),
        astray=np.where(starts, 0.0, astray),
        found=state.found & ~starts,
    )


def _sight_field(parameters: FilterParameters, belief: Belief, measurement: Measurement) -> Sighting | None:
    if not parameters.field or measurement.field is None or measurement.model_field is None:
        return None
    return magnetometer.sight(parameters.field, belief, measurement.field, measurement.model_field)


def _by_sun(parameters: FilterParameters, state: FilterState, measurement: Measurement) -> FilterState:
    model, reference = parameters.sun, measurement.model_sun
    if model is None or reference is None:
        return state
    sunlit = readable(reference) & in_full_sunlight(measurement)
    readings = sun_sensors.weigh(model, state.sun_noise, measurement.sun_directions, measurement.sun_cosines, sunlit)
    sun = sun_sensors.sight(model, readings)
    field = _sight_field(parameters, state.belief, measurement) or sun._replace(seen=sun.seen & False)
    state = _start_if_better(parameters, state, sun, field, measurement)
    usable = sun.seen | sunlit & (state.source > SUN) & (model.diode_axes is not None)  # one lit photodiode helps too
    noise, belief = when(
        usable & ~directions.is_astray(sun, state.belief.attitude, reference),
        lambda before: sun_sensors.correct(model, before, readings, reference),
        (state.sun_noise, state.belief),
    )
    return state._replace(belief=belief, sun_noise=noise)


def _by_field(parameters: FilterParameters, state: FilterState, measurement: Measurement) -> FilterState:
    model, reading, reference = parameters.field, measurement.field, measurement.model_field
    if model is None or reading is None or reference is None:
        return state

    def take_in(before: tuple[Array, Belief]) -> tuple[Array, Belief]:
        field = magnetometer.sight(model, before[1], reading, reference)
        usable = field.seen & ~directions.is_astray(field, before[1].attitude, reference)
        return when(usable, lambda same: magnetometer.correct(model, same, reading, reference), before)

    age = state.field_age + parameters.gyro.period
    due = (state.source == SUN_AND_FIELD) | (state.source == TRACKER) & (age > FIELD_INTERVAL)
    noise, belief = when(due, take_in, (state.field_noise, state.belief))
    return state._replace(belief=belief, field_noise=noise, field_age=np.where(due, 0.0, age))


def filter_attitude(
    parameters: FilterParameters, last: FilterState, rate: Array, valid: Array, clipped: Array, measurement: Measurement
) -> FilterState:
    """`rate` is the gyro's reading, if it is `valid`. If it is `clipped` at its range, the attitude is found anew."""
    gyro_state = last.gyro._replace(reading=np.where(last.started, last.gyro.reading, rate))
    field_walk = parameters.field and parameters.field.walk
    gyro_state, belief = gyro.predict(parameters.gyro, gyro_state, last.belief, rate, valid, field_walk)
    state = last._replace(
        belief=belief,
        gyro=gyro_state,
        tracker=last.tracker and star_tracker.remember_rate(last.tracker, gyro_state.reading, last.started),
        source=np.where(clipped | ~last.started, NOTHING, last.source),
        started=last.started | valid,
    )
    if parameters.tracker and measurement.attitude is not None:
        attitude, sighted = as_attitude(measurement.attitude)
        state = when(sighted, lambda before: _by_tracker(parameters, before, attitude), state)
    state = _by_sun(parameters, state, measurement)
    state = _by_field(parameters, state, measurement)
    known = state.belief.angle_variance < np.where(state.found, LOST, FOUND) ** 2
    return state._replace(found=(state.source > SUN) & known)


def knows_the_sun(state: FilterState, sun: Array) -> Array:
    """The flag that the belief has the Sun's direction right, whether or not it has the turn about that."""
    return (state.source > NOTHING) & (state.belief.variance_across(to_body(state.belief.attitude, sun)) < LOST**2)
