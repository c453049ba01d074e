from functools import partial
from typing import NamedTuple

import numpy as np
import pytest

from neurosat_ros.arrays import Table, choose, iterate, leaves, repeat, sigmoid, times, when
from neurosat_ros.compiler import machine, notice
from neurosat_ros.compiler.gradient import Differentiable
from neurosat_ros.compiler.graph import Untraceable
from neurosat_ros.compiler.loop import Loop


def apply(functions, shared, own, state, inputs):
    return state, tuple(function(*inputs) for function in functions)


def compiled(functions, *arrays):
    return Loop(apply, (tuple(functions),), None, None, None, arrays).run(tuple(each[None] for each in arrays))


def test_the_logarithm_is_exact_over_all_numbers():
    rng = np.random.default_rng(0)
    values = np.hstack(
        [2 ** rng.uniform(-1074, 1024, 4000), 1 + rng.normal(size=4000) * 10 ** rng.uniform(-15, -1, 4000)]
    )
    np.testing.assert_allclose(compiled([np.log], values[:, None])[0].ravel(), np.log(values), rtol=5e-16)


def test_a_long_compilation_says_so_and_a_short_one_does_not(capsys, monkeypatch):
    with notice.saying_if_slow():
        pass
    assert not capsys.readouterr().err
    monkeypatch.setattr(notice, "IN_A_LOG", 0.01)
    said = ""
    with notice.saying_if_slow():
        for _ in range(500):
            sum(range(500_000))
            if said := capsys.readouterr().err:
                break
    assert said.startswith("Compiling")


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


@pytest.fixture(params=["AVX512", "AVX2", "NEON"])
def any_width(request, monkeypatch):
    """LLVM compiles vectors of any width for this computer."""
    monkeypatch.setattr(machine, "PROCESSOR", getattr(machine, request.param))


@pytest.mark.parametrize("batch", [1, 19])
def test_a_loop_over_time_is_numpys(batch, any_width):
    *trees, inputs = recurrent_case(batch)
    fast, plain = (Loop(recurrent, (), *trees, inputs[0], traced=traced) for traced in (True, False))
    assert fast.compiled and not plain.compiled
    results = [leaves((loop.run(inputs), loop.state)) for loop in (fast, plain)]
    for found, expected in zip(*results, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-12)


def test_a_member_gives_the_same_bits_alone_as_in_a_batch(any_width):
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


@pytest.mark.parametrize("seed", range(3))
def test_a_lone_members_vectors_hold_the_right_numbers(seed, any_width):
    inputs, step = np.random.default_rng(seed).normal(size=(2, 10, 1, 21)), partial(tangled, seed)
    found = Loop(apply, ((step,),), None, None, None, tuple(inputs[:, 0])).run(tuple(inputs))[0]
    np.testing.assert_allclose(found, step(*inputs), atol=1e-9)


def in_place(shared, own, state, inputs):
    """Branches that overwrite the state where it lies, with a part that stays and one that is read afterwards."""
    kept, first, second = state
    changed = when(inputs[..., :1] > 0, lambda pair: (pair[1][..., ::-1] + kept, pair[0] * inputs), (first, second))
    again = when(inputs[..., 1:2] > 0, lambda pair: (np.tanh(pair[0] + own / shared), pair[1]), changed)
    return (kept, *again), first.sum(-1) + changed[1][..., 0]


@pytest.mark.parametrize("batch", [1, 5])
@pytest.mark.parametrize("steps", [6, 7])
def test_a_branch_leaves_what_is_still_needed(batch, steps):
    own, kept, first, second, *inputs = np.random.default_rng(batch).normal(size=(4 + steps, batch, 11))
    loops = [Loop(in_place, (), np.ones(1), own, (kept, first, second), own, traced=x) for x in (True, False)]
    for divisor in (2, 3):
        results = []
        for loop in loops:
            loop.shared[...] = divisor
            results.append(np.column_stack([loop.run(np.array(inputs)).T, loop.state_rows]))
        np.testing.assert_allclose(*results, atol=1e-12)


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


def test_what_cannot_be_traced_is_refused():
    with pytest.raises(Untraceable):
        Loop(branching, (), None, None, None, np.ones((1, 2)))
    loop = Loop(branching, (), None, None, None, np.ones((1, 2)), traced=False)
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
