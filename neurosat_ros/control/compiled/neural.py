"""Twin of `control.neural`, with what it uses of `control.forecast` and `control.self_tuning`."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.control.compiled.allocation import allocate, solve, times, update_plan
from neurosat_ros.control.compiled.estimator import correct, follow_trend, news, nutation, sliding, weigh_responses
from neurosat_ros.control.compiled.layers import Dense, clip, compiled, compress, dense, dot, exp, gru, sigmoid, tanh
from neurosat_ros.control.estimation.estimator import MEMORY, Tables
from neurosat_ros.control.laws.neural import AXIS_UNITS, HEAD_UNITS, SHARED_UNITS, SLEW_GAIN, State
from neurosat_ros.control.laws.self_tuning import PROBE
from neurosat_ros.control.model import Model, Reading


class Network(NamedTuple):
    wheel_tuning: Floats
    axis_tuning: Floats
    wheel_input: Dense
    wheel_hidden: Dense
    wheel_output: Dense
    axis_input: Dense
    axis_hidden: Dense
    axis_output: Dense
    head: Dense
    head_output: Dense


class Room(NamedTuple):
    """Arrays to work in."""

    long: Floats  # (7, 3 * AXIS_UNITS); the last stays zero
    wheel: Floats  # (wheels, 10) the wheel network's outputs
    rows: Floats  # (12, wheels)
    effect: Floats  # (3, wheels)
    squares: Floats  # (3, 3, 3)
    vectors: Floats  # (10, 3)


def prepare(weights: Mapping[str, Floats], wheels: int) -> tuple[Network, Room]:
    def layer(name: str) -> Dense:
        key = name.replace("_", ".")
        return np.array(weights[f"{key}.weight"], float), np.array(weights[f"{key}.bias"], float)

    network = Network(np.exp(weights["wheel_tuning"]), np.exp(weights["axis_tuning"]), *map(layer, Network._fields[2:]))
    shapes = ((7, 3 * AXIS_UNITS), (wheels, 10), (12, wheels), (3, wheels), (3, 3, 3), (10, 3))
    return network, Room(*map(np.zeros, shapes))


@compiled
def _amend(doubt: Floats, outputs: Floats, count: int) -> None:
    for n in range(count):
        doubt[n] *= exp(6 * outputs[n] / (2 + abs(outputs[n])))


@compiled
def _learn_wheels(
    net: Network, model: Model, tables: Tables, state: State, reading: Reading, room: Room, b: int
) -> float:
    """Leaves each wheel's change of speed in the first row, and returns the latency."""
    belief, k, x, doubt, misses, candidates = (
        state.core.belief,
        net.wheel_tuning,
        room.long[0],
        room.long[1],
        room.long[4],
        room.long[5],
    )
    old, odds, regressors, contrast = belief.wheels, belief.odds[b], room.vectors[0], 0.0
    for h in range(len(odds)):
        misses[h] = 0.0
    for w in range(len(model.top)):
        commands, level, gain, noise = belief.commands[b, w], old.level[b, w], old.terms[b, w, 0], old.noise[b, w]
        for n in range(MEMORY - 1, 0, -1):
            commands[n] = commands[n - 1]
        commands[0] = reading.applied[b, w]
        dense((tables.responses, room.long[6]), commands, candidates)
        for h in range(len(odds)):
            x[h] = candidates[h] ** 2
        expected, square = dot(odds, candidates), dot(odds, x)
        regressors[0], regressors[1], regressors[2] = (
            expected,
            -sliding(level, level + gain * expected),
            -level / model.top[w],
        )
        seen = news(old, b, w, regressors, reading.speeds[b, w] - level, gain**2 * abs(square - expected**2))
        innovation, surprise, lasting, unsure = seen

        x[0], x[1], x[2], x[3], x[4], x[5] = (
            surprise / 5,
            innovation,
            expected,
            commands[0],
            gain - 1,
            10 * old.terms[b, w, 1],
        )
        x[6], x[7], x[8] = level / (abs(level) + 0.5), level / model.top[w], math.log(noise) / 4 + 2
        x[9], x[10] = 10 * unsure, 20 * old.covariance[b, w, 0, 0]
        compress(x, 0, 11)
        gru(net.wheel_input, net.wheel_hidden, x, state.wheel_memory[b, w], room.long[2], room.long[3])
        dense(net.wheel_output, state.wheel_memory[b, w], room.wheel[w])
        doubt[0] = 1 + k[0] * clip(surprise**2 - 9, 0.0, 1e4) * (1 - lasting)
        doubt[1] = k[1] * noise + k[2] * lasting * innovation**2
        for n in range(3):
            doubt[2 + n] = k[3 + n] + k[6 + n] * lasting
        _amend(doubt, room.wheel[w], 5)

        weight = 1 / ((noise + old.variance[b, w]) * doubt[0] + 0.02**2)
        for h in range(len(odds)):
            x[h] = gain * (candidates[h] - expected)
            misses[h] += (innovation - x[h]) ** 2 * weight
        contrast += dot(x[: len(odds)], x) * weight
        bounds = (tables.wheel_widest, tables.wheel_low, tables.wheel_high)
        correct(old, b, w, regressors, seen, doubt, reading.speeds[b, w], bounds, belief.youth[b, 0])
        room.rows[0, w] = clip(old.level[b, w] - level, -2.0, 2.0)
    return weigh_responses(model, tables, belief, b, misses, contrast / len(odds))


