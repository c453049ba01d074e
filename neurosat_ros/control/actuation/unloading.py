"""Take momentum out of the satellite with magnetorquers or thrusters.

The excess e is the momentum of body and wheels, less that of the body at the target's rate and of the wheels at
their bias speeds. A slew leaves it alone, and a tumble is just a large one, so one law both unloads and detumbles:

    coils       m = k (e x B) / |B|^2,  whose torque m x B is the part of -k e across the field
    thrusters   a torque along -e, from when the wheels are FULL until they are EMPTY

Either torque goes to the rate loop as a known one.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip, cross, dot, namespace, times
from neurosat_ros.control.actuation.envelope import Envelope, load
from neurosat_ros.physics.quaternions import TINY
from neurosat_ros.spec.satellite import Satellite

# 1/s. Some four times a low orbit's rate: more only turns the excess along the field, where no coil reaches it.
COIL_GAIN = 0.004
LEAST_FIELD = 1e-8  # T; a tenth of that at geostationary height
BIAS_SPEED = 0.15  # of the limit: beyond what an orbit's torques swing a wheel by
FULL, EMPTY = 0.6, 0.03  # of the momentum envelope
BURN_TORQUE = 0.2  # of the wheels' envelope, which leaves them the rest for pointing
BURN_RAMP = 0.05  # of the gap to its torque that a burn closes in a step; the wheels lag, and the thrusters do not


def bias_speeds(satellite: Satellite) -> Floats:
    """As the file gives them. If it gives none, wheels that can stick and have no spare to idle against get some."""
    each = satellite.per_wheel
    sticky = (each("coulomb_friction") + each("breakaway_friction")).any()
    if each("idle_speed").any() or satellite.spare_wheels or not sticky:
        return each("idle_speed")
    return BIAS_SPEED * each("max_speed") * each("enabled")


def _burns(torques: Floats) -> Floats:
    """(thrusters, 6): the throttles that come nearest to 1 N m about x, y and z, and then about their opposites."""
    if not torques.any():
        return np.zeros((torques.shape[1], 6))
    from scipy.optimize import nnls

    size, count = np.abs(torques).max(), torques.shape[1]
    thrifty = np.vstack([torques / size, 1e-4 * np.eye(count)])
    wanted = np.hstack([np.vstack([np.eye(3), -np.eye(3)]), np.zeros((6, count))])
    return np.array([nnls(thrifty, row)[0] for row in wanted]).T / size


def thruster_torques(satellite: Satellite) -> Floats:
    """(3, thrusters): at full force, N m."""
    arms = [np.subtract(each.position, satellite.center_of_mass) for each in satellite.thrusters]
    forces = [each.max_force * np.array(each.direction) for each in satellite.thrusters]
    return np.cross(np.reshape(arms, (-1, 3)), np.reshape(forces, (-1, 3))).T


def coil_dipoles(satellite: Satellite) -> Floats:
    """(3, coils): at full current, A m^2."""
    return np.reshape([coil.max_dipole * np.array(coil.axis) for coil in satellite.magnetorquers], (-1, 3)).T


class Unloaders(NamedTuple):
    """A satellite that lacks coils or thrusters has one of no strength, so that no array is empty."""

    bias: Array  # (3,) N m s, of the wheels at their bias speeds
    dipoles: Array  # (3, coils) A m^2
    duties: Array  # (coils, 3) its pseudo-inverse
    torques: Array  # (3, thrusters) N m
    burns: Array  # (thrusters, 6) see `_burns`

    @classmethod
    def of(cls, satellite: Satellite) -> "Unloaders":
        dipoles, torques = (
            x if x.size else np.zeros((3, 1)) for x in (coil_dipoles(satellite), thruster_torques(satellite))
        )
        bias = satellite.axes @ (satellite.per_wheel("inertia") * bias_speeds(satellite))
        burns = _burns(torques * (not satellite.magnetorquers))
        return cls(bias, dipoles, np.linalg.pinv(dipoles, 1e-6), torques, burns)


class Burn(NamedTuple):
    firing: Array  # (1,) 1 from FULL until EMPTY
    throttles: Array  # (thrusters,) shares of full force


def start_burn(unloaders: Unloaders) -> Burn:
    return Burn(0 * unloaders.bias[..., :1], 0 * unloaders.burns[..., 0])


def _within_one(shares: Array) -> Array:
    xp = namespace(shares)
    return shares / xp.maximum(xp.max(xp.abs(shares), axis=-1, keepdims=True), 1.0)


def drive_coils(unloaders: Unloaders, excess: Array, target_rate: Array, field: Array) -> Array:
    """(coils,): shares of each one's dipole. They also turn the bias momentum along with the body."""
    wanted = cross(target_rate, unloaders.bias) - COIL_GAIN * excess
    dipole = cross(field, wanted) / (dot(field, field)[..., None] + LEAST_FIELD**2)
    return _within_one(times(unloaders.duties, dipole))


def _throttles(unloaders: Unloaders, torque: Array) -> Array:
    xp = namespace(torque)
    return times(unloaders.burns, xp.maximum(xp.concat([torque, -torque], axis=-1), 0.0))


def fire_thrusters(
    unloaders: Unloaders, last: Burn, envelope: Envelope, limits: tuple[Array, Array], excess: Array, step: Array
) -> Burn:
    """`limits` are the faces of the torque and the momentum envelope, and `step` is in seconds."""
    xp, (torque_faces, momentum_faces) = namespace(excess), limits
    # Thrusters that cannot turn the body every way take out what they can, and then stop.
    pull = times(unloaders.torques, _throttles(unloaders, -excess))
    reachable = pull * clip(-dot(pull, excess) / (dot(pull, pull) + TINY), 0.0, 1.0)[..., None]
    left, stored = (load(envelope, momentum_faces, x) for x in (reachable, excess + unloaders.bias))
    starts = (stored > FULL) & (left > 4 * EMPTY)
    firing = xp.where(starts | (last.firing > 0.5) & (left > EMPTY), 1.0, 0 * left)
    # Towards the end it slows down, so that its ramp does not carry it past the mark.
    pace = xp.minimum(BURN_TORQUE / load(envelope, torque_faces, reachable), BURN_RAMP / (3 * step))
    wanted = firing * _within_one(_throttles(unloaders, -excess) * pace)
    throttles = last.throttles + BURN_RAMP * (wanted - last.throttles)
    ended = (firing < 0.5) & (load(envelope, torque_faces, times(unloaders.torques, throttles)) < 1e-3 * BURN_TORQUE)
    return Burn(firing, xp.where(ended, 0.0, throttles))
