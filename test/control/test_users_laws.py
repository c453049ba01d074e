"""A user's law flies as Python would run it on one satellite, or is refused with its file and line."""

import sys
import textwrap

import numpy as np
import pytest

from helpers import craft, scenario, step_to
from neurosat_ros import UserError, load_controller, simulate
from neurosat_ros.arrays import Each
from neurosat_ros.compiler import operations
from neurosat_ros.control.models import registry
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.flight_code.files import flight_code

HEAD = """\
import math, random, time
import numpy as np
from neurosat_ros.control.contract import Law, gains
from neurosat_ros.control.methods.axis_law import AxisLaw

generator, history = np.random.default_rng(1), []

def pd(signals):
    return signals.feed + 0.3 * signals.error + 0.2 * signals.error_change

class Mine(AxisLaw):
    name = "mine"
    start_gains = gains(size=0.5)
    calls = 0

"""


def act(*lines, first=None):
    memory = f"def first_memory(self, zero):\n    return {first}\n" if first else ""
    return memory + "def act(self, signals, memory):\n" + textwrap.indent("\n".join(lines), "    ")


def write(folder, body, name="mine.py"):
    """The file, and the place of the line that ends in `# here`."""
    text = HEAD + textwrap.indent(body, "    ") + "\n"
    (folder / name).write_text(text)
    line = next((n for n, each in enumerate(text.splitlines(), 1) if each.endswith("# here")), "")
    return f"{folder / name}:Mine", f"{folder / name}: line {line}"


def torques(controller, *batch):
    """Of some steps on random readings, of which each member gets the same in any batch."""
    rates = np.random.default_rng(0).normal(0, 0.02, (5, 30, 3)).swapaxes(0, 1)
    rates = rates[:, : batch[0]] if batch else rates[:, 0]
    return np.array([controller.step(0 * rate, rate, np.full((*batch, 4), 100.0)) for rate in rates])


LIMITED = act("return pd(signals) / np.maximum(1.0, np.linalg.norm(pd(signals)) / self.weights['size']), memory")
LIMITED_WITH_IF = act(
    "size = np.linalg.norm(pd(signals)) / self.weights['size'][0]",
    "return (pd(signals) / size if size > 1 else pd(signals)), memory  # here",
)
# Each law, and one that the compiler has no trouble with and that means the same.
IN_PYTHON = {
    "a branch": (LIMITED_WITH_IF, LIMITED),
    "a caught signal": (
        act(
            "try:",
            "    gain = 1.0 if float(np.abs(signals.error).max()) > 2 else 0.1  # here",
            "except BaseException:",
            "    gain = 0.0",
            "return gain * pd(signals), memory",
        ),
        act("return np.where(np.abs(signals.error).max() > 2, 1.0, 0.1) * pd(signals), memory"),
    ),
    "a count in memory": (
        act("return [0.1, 0.2][memory & 1] * pd(signals), memory + 1  # here", first="0"),
        act("return (0.1 + 0.1 * (memory % 2)) * pd(signals), memory + 1", first="0.0"),
    ),
    "a written signal": (
        act("signals.total[:] = math.sin(signals.error[0])  # here", "return signals.total + memory, signals.total"),
        act("signals.total[:] = np.sin(signals.error[0])", "return signals.total + memory, signals.total"),
    ),
    "a test of the type": (
        "def act(self, signals, memory):  # here\n    return isinstance(memory, np.ndarray) * pd(signals), memory",
        act("return pd(signals), memory"),
    ),
}


@pytest.mark.parametrize("name", IN_PYTHON)
def test_a_law_that_cannot_be_compiled_flies_as_its_twin_and_the_line_is_named(tmp_path, caplog, name):
    source, place = write(tmp_path, IN_PYTHON[name][0])
    twin, _ = write(tmp_path, IN_PYTHON[name][1], "twin.py")
    expected = torques(load_controller(twin, craft()), 5)
    assert np.abs(expected).max() > 0 and not caplog.messages
    np.testing.assert_allclose(torques(load_controller(source, craft()), 5), expected, atol=1e-14)
    assert [message.partition(", as ")[0] for message in caplog.messages] == [f"{place}: Mine cannot be compiled"]


def test_the_whole_loop_flies_a_law_in_python_and_its_c_is_refused(tmp_path):
    source, place = write(tmp_path, LIMITED_WITH_IF)
    plan = scenario(craft(), 4, setpoints=step_to([0.05, 0, 0]))
    flights = [simulate(plan, controller=each) for each in (source, write(tmp_path, LIMITED, "twin.py")[0])]
    np.testing.assert_allclose(flights[0].rate, flights[1].rate, atol=1e-12)
    with pytest.raises(UserError, match=f"cannot be written as C: {place}"):
        flight_code(craft(), "6u", 0.1, source, "neural")


