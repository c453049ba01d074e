"""Every operation that can be traced, held to NumPy: its machine code, its derivative and its C."""

import ctypes
import shutil
import subprocess
from functools import cache

import numpy as np
import pytest
import scipy.special

from neurosat_ros.arrays import dot, repeat, solve, times, when
from neurosat_ros.compiler.c_source import Source
from neurosat_ros.compiler.gradient import pull_back
from neurosat_ros.compiler.graph import Untraceable
from neurosat_ros.compiler.layout import Layout
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.compiler.operations import COMPOSED, FUNCTIONS, PRIMITIVES, REARRANGING

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
needs_cc = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
UFUNCS = [each for each in PRIMITIVES if isinstance(each, np.ufunc)]
UFUNCS += [getattr(np, name, None) or getattr(scipy.special, name) for name in COMPOSED if name != "matmul"]
SPECIAL = [0.0, -0.0, 1, -1, 0.1, 0.5, 2.5, 3, 800, -800, 1e200, 1e-200, np.inf, -np.inf, np.nan]
CONSTANT = np.random.default_rng(0).normal(size=(4, 20))


def written_through_out(a, b):
    copy = a.copy()
    returned = np.add(copy, b, out=copy)
    returned *= 2
    return copy


def unchanged_by_writes_to(make):
    def case(a, b):
        original = a.copy()
        made = make(original)
        made += b
        return original

    return case


def a_scalar_is_replaced(a, b):
    first = total = a[0, 0]
    total += b[0, 0]
    return first * total


def written_into(a, b):
    flags, numbers = a > 0, a.copy()
    flags[0] = b[0]
    numbers[1] = b[1] > 0
    return (flags + flags) * (numbers + numbers)


