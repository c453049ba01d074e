"""The planner and the slew around a body that follows its reference a period late. SciPy checks the geometry."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from helpers import craft
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.control.actuation.envelope import faces
from neurosat_ros.control.guidance.arcs import free_turn, nearest_approach
from neurosat_ros.control.guidance.keep_out import Barriers, avoid, start_keep_out
from neurosat_ros.control.guidance.slew import Braking, Relative, plan_slew, start_slew
from neurosat_ros.control.guidance.tuning import gains_for
from neurosat_ros.control.pointing import PointingParameters
from neurosat_ros.control.safety.status import Cause
from neurosat_ros.physics.bright_bodies import PlacedCones
from neurosat_ros.physics.quaternions import between, turned, unit

PERIOD = 0.1


def random_cones(rng, count):
    """One as wide as the Sun's, and one as the Earth's."""
    half_angles = np.radians(rng.uniform([20, 70], [50, 100], (count, 2)))
    return PlacedCones(unit(rng.normal(size=(count, 2, 3))), unit(rng.normal(size=(count, 2, 3))), half_angles)


def room(cones, attitudes):
    """Degrees, (..., count, cones)."""
    matrices = Rotation.from_quat(attitudes.reshape(-1, 4)).as_matrix().reshape(*attitudes.shape[:-1], 3, 3)
    cosines = np.einsum("nci,...nij,ncj->...nc", cones.centres, matrices, cones.axes)
    return np.degrees(np.arccos(cosines.clip(-1, 1)) - cones.half_angles)


def outside(rng, cones, margin=1.0):
    tried = unit(rng.normal(size=(3000, len(cones.axes), 4)))
    return tried[(room(cones, tried).min(axis=-1) > margin).argmax(axis=0), np.arange(len(cones.axes))]


def step(shared, own, state, _):
    (limits, gains), (cones, target, heeded), (attitude, rate, slew, planner) = shared, own, state
    bounds, zero = faces(limits.envelope, np.ones(3)), 0 * rate
    braking = Braking.of(limits, gains, bounds, rate, slew.ramp)
    wide = Barriers.of(cones, False, 0.0, braking.response, PERIOD)
    planner, heading = avoid(wide, planner, attitude, target, braking, heeded > 0)
    turn = np.where(heeded > 0, heading.turn, between(attitude, target))
    following = slew.rate
    slew, _ = plan_slew(limits, gains, slew, bounds, Relative(turn, zero, zero), rate, zero)
    attitude = turned(attitude, PERIOD * (rate + following) / 2)
    return (attitude, following, slew, planner), (attitude, heading.cause)


def fly(cones, start, target, heeded=True, torque=4e-3, max_rate=0.087, seconds=200):
    satellite, count = craft("3u", wheel={"max_torque": torque}, max_rate=max_rate), len(start)
    limits = PointingParameters.of(satellite, PERIOD).limits
    zero, own = np.zeros((count, 3)), (cones, target, np.full((count, 1), 1.0 * heeded))
    state = start, zero, start_slew(zero), start_keep_out(count)
    loop = Loop(step, (), (limits, gains_for("pid", PERIOD)), own, state, zero[:, :1])
    attitudes, avoidance = loop.run(np.zeros((round(seconds / PERIOD), count, 1)))
    away = np.linalg.norm(between(attitudes, target), axis=-1) > np.radians(0.5)
    return attitudes, avoidance[..., 0], np.where(away[-1], np.inf, PERIOD * (len(away) - away[::-1].argmax(axis=0)))


def test_a_turns_nearest_approach_and_free_angle_are_those_of_its_every_instant():
    rng = np.random.default_rng(1)
    cones = random_cones(rng, 40)
    start, end = outside(rng, cones), unit(rng.normal(size=(40, 4)))
    turn, shares = between(start, end), np.linspace(0, 1, 1001)
    path = [Slerp([0, 1], Rotation.from_quat(ends))(shares).as_quat() for ends in zip(start, end, strict=True)]
    rooms = room(cones, np.stack(path, axis=1))
    cosines, angle = nearest_approach(cones, start, end)
    assert np.degrees(np.arccos(cosines) - cones.half_angles) == pytest.approx(rooms.min(axis=0), abs=0.01)
    free, entered = free_turn(cones, start, unit(turn), np.cos(cones.half_angles)), rooms.min(axis=-1) < 0
    enters = entered.any(axis=0)
    assert 10 < enters.sum() < 35
    assert (free / angle)[enters, 0] == pytest.approx(shares[entered.argmax(axis=0)][enters], abs=0.002)
    assert (free > angle)[~enters].all()


@pytest.mark.parametrize("wheels", [{}, {"torque": 2e-4, "max_rate": 1.0}], ids=["rate-limited", "torque-limited"])
def test_slews_go_around_two_cones_and_take_little_longer(wheels):
    rng = np.random.default_rng(2)
    cones = random_cones(rng, 96)
    ends = outside(rng, cones), outside(rng, cones)
    (free_path, _, free_time), (path, avoidance, time) = (fly(cones, *ends, heed, **wheels) for heed in (False, True))
    blocked = room(cones, free_path[::5]).min(axis=(0, 2)) < 0
    assert blocked.sum() >= 10
    assert room(cones, path).min() > 0.2
    assert np.isfinite(time).all()
    assert np.mean(time[blocked] / free_time[blocked]) < 1.25
    assert (avoidance[:, blocked] == Cause.GOING_AROUND).any()


def test_a_target_inside_a_cone_is_approached_but_not_entered_and_a_start_inside_is_left():
    rng = np.random.default_rng(3)
    cones = random_cones(rng, 96)
    start, target = unit(rng.normal(size=(2, 96, 4)))
    path, avoidance, _ = fly(cones, start, target)
    rooms = room(cones, path).min(axis=-1)
    left = np.maximum.accumulate(rooms > 0.4, axis=0)
    assert left[400].all()
    assert rooms[left].min() > 0.2
    assert (avoidance[0, rooms[0] < 0] == Cause.INSIDE_CONE).all()
    forbidden = room(cones, target).min(axis=-1) < 0
    assert (avoidance[-1, forbidden] == Cause.TARGET_INSIDE).all()
    assert np.mean(rooms[-1, forbidden] < 3.5) > 0.9  # the others lie in both cones, and have no near way out


def test_a_narrow_band_between_two_cones_is_followed():
    """One axis is kept from both, and they leave it a ring that is 6 to 14 degrees wide."""
    centres = Rotation.from_euler("z", [[-88], [88]], degrees=True).apply([-1.0, 0, 0])
    cones = PlacedCones(np.tile([0, 0, 1.0], (96, 2, 1)), np.tile(centres, (96, 1, 1)), np.radians([[70, 100]] * 96))
    rng = np.random.default_rng(4)
    path, _, time = fly(cones, outside(rng, cones), outside(rng, cones))
    assert room(cones, path).min() > 0.2
    assert np.isfinite(time).all()
