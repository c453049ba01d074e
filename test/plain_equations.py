"""The equations of a flexible, unbalanced satellite with a filtered gyro, written out plainly and solved by SciPy."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation


def solve(plan, torques, times):
    """`torques` has a row for each period. The wheels have no friction, delay or limit, and a lag."""
    craft, sine = plan.truth, plan.disturbances[0].sine if plan.disturbances else None
    inertia, axes, rotor, lag = np.array(craft.inertia), craft.axes, craft.per_wheel("inertia"), craft.per_wheel("lag")
    coupling, held, damping = craft.mode_couplings, 2 * np.pi * craft.mode_frequencies, craft.mode_dampings
    mass = np.block([[inertia - (axes * rotor) @ axes.T, coupling], [coupling.T, np.eye(len(held))]])
    inverse, arms = np.linalg.inv(mass), craft.per_wheel("position") - craft.center_of_mass
    static, dynamic = (craft.per_wheel(key)[:, None] for key in ("static_imbalance", "dynamic_imbalance"))
    first = np.array([np.cross(w.axis, np.cross(w.imbalance_direction or (0, 0, 0), w.axis)) for w in craft.wheels])
    first /= np.maximum(np.linalg.norm(first, axis=1, keepdims=True), 1e-9)
    along, across = (static * np.cross(arms, side) + dynamic * side for side in (first, np.cross(axes.T, first)))
    sizes = {"attitude": 4, "rate": 3, "gyro": 3, "deflections": len(held), "bending": len(held)}
    sizes |= dict.fromkeys(("wheel_speeds", "angles", "motors"), len(rotor))
    places = dict(zip(sizes, map(slice, np.cumsum([0, *sizes.values()]), np.cumsum([*sizes.values()])), strict=False))

    def cross(a, b):
        return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])

    def slope(time, state, command):
        q, rate, gyro, bent, bending, speeds, angles, motors = (state[place] for place in places.values())
        outside = speeds**2 * np.cos(angles) @ along + speeds**2 * np.sin(angles) @ across
        if sine:
            outside = outside + sine.amplitude * np.sin(2 * np.pi * time / np.array(sine.period) + sine.phase)
        momentum = inertia @ rate + axes @ (rotor * speeds) + coupling @ bending
        torque = outside - axes @ motors - cross(rate, momentum)
        found = inverse @ np.concatenate([torque, -2 * damping * held * bending - held**2 * bent])
        turn = np.append(q[3] * rate + cross(q[:3], rate), -q[:3] @ rate) / 2
        filtering = (rate - gyro) / (craft.gyro.lag or np.inf)
        spin_up = motors / rotor - found[:3] @ axes
        return np.concatenate(
            [turn, found[:3], filtering, bending, found[3:], spin_up, speeds, (command - motors) / lag]
        )

    state, start, rows = np.zeros(sum(sizes.values())), plan.initial, []
    state[:10], state[places["wheel_speeds"]] = [*start.quaternion, *start.rate, *start.rate], start.wheel_speeds
    for command, span in zip(torques, pairwise(plan.period * np.arange(len(torques) + 1)), strict=True):
        found = solve_ivp(slope, span, state, "DOP853", dense_output=True, args=(command,), rtol=1e-8, atol=1e-11)
        state = found.y[:, -1]
        rows += [found.sol(time) for time in times if span[0] - 1e-9 <= time < span[1] - 1e-9]
    return SimpleNamespace(**{name: np.array(rows)[:, place] for name, place in places.items()})


def angles_between(first, second):
    return (Rotation.from_quat(first).inv() * Rotation.from_quat(second)).magnitude()
