"""Take momentum out of the satellite with magnetorquers or thrusters.

The excess e is the momentum of body and wheels, less that of the body at the target's rate and of the wheels at
their bias speeds. A slew leaves it alone, and a tumble is just a large one, so one law both unloads and detumbles:

    coils       m = k (e x B) / |B|^2,  whose torque m x B is the part of -k e across the field
    thrusters   a torque along -e, from when the wheels are FULL until they are EMPTY

Either torque goes to the rate loop as a known one.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, choose, clip, cross, dot, largest, times
from neurosat_ros.control.actuation.bias_momentum import BIAS_SPEED, BiasParameters, bias_momentum
from neurosat_ros.control.actuation.envelope import Envelope, Faces, load
from neurosat_ros.control.contract import Estimate, readable
from neurosat_ros.control.guidance.slew import Limits
from neurosat_ros.physics.quaternions import TINY
from neurosat_ros.physics.vehicle import dipole_matrix, thrust_matrix
from neurosat_ros.spec.satellite import Satellite

# 1/s. Some four times a low orbit's rate: more only turns the excess along the field, where no coil reaches it.
COIL_GAIN = 0.004
INTEGRAL_GAIN = 4e-4  # 1/s; slower than the orbit, so that it works on the mean
LARGEST_INTEGRAL = 2.0  # of the bias momentum
LEAST_FIELD = 1e-8  # T; a tenth of that at geostationary height
FULL, EMPTY = 0.6, 0.03  # of the momentum envelope
WORTH_A_BURN = 0.12  # of it, that the thrusters must be able to take out
BURN_TORQUE = 0.2  # of the wheels' envelope, which leaves them the rest for pointing
BURN_RAMP = 0.05  # of the gap to its torque that a burn closes in a period; the wheels lag, and the thrusters do not


def bias_speeds(satellite: Satellite) -> Floats:
    """As the file gives them. If it gives none, wheels that can stick and have no spare to idle against get some."""
    each = satellite.per_wheel
    sticky = (each("coulomb_friction") + each("breakaway_friction")).any()
    if each("idle_speed").any() or satellite.spare_wheels or not sticky:
        return each("idle_speed")
    return BIAS_SPEED * each("max_speed") * each("enabled")


class Coils(NamedTuple):
    dipoles: Array  # (3, coils) A m^2, at full current
    duties: Array  # (coils, 3) its pseudo-inverse

    @classmethod
    def of(cls, satellite: Satellite) -> "Coils | None":
        dipoles = dipole_matrix(satellite)
        return cls(dipoles, np.linalg.pinv(dipoles, 1e-6)) if satellite.magnetorquers else None


class Thrusters(NamedTuple):
    torques: Array  # (3, thrusters) N m, at full force
    burns: Array  # (thrusters, 6) the throttles that come nearest to 1 N m about x, y, z, and then -x, -y, -z

    @classmethod
    def of(cls, satellite: Satellite) -> "Thrusters | None":
        torques = thrust_matrix(satellite)[:3]
        if not torques.any():
            return None
        from scipy.optimize import nnls

        size, count = np.abs(torques).max(), torques.shape[1]
        thrifty = np.vstack([torques / size, 1e-4 * np.eye(count)])
        wanted = np.hstack([np.vstack([np.eye(3), -np.eye(3)]), np.zeros((6, count))])
        return cls(torques, np.array([nnls(thrifty, row)[0] for row in wanted]).T / size)


class Burn(NamedTuple):
    firing: Array  # (1,) a flag, from FULL until EMPTY
    throttles: Array  # (thrusters,) shares of full force


def _within_one(shares: Array) -> Array:
    return shares / np.maximum(largest(np.abs(shares)), 1.0)


def integrate_excess(last: Array, excess: Array, bias: Array, period: Array) -> Array:
    """What to add to the excess for the coils. A bias that turns with the body would otherwise sag towards zero."""
    most = LARGEST_INTEGRAL * largest(np.abs(bias))
    return clip(last + INTEGRAL_GAIN * period * clip(excess, -most, most), -most, most)


def coil_shares(coils: Coils, dipole: Array) -> Array:
    """(coils,): the shares of each one's that give this dipole, or as much along it as they can."""
    return _within_one(times(coils.duties, dipole))


def drive_coils(coils: Coils, excess: Array, field: Array) -> Array:
    """(coils,): shares of each one's dipole."""
    dipole = COIL_GAIN * cross(excess, field) / (dot(field, field)[..., None] + LEAST_FIELD**2)
    return coil_shares(coils, dipole)


