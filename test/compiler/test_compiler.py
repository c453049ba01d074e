from functools import partial
from typing import NamedTuple

import numpy as np
import pytest

from neurosat_ros.arrays import Table, choose, cross, dot, iterate, leaves, repeat, sigmoid, solve, times, when
from neurosat_ros.compiler.gradient import Differentiable
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.compiler.tracer import _COMPOSED, _FUNCTIONS, _PRIMITIVES, Untraceable

LOGICAL = {np.bitwise_and, np.bitwise_or, np.invert}
UFUNCS = [each for each in (*_PRIMITIVES, *_COMPOSED) if isinstance(each, np.ufunc) and each is not np.matmul]
FINITE_ONLY = {np.power, np.arctan2, np.hypot, np.floor_divide, np.remainder}
CONSTANT = np.random.default_rng(0).normal(size=(5, 20))

FUNCTIONS = {
    np.where: lambda a, b: np.where(a > b, a, 2.0) + np.where(a > 0, b > 0, b < -1),
    np.sum: lambda a, b: a.sum(-1)[..., None] + np.sum(b > 0, axis=(-1, -2), keepdims=True),
    np.prod: lambda a, b: a.prod(-2),
    np.any: lambda a, b: (a > 1).any(-1),
    np.all: lambda a, b: (a > -1).all(-2),
    np.max: lambda a, b: a.max(axis=(-1, -2)),
    np.min: lambda a, b: np.min(a, axis=-2, keepdims=True),
    np.mean: lambda a, b: a.mean(-1),
    np.linalg.norm: lambda a, b: np.linalg.norm(a, axis=-1),
    np.cumsum: lambda a, b: a.cumsum(-2),
    np.argmin: lambda a, b: np.rint(a).argmin(-1),
    np.argmax: lambda a, b: a.argmax(-2),
    np.clip: lambda a, b: a.clip(-0.5, np.abs(b)),
    np.round: lambda a, b: np.round(3 * a),
    np.zeros_like: lambda a, b: np.zeros_like(a) - b,
    np.ones_like: lambda a, b: np.ones_like(a) * b,
    np.full_like: lambda a, b: np.full_like(a, 3.0) / b,
    np.shape: lambda a, b: a * np.shape(b)[-1],
    np.ndim: lambda a, b: a * (np.ndim(b) - np.ndim(b[..., 0])),
    np.linalg.solve: lambda a, b: solve(a * (1 - np.eye(5)), b),
    "products": lambda a, b: a @ b + times(a, b[..., 0])[..., None] + dot(a, b)[..., None, :],
    "large products": lambda a, b: a @ CONSTANT + times(CONSTANT.T, b),
    "cross": lambda a, b: cross(a[..., :3], b[..., 2:]),
    "powers": lambda a, b: a**2 + a**3 + np.abs(a) ** 1.5 + b**-2 + np.abs(b) ** 0.3 + 2**a + a**0 + a ** np.rint(b),
    "rearranged": lambda a, b: np.stack([np.roll(a, 1, -1), np.concatenate([b[..., 1:], a[..., :1]], -1)], -2),
}


def apply(functions, shared, own, state, inputs):
    return state, tuple(function(*inputs) for function in functions)


def compiled(functions, *arrays):
    return Loop(apply, (tuple(functions),), None, None, None, arrays).run(tuple(each[None] for each in arrays))


def each_ufunc(ufunc):
    return lambda a, b: ufunc(*((a > 0, b > 0) if ufunc in LOGICAL else (a, b))[: ufunc.nin])