# Of two rows of numbers, which may be anything.
OF_NUMBERS = {ufunc.__name__: lambda a, b, ufunc=ufunc: ufunc(*(a, b)[: ufunc.nin]) for ufunc in UFUNCS}
OF_NUMBERS |= {
    f"{ufunc.__name__} of flags": lambda a, b, ufunc=ufunc: ufunc(a > 0, b > 0)
    for ufunc in (np.add, np.multiply, np.minimum, np.maximum, np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.equal)
}
OF_NUMBERS |= {f"power {n}": lambda a, b, n=n: a**n for n in (0, 1, 2, 3, -1, 0.5, 1.5, 1.3, 17)}
OF_NUMBERS |= {
    "three flags": lambda a, b: ((a > 0) + (b > 0) + ~(a > b)) * 2.0,
    "a constant base": lambda a, b: 2**a,
    "a constant divisor": lambda a, b: a % 0.1 + a // 0.1,
    "a constant dividend": lambda a, b: 7 % b + 7 // b,
    "nan_to_num": lambda a, b: np.nan_to_num(a) / 4 + np.nan_to_num(b, nan=2, posinf=3, neginf=4),
    "open clips": lambda a, b: np.clip(a, -0.5, None) + np.clip(b, None, 0.5),
}
# Where a zero's sign shows, or zero meets a NaN. Only an exact trace keeps these.
OF_ZEROS = {
    "zero times": lambda a, b: 0 * a,
    "zero over": lambda a, b: 0 / a,
    "zero less": lambda a, b: 1 / (0 - a),
    "plus zero": lambda a, b: 1 / (a + 0),
    "minus zero": lambda a, b: np.arctan2(a * -0.0, b),
}
# Of two matrices, (4, 4).
OF_ARRAYS = {
    np.where: lambda a, b: np.where(a > b, a, 2.0) + np.where(a > 0, b > 0, b < -1) + np.where(True, a > 0, b),
    np.sum: lambda a, b: a.sum(-1) + np.sum(b > 0, axis=(-1, -2), keepdims=True) + a.sum(),
    np.prod: lambda a, b: a.prod(-2),
    np.any: lambda a, b: (a > 1).any(-1),
    np.all: lambda a, b: (a > -1).all(-2),
    np.max: lambda a, b: a.max(axis=(-1, -2)) + ((a > 0).max(0) + (b > 0).max(0)),
    np.min: lambda a, b: np.min(a, axis=-2, keepdims=True),
    np.mean: lambda a, b: a.mean(-1) + (b > 0).mean(),
    np.linalg.norm: lambda a, b: np.linalg.norm(a) + sum(np.linalg.norm(b, n, 1) for n in (None, 1, 2, np.inf)),
    np.cumsum: lambda a, b: a.cumsum(-2) + (b > 0).cumsum(1) + a[:2, :2].cumsum(),
    np.diff: lambda a, b: np.diff(a, axis=0) + np.diff(b > 0).T,
    np.argmin: lambda a, b: np.floor(a).argmin(-1) + np.log(b).argmin(0),
    np.argmax: lambda a, b: a.argmax(-2) + (b > 0).argmax(),
    np.clip: lambda a, b: a.clip(-0.5, np.abs(b)),
    np.round: lambda a, b: np.round(3 * a) + b.round(1) + np.round(30 * a, -1),
    np.nan_to_num: lambda a, b: np.nan_to_num(np.sqrt(a)),
    np.zeros_like: lambda a, b: np.zeros_like(a) - b + ~np.zeros_like(a > 0),
    np.ones_like: lambda a, b: np.ones_like(a) * b,
    np.full_like: lambda a, b: np.full_like(a, 3.0) * np.full_like(a, b[0, 0]) + np.full_like(a, 2.5, int),
    np.shape: lambda a, b: a * np.shape(b)[-1],
    np.ndim: lambda a, b: a * np.ndim(b),
    np.size: lambda a, b: a * np.size(b),
    np.dot: lambda a, b: np.dot(a, b) + a[0].dot(b[1]) + np.dot([1, 2, 3, 4], b) + np.dot(2.0, a),
    np.cross: lambda a, b: np.cross(a[:, :3], b[:, 1:]) + np.cross([1, 2, 3], b[0, :3]),
    np.outer: lambda a, b: np.outer(a[0], b[1]) + np.outer([1, 2, 3, 4], b[2]),
    np.diag: lambda a, b: np.diag(a[0]) + np.diag(b),
    np.trace: lambda a, b: np.trace(a),
    np.linalg.solve: lambda a, b: solve(a * (1 - np.eye(4)) + 6 * np.eye(4)[::-1], b),
    np.linalg.inv: lambda a, b: np.linalg.inv(a + 6 * np.eye(4)),
    np.stack: lambda a, b: np.stack([a, b > 0], -1) + np.stack([a > 0, b], axis=2),
    np.concatenate: lambda a, b: (joined := np.concatenate([a > 0, np.ones((1, 4)), b])) + joined,
    np.append: lambda a, b: np.append(a[0], 1.0) + np.append(b[0, 0], b[1]),
    np.hstack: lambda a, b: np.hstack([a[0], b[0, 0]]),
    np.vstack: lambda a, b: np.vstack([a, b[0]]),
    np.column_stack: lambda a, b: np.column_stack([a[0], b[0]]),
    np.reshape: lambda a, b: np.reshape(a, (2, 8)),
    np.swapaxes: lambda a, b: np.swapaxes(a, 0, 1),
    np.moveaxis: lambda a, b: np.moveaxis(a, 0, 1),
    np.broadcast_to: lambda a, b: np.broadcast_to(a[0], (2, 4)),
    np.expand_dims: lambda a, b: np.expand_dims(a, 1),
    np.roll: lambda a, b: np.roll(a, 1, -1),
    np.repeat: lambda a, b: np.repeat(a[0], 2),
    np.tile: lambda a, b: np.tile(a[0], 2),
    np.take: lambda a, b: np.take(a, [1, 7]),
    np.delete: lambda a, b: np.delete(a, 1, 0),
    **{f: lambda a, b, f=f: f(a) for f in (np.ravel, np.copy, np.transpose, np.squeeze, np.flip, np.diagonal)},
    "products": lambda a, b: a @ b + times(a, b[0]) + dot(a, b) + ((a > 0) @ (b > 0)),
    "large products": lambda a, b: a @ CONSTANT + times(CONSTANT.T, b),
    "whole numbers": lambda a, b: (3 * a).astype(int) + b.astype(bool),
    "no flags": lambda a, b: ~np.concatenate([(a[:0] > 0) & (b[:0] > 0), a > 0]),
    "a branch": lambda a, b: when(a[0, :1] > 0, lambda x: x * np.sin(b[0]), a[1]),
    "out": written_through_out,
    "a positive": unchanged_by_writes_to(lambda c: +c),
    "a first power": unchanged_by_writes_to(lambda c: c**1),
    "an open clip": unchanged_by_writes_to(lambda c: np.clip(c, None, 9)),
    "a scalar": a_scalar_is_replaced,
    "assignments": written_into,
}
ROUNDING = {"rint", np.round}  # their slope is taken to be 1, so that training can see through a quantiser
GROUPS = {"numbers": (OF_NUMBERS, (3,)), "arrays": (OF_ARRAYS, (4, 4))}