def fire_thrusters(
    thrusters: Thrusters, last: Burn, envelope: Envelope, faces: Faces, excess: Array, bias: Array, period: Array
) -> Burn:
    throttles = times(thrusters.burns, np.maximum(np.concatenate([-excess, excess], axis=-1), 0.0))
    # Thrusters that cannot turn the body every way take out what they can, and then stop.
    pull = times(thrusters.torques, throttles)
    reachable = pull * clip(-dot(pull, excess) / (dot(pull, pull) + TINY), 0.0, 1.0)[..., None]
    left, stored = (load(envelope, faces.momentum, x) for x in (reachable, excess + bias))
    firing = (stored > FULL) & (left > WORTH_A_BURN) | last.firing & (left > EMPTY)
    # Towards the end it slows down, so that its ramp does not carry it past the mark.
    decay_rate = np.minimum(BURN_TORQUE / load(envelope, faces.torque, pull), BURN_RAMP / (3 * period))
    throttles = last.throttles + BURN_RAMP * (firing * _within_one(throttles * decay_rate) - last.throttles)
    ended = ~firing & (load(envelope, faces.torque, times(thrusters.torques, throttles)) < 1e-3 * BURN_TORQUE)
    return Burn(firing, np.where(ended, 0.0, throttles))


class UnloadingParameters(NamedTuple):
    bias: BiasParameters
    coils: Coils | None
    thrusters: Thrusters | None

    @classmethod
    def of(cls, satellite: Satellite, period: float, coils: bool, thrusters: bool) -> "UnloadingParameters":
        """The flags say which may be used. Thrusters are used only where coils are not."""
        magnetic = Coils.of(satellite) if coils else None
        bias = BiasParameters.of(satellite, period, bias_speeds(satellite), unloads=magnetic is not None)
        return cls(bias, magnetic, Thrusters.of(satellite) if thrusters and magnetic is None else None)


class Unloading(NamedTuple):
    integral: Array  # (3,) N m s, see `integrate_excess`
    burn: Burn | None
    resting: Array | None  # (wheels,) see `bias_momentum`


class Unloaders(NamedTuple):
    """What is asked of them for one period."""

    torque: Array  # (3,) N m, that they give
    coils: Array | None = None  # (coils,) shares of each one's dipole
    thrusters: Array | None = None  # (thrusters,) shares of each one's force


def idle_unloaders(parameters: UnloadingParameters, batch: int) -> Unloaders:
    return Unloaders(
        torque=np.zeros((batch, 3)),
        coils=np.zeros((batch, parameters.coils.dipoles.shape[-1])) if parameters.coils else None,
        thrusters=np.zeros((batch, parameters.thrusters.torques.shape[-1])) if parameters.thrusters else None,
    )


def start_unloading(parameters: UnloadingParameters, batch: int) -> Unloading:
    throttles = idle_unloaders(parameters, batch).thrusters
    burn = None if throttles is None else Burn(np.zeros((batch, 1), bool), throttles)
    resting = np.zeros((batch, parameters.bias.speeds.shape[-1])) if parameters.bias.spares else None
    return Unloading(np.zeros((batch, 3)), burn, resting)


def unload(
    parameters: UnloadingParameters,
    last: Unloading,
    limits: Limits,
    bounds: Faces,
    estimate: Estimate,
    momentum: Array,
    allowed: Array,
    tumbling: Array,
) -> tuple[Unloading, Unloaders]:
    """`momentum` is what the wheels will hold once the body moves as its target does."""
    field = estimate.measurement.field
    resting, bias = bias_momentum(parameters.bias, last.resting, estimate)
    excess = momentum - times(limits.free, bias)
    if parameters.coils:
        field = 0 * excess if field is None else np.where(readable(field), field, 0)
        integral = (allowed & ~tumbling) * integrate_excess(last.integral, excess, bias, limits.period)
        shares = allowed * drive_coils(parameters.coils, excess + integral, field)
        torque = cross(times(parameters.coils.dipoles, shares), field)
        return last._replace(integral=integral, resting=choose(allowed, resting, last.resting)), Unloaders(
            torque, coils=shares
        )
    if parameters.thrusters and last.burn:
        burn = fire_thrusters(parameters.thrusters, last.burn, limits.envelope, bounds, excess, bias, limits.period)
        burn = burn._replace(throttles=allowed * burn.throttles)
        torque = times(parameters.thrusters.torques, burn.throttles)
        return last._replace(burn=burn), Unloaders(torque, thrusters=burn.throttles)
    return last, Unloaders(0 * excess)
