"""The compiled twin of `wheels` and `dynamics`. A test holds it equal to them."""

import math

import numpy as np
from numba import njit

from neurosat_ros.arrays import Floats
from neurosat_ros.physics.vehicle import Vehicle

MAX_STEPS_PER_SECOND = 1e6
_compiled = njit(cache=True, error_model="numpy")
_inlined = njit(inline="always")
Vector = tuple[float, float, float]


@_inlined
def _times(m: Floats, v: Vector) -> Vector:
    return (
        m[0, 0] * v[0] + m[0, 1] * v[1] + m[0, 2] * v[2],
        m[1, 0] * v[0] + m[1, 1] * v[1] + m[1, 2] * v[2],
        m[2, 0] * v[0] + m[2, 1] * v[1] + m[2, 2] * v[2],
    )


@_inlined
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@_compiled
def _net_torque(stopping: float, room: float, motor: float, coulomb: float, breakaway: float) -> float:
    drive = min(max(motor, min(-room - stopping, 0.0)), max(room - stopping, 0.0))
    if abs(stopping) + abs(drive) < breakaway:
        return -stopping
    sliding = drive - math.copysign(coulomb, stopping)
    if stopping != 0 and stopping * (stopping + sliding) >= 0:
        return sliding
    before = -stopping / sliding if stopping != 0 else 0.0
    afterwards = drive - math.copysign(coulomb, drive) if abs(drive) > breakaway else 0.0
    return before * sliding + (1 - before) * afterwards