def all_of(cases, a, b):
    return tuple(case(a, b) for case in cases.values())


def values(group, exact, shared, own, state, inputs):
    cases = GROUPS[group][0]
    if not exact:
        return state, all_of(cases, *inputs)
    with inputs[0].graph.exactly():
        return state, all_of(cases | OF_ZEROS, *inputs)


def draw(group, *leading):
    return np.random.default_rng(len(leading)).normal(size=(2, *leading, *GROUPS[group][1]))


def run(step, fixed, a, b):
    """The axes are (steps, batch, ...)."""
    return Loop(step, fixed, None, None, None, (a[0], b[0])).run((a, b))


def in_numpy(case, a, b):
    return np.array([case(*pair) for pair in zip(a, b, strict=True)], float)


def test_the_cases_cover_all_that_can_be_traced():
    assert OF_ARRAYS.keys() >= FUNCTIONS.keys() | REARRANGING


@pytest.mark.parametrize(("batch", "exact"), [(1, True), (11, False)])
def test_each_operation_on_numbers_is_numpys(batch, exact):
    rng = np.random.default_rng(batch)
    ordinary = rng.normal(size=(2, 3 * 11 * 30)) * 10 ** rng.uniform(-6, 2, (2, 3 * 11 * 30))
    special = np.reshape(np.meshgrid(SPECIAL, SPECIAL), (2, -1))
    a, b = np.hstack([special, ordinary])[:, : 3 * 11 * 30].reshape(2, -1, batch, 3)
    cases = OF_NUMBERS | OF_ZEROS if exact else OF_NUMBERS
    for (name, case), found in zip(cases.items(), run(values, ("numbers", exact), a, b), strict=True):
        known = np.ones(a.shape, bool) if exact or name != "power 1.5" else a > -np.inf
        np.testing.assert_allclose(found[known], case(a, b)[known], rtol=2e-15, atol=1e-300, err_msg=name)


@pytest.mark.parametrize("batch", [1, 3])
def test_each_operation_on_arrays_is_numpys(batch):
    a, b = draw("arrays", 6, batch)
    for (name, case), found in zip(OF_ARRAYS.items(), run(values, ("arrays", False), a, b), strict=True):
        expected = in_numpy(case, a[:, -1], b[:, -1])
        np.testing.assert_allclose(found[:, -1], expected, rtol=1e-10, atol=1e-12, err_msg=str(name))


def weights_of(result):
    return np.cos(np.arange(np.size(result))).reshape(np.shape(result))


def slopes(cases, shared, own, state, inputs):
    """Of a weighted sum of each case's results. Each gets arrays of its own, so that their slopes are apart."""
    graph = inputs[0].graph
    copies = tuple(tuple(x.each(lambda node: graph.add("detach", (node,)), x) for x in inputs) for _ in cases)
    results = tuple(case(*pair) for case, pair in zip(cases, copies, strict=True))
    return state, pull_back(results, tuple(map(weights_of, results)), copies)


def derivatives(cases, a, b):
    loop = Loop(slopes, (tuple(cases),), None, None, None, (a[:1], b[:1]), unrolled=True)
    return loop.run((a[:, None], b[:, None]))


@pytest.mark.parametrize("group", GROUPS)
def test_each_derivative_is_that_of_finite_differences(group):
    cases = {name: case for name, case in GROUPS[group][0].items() if name not in ROUNDING}
    a, b = draw(group, 30 if group == "numbers" else 5)
    along_a, along_b = np.random.default_rng(2).normal(size=(2, *a.shape))
    for (name, case), (by_a, by_b) in zip(cases.items(), derivatives(cases.values(), a, b), strict=True):
        after, before = (in_numpy(case, a + step * along_a, b + step * along_b) for step in (1e-7, -1e-7))
        change = np.nan_to_num(after - before) / 2e-7 * weights_of(after[0])
        found = (by_a[:, 0] * along_a + by_b[:, 0] * along_b).reshape(len(a), -1).sum(1)
        defined = np.isfinite(after).reshape(len(a), -1).all(1)
        assert defined.any(), name
        expected = change.reshape(len(a), -1).sum(1)
        np.testing.assert_allclose(found[defined], expected[defined], rtol=1e-4, atol=1e-5, err_msg=str(name))