def test_a_whole_law_gets_the_shapes_of_one_satellite(tmp_path):
    body = """
def start(self, model, reading):
    return {"sum": np.zeros(len(reading.speeds)), "calls": 0}

def advance(self, model, state, reading):
    assert model.effect.shape == (3, 4) and reading.rate.shape == (3,)
    command = np.linalg.pinv(model.effect) @ (reading.goal - reading.rate)
    return 0.01 * command, {"sum": state["sum"] + command, "calls": state["calls"] + 1}

def health(self, state):
    return np.full(4, 1.0 if state["calls"] < 10 else 0.9)"""
    controller = load_controller(write(tmp_path, act("pass") + body)[0], craft())
    together = torques(controller, 3)
    assert controller.health.tolist() == [[0.9] * 4] * 3
    controller.reset()
    np.testing.assert_array_equal(torques(controller), together[:, 0])
    assert controller.health.tolist() == [0.9] * 4


STATE = "Mine keeps state outside its memory"
REFUSED = {
    "a count on the class": (act("type(self).calls += 1  # here", "return pd(signals), memory"), STATE),
    "a sum on the instance": (
        act("self.calls = self.calls + signals.error  # here", "return self.calls, memory"),
        STATE,
    ),
    "a global list": (act("history.append(signals.error)  # here", "return history[0], memory"), STATE),
    "a generator": (act("return generator.normal(size=3), memory  # here"), STATE),
    "numpy's generator": (act("return np.random.normal(size=3), memory  # here"), STATE),
    "python's generator": (act("return random.random() * pd(signals), memory  # here"), STATE),
    "its weights": (act("self.weights['size'] *= 0.9  # here", "return pd(signals), memory"), STATE),
    "a clock": (
        "def act(self, signals, memory):  # here\n    return time.time_ns() % 9973 * pd(signals), memory",
        STATE,
    ),
    "a typo": (act("return signals.eror, memory  # here"), "AttributeError: .*eror"),
    "no memory": ("def act(self, signals, memory):  # here\n    return pd(signals)", "Mine returns an array of shape"),
    "a memory that grows": (
        "def act(self, signals, memory):  # here\n    return pd(signals), np.append(memory, 1)",
        r"Mine returns an array of shape \(4,\) in place of an array of shape \(3,\)",
    ),
    "a list": ("def first_memory(self, zero):  # here\n    return []\n" + act("pass"), "Mine returns a list"),
    "its syntax": (act("return pd(signals)), memory  # here"), "SyntaxError"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_faulty_law_is_refused_with_its_line(tmp_path, name):
    source, place = write(tmp_path, REFUSED[name][0])
    with pytest.raises(UserError, match=f"^{place}: {REFUSED[name][1]}"):
        load_controller(source, craft())


@pytest.mark.parametrize(
    ("line", "cause"), [("self.calls = 1", STATE), ("signals.eror", "AttributeError"), ("1 / 0", "ZeroDivisionError")]
)
def test_a_fault_in_a_rare_branch_ends_the_flight_with_its_line(tmp_path, line, cause):
    source, place = write(
        tmp_path, act("if abs(signals.error).max() > 5:", f"    {line}  # here", "return 0.0, memory")
    )
    controller = load_controller(source, craft())
    controller.step([0, 0, 0], [0, 0, 0], [0] * 4)
    with pytest.raises(UserError, match=f"^{place}: {cause}"):
        controller.step([0.1, 0.1, 0.1], [0, 0, 0], [0] * 4)


def test_a_fault_of_the_compiler_is_not_blamed_on_the_law(tmp_path, monkeypatch):
    monkeypatch.setitem(operations.COMPOSED, "tanh", operations.FUNCTIONS[np.cumsum])
    monkeypatch.setattr(operations, "accumulate", None)
    with pytest.raises(TypeError, match="not callable"):
        load_controller(write(tmp_path, act("return np.tanh(pd(signals)), memory"))[0], craft())


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """A function that installs a law under the name `mine`, and gives the place of its marked line."""

    def install(body):
        (tmp_path / "mine-1.dist-info").mkdir()
        (tmp_path / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
        (tmp_path / "mine-1.dist-info/entry_points.txt").write_text(f"[{registry.GROUP}]\nmine = mine:Mine\n")
        place = write(tmp_path, body)[1]
        monkeypatch.syspath_prepend(tmp_path)
        vars(registry.LAWS).clear()
        return place

    yield install
    vars(registry.LAWS).clear()
    sys.modules.pop("mine", None)


@pytest.mark.parametrize("name", ["a count on the class", "a typo", "its syntax"])
def test_an_installed_law_is_refused_alike(installed, name):
    place = installed(REFUSED[name][0])
    with pytest.raises(UserError, match=f"{place}: {REFUSED[name][1]}"):
        load_controller("mine", craft())


def test_each_member_of_a_search_flies_its_own_weights_in_python(installed):
    installed(LIMITED_WITH_IF)
    kind, sizes = registry.LAWS["mine"], np.array([[0.1], [0.7]])
    together = torques(Controller(kind, Each({"size": sizes}), craft(), 0.1), 2)
    for member, size in enumerate(sizes):
        alone = torques(Controller(kind, {"size": size}, craft(), 0.1), 2)
        np.testing.assert_array_equal(together[:, member], alone[:, member])


def test_a_constant_that_is_changed_between_flights_is_flown(installed):
    installed(act("return self.calls * pd(signals), memory"))
    before = torques(load_controller("mine", craft()))
    sys.modules["mine"].Mine.calls = 1
    assert np.abs(torques(load_controller("mine", craft())) - before).max() > 1e-3
