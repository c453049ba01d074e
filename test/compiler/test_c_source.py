"""The C's parameters, names and quick functions. `test_operations.py` holds each operation in C to NumPy."""

import ctypes
import re
import shutil
import subprocess
from typing import NamedTuple

import numpy as np
import pytest

from neurosat_ros.arrays import times
from neurosat_ros.compiler.c_source import Parameters, Source, structure
from neurosat_ros.compiler.layout import Layout

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


class State(NamedTuple):
    hidden: np.ndarray
    absent: None
    users: dict


def first_layer(weights, hidden):
    return np.tanh(hidden @ weights["in"] + weights["bias"])


def network(constants, state, inputs):
    gain, weights = constants
    hidden = first_layer(weights, state.hidden + inputs)
    hidden = times(weights["in"], gain * hidden) + hidden[:, 1:] @ weights["in"][:, 1:].T
    return state._replace(hidden=hidden, users=state.users | {"int": state.users["a b"][0] + 1}), hidden.sum()


def library(folder, text):
    (folder / "code.c").write_text(text)
    flags = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, "code.c", "-lm", "-o", "code.so"], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "code.so"))


def call(function, *arrays):
    function(*(ctypes.c_void_p(each.ctypes.data) for each in arrays))


def test_parameters_lie_in_the_callers_memory_and_fields_and_stages_keep_their_names(tmp_path):
    rng = np.random.default_rng(0)
    weights = {"in": rng.normal(size=(9, 13)), "bias": rng.normal(size=13)}
    users = {"int": np.zeros(1), "a b": (np.array([5.0]), np.zeros(0)), "*/ a-b": np.ones(2, bool)}
    state, inputs = State(rng.normal(size=(6, 9)), None, users), rng.normal(size=9)
    layout, source = Layout(state), Source()
    source.add("step", network, (2.0, Parameters(weights)), layout, Layout(inputs))
    entry = "void run(named *s, float *in, float *out, float *p) { step((float *)s, in, out, p); "
    entry += "out[1] = s->users.int_; }"
    run = library(tmp_path, f"{source.text}\ntypedef {structure(layout)} named;\n{entry}\n").run

    uploaded = {key: rng.normal(size=value.shape) for key, value in weights.items()}
    row, out = np.float32(layout.pack(state)), np.zeros(2, np.float32)
    call(run, row, np.float32(inputs), out, np.float32(Layout(weights).pack(uploaded)))
    following, total = network((2.0, uploaded), state, inputs)
    np.testing.assert_allclose(row, layout.pack(following), atol=2e-5)
    np.testing.assert_allclose(out, [total, 6], atol=1e-4)
    assert "/* first_layer */" in source.text and "s[S_HIDDEN" in source.text
    assert len(re.findall(r" dense\w+\(&v", source.text)) == 6


def test_the_quick_functions_are_as_close_as_they_say(tmp_path):
    source, functions = Source(), (np.tanh, np.exp, np.log)
    source.add("step", lambda _, s, x: (s, tuple(f(x) for f in functions)), None, Layout(None), Layout(np.zeros(1)))
    loop = "void run(float *in, float *out, int *n) { for (int i = 0; i < *n; i++) step(0, in + i, out + 3 * i); }"
    run = library(tmp_path, f"{source.text}\n{loop}\n").run
    rng = np.random.default_rng(0)
    x = np.float32([*rng.uniform(-10, 10, 20000), *rng.uniform(-110, 100, 5000), *2 ** rng.uniform(-149, 128, 20000)])
    found = np.zeros((len(x), 3), np.float32)
    call(run, x, found, np.int32([len(x)]))
    with np.errstate(all="ignore"):
        tanh, exp, log = (np.float32(f(x.astype(float))) for f in functions)
    np.testing.assert_allclose(found[:, 0], tanh, rtol=3e-6, atol=0)
    np.testing.assert_allclose(found[:, 0], tanh, rtol=0, atol=3e-7)
    np.testing.assert_allclose(found[:, 1], exp, rtol=3e-7, atol=1e-44)
    np.testing.assert_allclose(found[:, 2], log, rtol=3e-7)