def test_derivatives_where_a_part_of_the_formula_is_singular():
    expected = {
        lambda a, b: np.arctan2(a, b): (0, -1),
        lambda a, b: np.abs(b) ** 1.3: (0, 0),
        lambda a, b: np.abs(b) ** 1.5: (0, 0),
        lambda a, b: np.abs(b) ** (1 + a): (0, 0),
        lambda a, b: b**a: (0, 1),
        lambda a, b: np.hypot(b, b): (0, 0),
        lambda a, b: np.where(b > 0, np.log(b), a): (1, 0),
        lambda a, b: np.sign(b): (0, 0),
        lambda a, b: np.rint(a): (1, 0),
    }
    found = np.squeeze(derivatives(expected, np.ones((1, 1)), np.zeros((1, 1))))
    np.testing.assert_array_equal(found, list(expected.values()))


def long_repeat(a, b):
    return repeat(2000 + np.floor(100 * a[:1]), lambda count: count + 1, 0 * a[:1])


@cache
def c_source():
    source = Source()
    for name, (cases, shape) in (GROUPS | {"long": ({"": long_repeat}, (3,))}).items():
        inputs = Layout((np.zeros(shape), np.zeros(shape)))
        source.add(
            name + "_", lambda _, state, ab, cases=cases: (state, all_of(cases, *ab)), None, Layout(None), inputs
        )
    exports = "".join(
        f"void {name}_of(float *in, float *out) {{ {name}_(0, in, out); }}\n" for name in [*GROUPS, "long"]
    )
    return f"{source.text}\n{exports}"


def build(folder, *options):
    (folder / "cases.c").write_text(c_source())
    words = ["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", *options, "cases.c", "-lm", "-o", "cases.so"]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def in_c(tmp_path_factory):
    folder = tmp_path_factory.mktemp("c")
    built = build(folder, "-shared", "-fPIC")
    assert not built.returncode, built.stderr
    library = ctypes.CDLL(str(folder / "cases.so"))

    def call(name, a, b, size):
        given, found = np.float32([a, b]), np.zeros(size, np.float32)
        getattr(library, f"{name}_of")(*(ctypes.c_void_p(each.ctypes.data) for each in (given, found)))
        return found

    return call


@needs_cc
@pytest.mark.parametrize("group", GROUPS)
def test_each_operation_in_c_is_numpys(in_c, group):
    cases = GROUPS[group][0]
    pairs = list(zip(*np.float32(draw(group, 20)), strict=True))
    if group == "numbers":
        special = np.float32([0, 1, -1, 2.5, np.inf, -np.inf, np.nan])
        pairs += [(np.full(3, x), np.full(3, y)) for x in special for y in special]
    for a, b in pairs:
        results = all_of(cases, *((a, b) if group == "numbers" else (a.astype(float), b.astype(float))))
        ends = np.cumsum([np.size(each) for each in results])
        for name, found, expected in zip(cases, np.split(in_c(group, a, b, ends[-1]), ends[:-1]), results, strict=True):
            if np.isfinite(a).all() or name != "power 1.5":
                np.testing.assert_allclose(found, np.ravel(expected), rtol=2e-5, atol=2e-6, err_msg=f"{name} {a} {b}")


@needs_cc
def test_a_long_repeat_is_not_cut_in_c(in_c):
    assert in_c("long", np.ones(3), np.ones(3), 1) == 2100


@needs_cc
@pytest.mark.parametrize("option", ["-ffinite-math-only", "-ffast-math", "-Ofast"])
def test_the_c_refuses_to_build_where_numbers_are_assumed_finite(tmp_path, option):
    assert "This code tests for NaN" in build(tmp_path, "-E", option).stderr


@pytest.mark.parametrize(
    "case",
    [
        lambda a, b: a.argmax() & 1,
        lambda a, b: (a > 0).sum() | 2,
        lambda a, b: ~(a > 0).sum(),
        lambda a, b: a.astype(np.float32),
        lambda a, b: np.add(a, b, where=a > 0, out=a),
        lambda a, b: np.sum(a, initial=3),
        lambda a, b: np.sum(a, 0, int),
        lambda a, b: np.add.reduce(a),
        lambda a, b: np.linalg.norm(np.outer(a, b), 2),
        lambda a, b: np.where(a > 0),
        lambda a, b: np.sort(a),
        lambda a, b: a[b.argmax()],
        lambda a, b: a.tolist(),
        lambda a, b: a * 1j,
    ],
)
def test_what_would_not_be_exact_is_not_compiled(case):
    with pytest.raises(Untraceable):
        Loop(lambda *trees: (None, case(*trees[-1])), (), None, None, None, (np.ones((1, 3)),) * 2)