@pytest.mark.parametrize("batch", [1, 11])
def test_each_operation_on_numbers_is_numpys(batch):
    rng = np.random.default_rng(batch)
    loop = Loop(apply, (tuple(map(each_ufunc, UFUNCS)),), None, None, None, (np.zeros((batch, 3)),) * 2)
    a, b = rng.normal(size=(2, 300, batch, 3)) * 10 ** rng.uniform(-6, 2, (2, 300, batch, 3))
    for values in (a, b):
        values[200:] = rng.choice([0, 1, -1, 0.5, 2.5, 800, -800, np.inf, -np.inf, np.nan], values[200:].shape)
    for ufunc, found in zip(UFUNCS, loop.run((a, b)), strict=True):
        with np.errstate(all="ignore"):
            expected = each_ufunc(ufunc)(a, b)
        rows = slice(200 if ufunc in FINITE_ONLY else None)
        slack = 1e-13 * np.abs(a[rows]).max() if ufunc is np.remainder else 1e-300
        tolerance = 1e-12 if ufunc is np.power else 2e-15
        np.testing.assert_allclose(found[rows], expected[rows], rtol=tolerance, atol=slack, err_msg=ufunc.__name__)


@pytest.mark.parametrize("batch", [1, 11])
def test_each_operation_on_arrays_is_numpys(batch):
    assert FUNCTIONS.keys() >= _FUNCTIONS.keys()
    a, b = np.random.default_rng(batch).normal(size=(2, batch, 5, 5))
    for (name, function), found in zip(FUNCTIONS.items(), compiled(FUNCTIONS.values(), a, b), strict=True):
        np.testing.assert_allclose(found[0], function(a, b), rtol=1e-10, atol=1e-12, err_msg=str(name))


def test_the_logarithm_is_exact_over_all_numbers():
    rng = np.random.default_rng(0)
    values = np.hstack(
        [2 ** rng.uniform(-1074, 1024, 4000), 1 + rng.normal(size=4000) * 10 ** rng.uniform(-15, -1, 4000)]
    )
    np.testing.assert_allclose(compiled([np.log], values[:, None])[0].ravel(), np.log(values), rtol=5e-16)


class Memory(NamedTuple):
    hidden: np.ndarray
    seen: np.ndarray
    swapped: np.ndarray


def recurrent(shared, own, state, inputs):
    hidden = np.tanh(state.hidden @ shared["w"] + shared["b"] + inputs * own)
    hidden = when(inputs[..., :1] > 0, lambda h: sigmoid(times(shared["w"], h)) * np.sqrt(1 + h**2), hidden)
    hidden = repeat(2, lambda h: np.minimum(h, 0.9) / (1 + np.abs(np.sin(h))) + 0.1 * np.log(2 + h), hidden)
    following = Memory(hidden, state.seen | (inputs[..., :1] > 2), state.swapped[..., ::-1] + hidden[..., :2])
    return following, (hidden.sum(-1) + shared["table"].row(2 * inputs[..., :1])[..., 1], following.swapped)


def recurrent_case(batch):
    rng = np.random.default_rng(5)
    shared = {"w": rng.normal(0, 0.3, (20, 20)), "b": rng.normal(size=20), "table": Table(rng.normal(size=(4, 2)))}
    state = Memory(rng.normal(size=(batch, 20)), np.zeros((batch, 1), bool), rng.normal(size=(batch, 2)))
    return shared, rng.normal(size=(batch, 20)), state, rng.normal(size=(12, batch, 20))


@pytest.mark.parametrize("batch", [1, 19])
def test_a_loop_over_time_is_numpys(batch):
    *trees, inputs = recurrent_case(batch)
    fast, plain = (Loop(recurrent, (), *trees, inputs[0], traced=traced) for traced in (True, False))
    assert fast.compiled and not plain.compiled
    results = [leaves((loop.run(inputs), loop.state)) for loop in (fast, plain)]
    for found, expected in zip(*results, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-12)


def test_a_member_gives_the_same_bits_alone_as_in_a_batch():
    shared, own, state, inputs = recurrent_case(19)
    together = Loop(recurrent, (), shared, own, state, inputs[0]).run(inputs)[0]
    alone = Loop(recurrent, (), shared, own[17:18], Memory(*(x[17:18] for x in state)), inputs[0, 17:18])
    assert (alone.run(inputs[:, 17:18])[0] == together[:, 17:18]).all()