@compiled
def _learn_axes(
    net: Network, model: Model, tables: Tables, state: State, reading: Reading, room: Room, b: int, latency: float
) -> None:
    """Takes the nutation from the first square, and leaves the innovations in the second vector."""
    belief, trend, k, x, doubt = state.core.belief, state.core.trend, net.axis_tuning, room.long[0], room.long[1]
    old, wheels, regressors, shared, expected = belief.axes, belief.wheels, room.long[4], room.long[5], room.vectors[0]
    turned, size, blur = times(model.effect, room.rows[0]), 0.0, 0.03**2
    for i in range(3):
        expected[i] = turned[i]
        for j in range(3):
            expected[i] += room.squares[0, i, j] * (old.level[b, j] + reading.rate[b, j]) / 2
        size += expected[i] ** 2
    for w in range(len(model.top)):
        blur += 8 * wheels.noise[b, w] / len(model.top)
    for n in range(SHARED_UNITS):
        shared[n] = (state.axis_memory[b, 0, n] + state.axis_memory[b, 1, n] + state.axis_memory[b, 2, n]) / 3
    applied = times(model.effect, reading.applied[b])

    for i in range(3):
        rate, load, noise, vague = reading.rate[b, i], old.terms[b, i, 0], old.noise[b, i], 0.0
        follow_trend(trend, b, i, reading.goal[b, i])
        regressors[0] = 1.0
        for j in range(3):
            regressors[1 + j] = expected[j] * size / (size + blur) * model.leverage[i, j]
        for w in range(len(model.top)):
            vague += model.effect[i, w] ** 2 * wheels.variance[b, w]
        seen = news(old, b, i, regressors, rate - old.level[b, i] - expected[i], 0.1 * vague)
        innovation, surprise, lasting, _ = seen

        x[0], x[1], x[2], x[3] = surprise / 5, 3 * innovation, trend.goal[b, i] - rate, trend.slope[b, i]
        x[4], x[5], x[6] = 5 * trend.curvature[b, i], trend.first[b, i] - trend.slope[b, i], regressors[1 + i]
        x[7], x[8], x[9], x[10] = applied[i], state.move[b, i], 5 * load, 100 * state.load_trend[b, i]
        x[11], x[12], x[13] = old.terms[b, i, 1 + i], math.log(noise) / 4 + 2, math.log(model.stretch[i]) / 2
        x[14], x[15] = latency / 2 - 1, 10 * math.sqrt(vague)
        compress(x, 0, 16)
        for n in range(SHARED_UNITS):
            x[16 + n] = shared[n]
        gru(net.axis_input, net.axis_hidden, x, state.axis_memory[b, i], room.long[2], room.long[3])
        dense(net.axis_output, state.axis_memory[b, i], x)
        doubt[0], doubt[1], doubt[2] = k[0], k[1] * noise + k[2] * lasting * innovation**2, k[3] + k[4] * lasting
        doubt[3] = doubt[4] = doubt[5] = k[5] + k[6] * lasting
        _amend(doubt, x, 6)
        bounds = (tables.axis_widest[i], tables.axis_low[i], tables.axis_high[i])
        correct(old, b, i, regressors, seen, doubt, rate, bounds, belief.youth[b, 0])
        state.load_trend[b, i] += 0.1 * (old.terms[b, i, 0] - load - state.load_trend[b, i])
        room.vectors[1, i] = innovation
    belief.youth[b, 0] = max(0.93 * belief.youth[b, 0], 1e-9)