@_compiled
def integrate(
    vehicle: Vehicle,  # (batch, ...)
    state: Floats,  # (batch, size), updated
    motor: Floats,  # (batch, wheels) N m, updated
    spans: Floats,  # (batch, intervals) s; all that follows is constant over an interval
    target: Floats,  # (batch, intervals, wheels) N m, or rad/s for a servo
    strength: Floats,  # (batch, intervals, wheels) the share of the motor's torque that faults leave
    brake: Floats,  # (batch, intervals, wheels) N m
    loads: Floats,  # (batch, intervals, 9) mean external torque, its slope, and force over mass
    longest: float,  # s, a step
    widest: float,  # rad of the fastest motion, a step
) -> Floats:
    """The states at the ends of the intervals, (batch, intervals, size). NaN once a motion is too fast to follow."""
    batch, intervals, wheels = target.shape
    size = state.shape[1]
    ends = np.empty((batch, intervals, size))
    trial, slope, total = np.empty(size), np.zeros(size), np.empty(size)
    torque, settled, averaged, net = np.empty(wheels), np.empty(wheels), np.empty(wheels), np.empty(wheels)
    for b in range(batch):
        x, inertia, free, axes = state[b], vehicle.inertia[b], vehicle.free_inverse[b], vehicle.axes[b]
        rotor, viscous, max_speed = vehicle.rotor[b], vehicle.viscous[b], vehicle.max_speed[b]
        lightness, per_rotor = math.sqrt((free**2).sum()), 1 / rotor
        for k in range(intervals):
            span, load = spans[b, k], loads[b, k]
            push = (load[6], load[7], load[8])
            if span > 0:
                # Nutation is the fastest motion, and grows with what the torques add during the interval.
                h = _times(inertia, (x[4], x[5], x[6]))
                effort, damping = abs(load[0]) + abs(load[1]) + abs(load[2]), 0.0
                for i in range(wheels):
                    spin = rotor[i] * x[13 + i]
                    h = (h[0] + axes[0, i] * spin, h[1] + axes[1, i] * spin, h[2] + axes[2, i] * spin)
                    pull = abs(target[b, k, i] - x[13 + i]) * rotor[i] / span
                    effort += brake[b, k, i] + (
                        pull if vehicle.servo[b, i] else abs(target[b, k, i]) + abs(motor[b, i])
                    )
                    damping = max(damping, viscous[i] * (per_rotor[i] + lightness))
                pace = math.sqrt(x[4] ** 2 + x[5] ** 2 + x[6] ** 2) + damping
                pace += lightness * (math.sqrt(h[0] ** 2 + h[1] ** 2 + h[2] ** 2) + effort * span)
                if not pace / widest < MAX_STEPS_PER_SECOND:
                    x[:] = np.nan
                    pace = 0.0
                steps = max(1, math.ceil(span * max(1 / longest, pace / widest) - 1e-9))
                step = span / steps
                for i in range(wheels):
                    settled[i] = -math.expm1(-step / vehicle.lag[b, i])
                    averaged[i] = settled[i] * vehicle.lag[b, i] / step
                for n in range(steps):
                    for i in range(wheels):
                        gap = motor[b, i] - target[b, k, i]
                        motor[b, i] -= gap * settled[i] if abs(gap) > 1e-100 else gap  # subnormal numbers are slow
                        drive = target[b, k, i] + gap * averaged[i]
                        if vehicle.servo[b, i]:
                            speed, dry, most = x[13 + i], vehicle.coulomb[b, i], vehicle.max_torque[b, i]
                            gap = (target[b, k, i] - speed) * settled[i]
                            drive = rotor[i] * gap / step + viscous[i] * speed + dry * np.sign(speed + gap / 2)
                            if speed == 0:
                                drive += 1.01 * (vehicle.breakaway[b, i] - dry) * np.sign(gap)
                            drive = min(max(drive, -most), most)
                        coulomb = vehicle.coulomb[b, i] + brake[b, k, i]
                        torque[i] = _net_torque(
                            rotor[i] * x[13 + i] / step,
                            rotor[i] * max_speed[i] / step + coulomb + viscous[i] * max_speed[i],
                            drive * strength[b, k, i],
                            coulomb,
                            vehicle.breakaway[b, i] + brake[b, k, i],
                        )
                    since = (n + 0.5) * step - span / 2
                    for j in range(size):
                        trial[j], total[j] = x[j], 0.0
                    for stage in range(4):
                        rate, vector, scalar = (trial[4], trial[5], trial[6]), (trial[0], trial[1], trial[2]), trial[3]
                        h = _times(inertia, rate)
                        t = (load[0] + since * load[3], load[1] + since * load[4], load[2] + since * load[5])
                        for i in range(wheels):
                            spin, net[i] = rotor[i] * trial[13 + i], torque[i] - viscous[i] * trial[13 + i]
                            h = (h[0] + axes[0, i] * spin, h[1] + axes[1, i] * spin, h[2] + axes[2, i] * spin)
                            t = (t[0] - axes[0, i] * net[i], t[1] - axes[1, i] * net[i], t[2] - axes[2, i] * net[i])
                        g = _cross(rate, h)
                        a = _times(free, (t[0] - g[0], t[1] - g[1], t[2] - g[2]))
                        for i in range(wheels):
                            along = axes[0, i] * a[0] + axes[1, i] * a[1] + axes[2, i] * a[2]
                            slope[13 + i] = net[i] * per_rotor[i] - along
                        turn, half = _cross(vector, rate), _cross(vector, push)
                        twice = _cross(vector, half)
                        for j in range(3):
                            slope[j] = 0.5 * (scalar * rate[j] + turn[j])
                            slope[4 + j], slope[7 + j] = a[j], trial[10 + j]
                            slope[10 + j] = push[j] + 2 * (scalar * half[j] + twice[j])
                        slope[3] = -0.5 * (vector[0] * rate[0] + vector[1] * rate[1] + vector[2] * rate[2])
                        weight, ahead = (1.0 if stage in (0, 3) else 2.0), (step if stage == 2 else step / 2)
                        for j in range(size):
                            total[j] += weight * slope[j]
                            trial[j] = x[j] + ahead * slope[j]
                    for j in range(size):
                        x[j] += step / 6 * total[j]
                norm = math.sqrt(x[0] ** 2 + x[1] ** 2 + x[2] ** 2 + x[3] ** 2)
                for j in range(4):
                    x[j] /= norm
            for j in range(size):
                ends[b, k, j] = x[j]
    return ends