def tangled(seed, a, b):
    """Stretches of earlier results, shifted, repeated and joined, inside and after branches that may not run."""
    rng, pool = np.random.default_rng(seed), [a, b]
    operations = [np.add, np.subtract, np.multiply, np.minimum, lambda x, y: np.where(x > y, np.tanh(x), 0.5)]

    def stretch():
        source, cut = pool[rng.integers(len(pool))], rng.integers(20)
        return [source, np.roll(source, cut, -1), source[..., cut : cut + 1], source[..., ::-1]][rng.integers(4)]

    def mixed(x):
        for _ in range(2):
            x = operations[rng.integers(len(operations))](x, stretch())
        return np.tanh(x) if rng.random() < 0.3 else x

    for _ in range(12):
        pool.append(mixed(pool[-1]))
        branch = np.tanh(mixed(pool[-1]))
        pool.append(when(a[..., :1] > 0, lambda x, y=branch, z=pool[-1]: np.tanh(x * z) + y, pool[-2]))
    return np.concatenate([np.tanh(mixed(x)) for x in pool], axis=-1)


@pytest.mark.parametrize("seed", range(5))
def test_a_lone_members_vectors_hold_the_right_numbers(seed):
    inputs, step = np.random.default_rng(seed).normal(size=(2, 10, 1, 21)), partial(tangled, seed)
    found = Loop(apply, ((step,),), None, None, None, tuple(inputs[:, 0])).run(tuple(inputs))[0]
    np.testing.assert_allclose(found, step(*inputs), atol=1e-9)


def collatz(number):
    def body(pair):
        value = choose(pair[0] % 2 == 0, pair[0] / 2, 3 * pair[0] + 1)
        return (value, repeat(value * 0 + 2, lambda count: count + 0.5, pair[1])), value > 1

    return iterate(number > 1, body, (number, 0 * number))[1]


def test_each_member_loops_as_long_as_it_needs():
    numbers = np.array([[1.0], [2], [3], [6], [27]])
    assert compiled([collatz], numbers)[0].ravel().tolist() == collatz(numbers).ravel().tolist() == [0, 1, 7, 8, 111]


def branching(shared, own, state, inputs):
    return state, inputs if inputs.sum() > 0 else -inputs


def test_what_cannot_be_traced_is_refused_or_runs_in_numpy():
    with pytest.raises(Untraceable):
        Loop(branching, (), None, None, None, np.ones((1, 2)))
    loop = Loop(branching, (), None, None, None, np.ones((1, 2)), traced=None)
    assert loop.run(np.array([[[1.0, 2]], [[-3, 1]]])).tolist() == [[[1, 2]], [[3, -1]]]


@pytest.mark.parametrize("batch", [1, 9])
def test_the_gradient_is_that_of_finite_differences(batch):
    shared, own, state, inputs = recurrent_case(batch)
    rng = np.random.default_rng(1)
    slopes = rng.normal(size=(12, batch)), rng.normal(size=(12, batch, 2))
    loop = Differentiable(recurrent, (), shared, own, state, inputs[0])
    loop.run(inputs)
    gradient = loop.gradient(slopes)
    for key in ("w", "b"):
        direction, costs = rng.normal(size=shared[key].shape), []
        for nudge in (1e-7, -1e-7):
            moved = shared | {key: shared[key] + nudge * direction}
            outputs = Loop(recurrent, (), moved, own, state, inputs[0], traced=False).run(inputs)
            costs.append((outputs[0] * slopes[0]).sum(0) + (outputs[1] * slopes[1]).sum((0, 2)))
        found = (gradient[key] * direction).reshape(batch, -1).sum(1)
        np.testing.assert_allclose(found, (costs[0] - costs[1]) / 2e-7, rtol=1e-5, atol=1e-6)