@compiled
def _forecast(model: Model, tables: Tables, state: State, room: Room, b: int, latency: float) -> None:
    belief, trend, left, effect = state.core.belief, state.core.trend, room.long[0], room.effect
    wheels, rate, terms = belief.wheels, belief.axes.level[b], belief.axes.terms[b]
    pending, speeds, friction = room.rows[0], room.rows[1], room.rows[2]
    coming, error, feed, turning = room.vectors[2], room.vectors[3], room.vectors[4], room.vectors[5]
    plain, spin, system = room.squares[0], room.squares[1], room.squares[2]
    later, second = 0.0, latency**2
    for n in range(MEMORY - 1, -1, -1):
        tap = dot(belief.odds[b], tables.responses[n])
        left[n], later, second = later, later + tap, second - tap * tables.pairs[n]
    for w in range(len(speeds)):
        level, coulomb, driven = wheels.level[b, w], wheels.terms[b, w, 1], 0.0
        gain = wheels.terms[b, w, 0] * (1 - sigmoid(3 * room.wheel[w, 9] - 2) / (1 + (level / 0.2) ** 2))
        for n in range(MEMORY):
            driven += gain * belief.commands[b, w, n] * left[n]
        drag = wheels.terms[b, w, 2] * level / model.top[w]
        pending[w] = driven - latency * (coulomb * sliding(level, level + driven) + drag)
        speeds[w] = level + pending[w]
        friction[w] = coulomb * sliding(speeds[w], speeds[w] + gain * belief.commands[b, w, 0]) + drag

    nutation(model, rate, wheels.level[b], plain)
    for i in range(3):
        p, q, r = (
            terms[i, 1] * model.leverage[i, 0],
            terms[i, 2] * model.leverage[i, 1],
            terms[i, 3] * model.leverage[i, 2],
        )
        for w in range(len(speeds)):
            effect[i, w] = model.effect[i, w] + p * model.effect[0, w] + q * model.effect[1, w] + r * model.effect[2, w]
        for j in range(3):
            spin[i, j] = plain[i, j] + p * plain[0, j] + q * plain[1, j] + r * plain[2, j]
            system[i, j] = (i == j) - spin[i, j] * latency / 2
    pushed, turned = times(effect, pending), times(spin, rate)
    for i in range(3):
        coming[i] = pushed[i] + latency * (terms[i, 0] + turned[i])
    coming[0], coming[1], coming[2] = solve(system, (coming[0], coming[1], coming[2]))
    for i in range(3):
        slope, curvature = trend.slope[b, i], trend.curvature[b, i]
        error[i] = trend.goal[b, i] + latency * slope + second * curvature - rate[i] - coming[i]
        feed[i] = slope + (1 + latency) * curvature + (1 + latency + second) * trend.jerk[b, i]
        turning[i] = rate[i] + coming[i] + clip(feed[i], -1.0, 1.0) / 2
    turning[0], turning[1], turning[2] = times(spin, turning)


