"""Twin of `control.allocation`."""

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.control.actuation.allocation import IDLE_SPEED, IDLE_TORQUE, LONG_SLEW, OVERDRIVE, SPEED_LIMIT, Plan
from neurosat_ros.control.compiled.layers import clip, compiled
from neurosat_ros.control.model import Model

Vector = tuple[float, float, float]


@compiled
def times(matrix: Floats, vector: Floats) -> Vector:
    x = y = z = 0.0
    for w in range(matrix.shape[1]):
        x, y, z = x + matrix[0, w] * vector[w], y + matrix[1, w] * vector[w], z + matrix[2, w] * vector[w]
    return x, y, z


@compiled
def _volume(a: Vector, b: Vector, c: Vector) -> float:
    return a[0] * (b[1] * c[2] - b[2] * c[1]) + a[1] * (b[2] * c[0] - b[0] * c[2]) + a[2] * (b[0] * c[1] - b[1] * c[0])


@compiled
def solve(m: Floats, right: Vector) -> Vector:
    a, b, c = (m[0, 0], m[1, 0], m[2, 0]), (m[0, 1], m[1, 1], m[2, 1]), (m[0, 2], m[1, 2], m[2, 2])
    whole = _volume(a, b, c)
    return _volume(right, b, c) / whole, _volume(a, right, c) / whole, _volume(a, b, right) / whole


@compiled
def update_plan(model: Model, plan: Plan, b: int, error: Floats, speeds: Floats) -> None:
    to_go = 0.0
    for w in range(len(speeds)):
        load = speeds[w] / model.top[w]
        push = (np.sign(load + 0.01 * model.idle_side[w]) - load / IDLE_SPEED) * min(0.02 * model.top[w], IDLE_TORQUE)
        plan.idle[b, w] += 0.1 * (push - plan.idle[b, w])
        to_go = max(
            to_go, abs(model.shares[w, 0] * error[0] + model.shares[w, 1] * error[1] + model.shares[w, 2] * error[2])
        )
    plan.straight[b, 0] = max(clip((to_go - LONG_SLEW) / 10, 0.0, 1.0), plan.straight[b, 0] * clip(to_go - 1, 0.0, 1.0))


@compiled
def _spread(effect: Floats, weights: Floats, damping: float, wanted: Vector, gram: Floats, shares: Floats) -> None:
    for i in range(3):
        for j in range(i + 1):
            total = damping if i == j else 0.0
            for w in range(len(shares)):
                total += effect[i, w] * weights[w] * effect[j, w]
            gram[i, j] = gram[j, i] = total
    x, y, z = solve(gram, wanted)
    for w in range(len(shares)):
        shares[w] = weights[w] * (effect[0, w] * x + effect[1, w] * y + effect[2, w] * z)


@compiled
def _shortening(holding: Floats, moving: Floats, limit: float) -> float:
    most = 1.0
    for w in range(len(moving)):
        most = max(most, abs(moving[w]) / clip(limit - np.sign(moving[w]) * holding[w], 0.1, 10.0))
    return most


@compiled
def allocate(
    model: Model,
    straightness: float,
    hold: Floats,
    move: Floats,
    speeds: Floats,
    effect: Floats,  # changed
    weights: Floats,  # changed
    approach: float,
    gram: Floats,  # (3, 3) to work in
    rows: Floats,  # (7, wheels) to work in
    shares: Floats,  # the preferred ones, and then the result
) -> None:
    holding, moving, low, high, hasty, gap, lack = rows[0], rows[1], rows[2], rows[3], rows[4], rows[5], rows[6]
    x, y, z = times(effect, shares)
    _spread(effect, weights, 1e-5, (hold[0] - x, hold[1] - y, hold[2] - z), gram, holding)
    _spread(effect, weights, 1e-5, (move[0], move[1], move[2]), gram, moving)
    for w in range(len(shares)):
        holding[w] += shares[w]
    over = _shortening(holding, moving, OVERDRIVE + (1 - OVERDRIVE) * straightness)
    within = _shortening(holding, moving, 1.0)
    for w in range(len(shares)):
        low[w] = clip(approach * (-SPEED_LIMIT * model.top[w] - speeds[w]), -1.0, 1.0)
        high[w] = clip(approach * (SPEED_LIMIT * model.top[w] - speeds[w]), -1.0, 1.0)
        asked = holding[w] + moving[w] / over
        hasty[w], shares[w] = clip(asked, low[w], high[w]), clip(holding[w] + moving[w] / within, low[w], high[w])
        gap[w] = asked - hasty[w]
        lack[w] = holding[w] + moving[w] + straightness * (asked - holding[w] - moving[w]) - shares[w]
        weights[w] *= clip(10 * min(high[w] - hasty[w], hasty[w] - low[w]), 0.0, 1.0)
        for i in range(3):
            effect[i, w] *= model.stretch[i]
    _spread(effect, weights, 0.01, times(effect, gap), gram, gap)
    for w in range(len(shares)):
        gap[w] = clip(hasty[w] + gap[w], low[w], high[w]) - shares[w]
    (x, y, z), (p, q, r) = times(effect, gap), times(effect, lack)
    part = clip((x * p + y * q + z * r) / (x * x + y * y + z * z + 1e-4), 0.0, 1.0)
    for w in range(len(shares)):
        shares[w] += part * gap[w]
