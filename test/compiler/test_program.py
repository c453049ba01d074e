"""The trace cache spares the tracing, and cannot go stale."""

import re
import subprocess
import sys
from types import ModuleType

import numpy as np
import pytest

from neurosat_ros.compiler import machine
from neurosat_ros.compiler.loop import Loop

SOURCE = """
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple
import numpy as np
from neurosat_ros import other_example

GAIN, TABLE, LOOKUP = 2.0, np.array([3.0]), {"key": [4.0]}

class Inputs(NamedTuple):
    x: np.ndarray
    default: float = 13.0

    @property
    def scaled(self):
        return 5.0 * self.x

@cache
def cached():
    return 6.0

def make(factor):
    return lambda x, default=7.0: factor * default * x

closed, bound = make(8.0), partial(np.multiply, 9.0)

@dataclass(frozen=True)
class Fixed:
    field: float = 10.0
    attribute = 11.0

def step(fixed, shared, own, state, inputs):
    constants = GAIN * TABLE * LOOKUP["key"][0] * cached() * fixed.field * fixed.attribute * other_example.FACTOR
    return state, constants * bound(closed(inputs.scaled)) * Inputs(None).default
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """A function that runs a source as a module of the package would run in a new process."""
    monkeypatch.setattr(machine, "CACHE", tmp_path)

    def run(source, factor=12.0, package="neurosat_ros"):
        other, module = ModuleType("neurosat_ros.other_example"), ModuleType(f"{package}.example")
        other.FACTOR = factor
        for each in (other, module):
            monkeypatch.setitem(sys.modules, each.__name__, each)
        exec(source, vars(module))
        inputs = module.Inputs(np.ones((1, 1, 1)), None)
        return (
            Loop(module.step, (module.Fixed(),), None, None, None, module.Inputs(inputs.x[0], None)).run(inputs).item()
        )

    return run


def traces():
    return {path: path.stat().st_ino for path in machine.CACHE.glob("*.trace")}


def test_the_same_code_is_traced_once_and_a_damaged_cache_again(start):
    first, stored = start(SOURCE), traces()
    assert start(SOURCE) == first and traces() == stored and len(stored) == 1
    for path in machine.CACHE.iterdir():
        path.write_bytes(path.read_bytes()[:-3])
        assert start(SOURCE) == first


def test_a_change_of_anything_that_the_step_reaches_is_flown(start):
    first = start(SOURCE)
    for number in [*range(2, 12), 13]:
        assert start(re.sub(rf"\b{number}\.0", f"{2 * number}.0", SOURCE)) == 2 * first, number
    assert start(SOURCE, factor=24.0) == 2 * first
    assert start(SOURCE.replace("constants * bound", "-constants * bound")) == -first


def test_a_users_code_is_traced_every_time(start):
    start(SOURCE, package="theirs")
    assert not traces()


@pytest.mark.parametrize("preset", ["demo", "nadir"])
def test_the_next_process_does_not_trace_a_flight_again(preset):
    script = f"import neurosat_ros as n; n.simulate(n.load_scenario('{preset}').replace(duration=1))"
    subprocess.run([sys.executable, "-c", script], check=True)
    without_tracing = f"from neurosat_ros.compiler import machine; machine.key_of = None; {script}"
    subprocess.run([sys.executable, "-c", without_tracing], check=True)