@compiled
def _command(net: Network, model: Model, state: State, room: Room, b: int, latency: float, shares: Floats) -> None:
    core, x, hidden, g, v = state.core, room.long[0], room.long[1], room.long[2], room.vectors
    innovation, coming, error, feed, turning, hold, move = v[1], v[2], v[3], v[4], v[5], v[6], v[7]
    trend, speeds, friction, weights = core.trend, room.rows[1], room.rows[2], room.rows[3]
    update_plan(model, core.plan, b, error, speeds)
    straight, size = core.plan.straight[b, 0], math.sqrt(error[0] ** 2 + error[1] ** 2 + error[2] ** 2 + 1e-6)
    for i in range(3):
        slope, e, seen = trend.slope[b, i], error[i], x[AXIS_UNITS:]
        early = coming[i] - latency * slope
        for n in range(AXIS_UNITS):
            x[n] = state.axis_memory[b, i, n]
        seen[0], seen[1], seen[2], seen[3], seen[4], seen[5] = e, abs(e), size, early, turning[i], abs(turning[i])
        compress(seen, 0, 6)
        dense(net.head, x, hidden)
        for n in range(HEAD_UNITS):
            hidden[n] = tanh(hidden[n])
        dense(net.head_output, hidden, g)
        forward = 0.1 * g[1] * slope + g[2] * trend.curvature[b, i] + 3 * g[3] * trend.jerk[b, i]
        forward += 0.3 * g[4] * turning[i] + 5 * g[5] * state.load_trend[b, i]
        hold[i] = feed[i] + (1 - straight) * forward - core.belief.axes.terms[b, i, 0] - turning[i]
        back = 1.5 * sigmoid(g[0] - 1) * e + 0.2 * g[6] * early + 0.3 * g[7] * state.move[b, i]
        back += 0.3 * g[8] * innovation[i] + 0.2 * g[9] * (trend.first[b, i] - slope) + 0.1 * g[10] * tanh(e)
        move[i] = back + straight * (SLEW_GAIN * e - back)
        state.move[b, i] = clip(move[i], -1.0, 1.0)

    for w in range(len(shares)):
        slow, gain, idle = 1 / (1 + (speeds[w] / 0.2) ** 2), core.belief.wheels.terms[b, w, 0], core.plan.idle[b, w]
        drag = friction[w] * (1 + slow * room.wheel[w, 5]) + 0.02 * slow * room.wheel[w, 6]
        shares[w] = idle + drag + clip(2 - 5 * gain, 0.0, 1.0) * (PROBE * tanh(100 * idle) - drag)
        weights[w] = 2 * sigmoid(2 * room.wheel[w, 7]) + 0.01
        for i in range(3):
            hold[i] += room.effect[i, w] * drag
            room.effect[i, w] *= gain
    allocate(model, straight, hold, move, speeds, room.effect, weights, 0.6, room.squares[0], room.rows[4:], shares)
    for w in range(len(shares)):
        kick = 0.05 / (1 + (speeds[w] / 0.2) ** 2) * room.wheel[w, 8] * tanh(30 * shares[w])
        shares[w] = clip(shares[w] + kick, -1.0, 1.0)


@compiled
def advance(
    net: Network, room: Room, model: Model, tables: Tables, state: State, reading: Reading, shares: Floats
) -> None:
    belief = state.core.belief
    for b in range(len(shares)):
        nutation(model, belief.axes.level[b], belief.wheels.level[b], room.squares[0])
        latency = _learn_wheels(net, model, tables, state, reading, room, b)
        _learn_axes(net, model, tables, state, reading, room, b, latency)
        _forecast(model, tables, state, room, b, latency)
        _command(net, model, state, room, b, latency, shares[b])
