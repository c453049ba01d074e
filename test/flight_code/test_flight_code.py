import ctypes
import re
import subprocess

import numpy as np
import pytest
from c_code import STRICT, built, write

from helpers import craft, neurosat, rms, scenario, step_to
from neurosat_ros import UserError, load_controller, load_satellite, monte_carlo, simulate
from neurosat_ros.control.safety.modes import State
from neurosat_ros.control.safety.status import Cause

pytestmark = pytest.mark.xdist_group("flight_code")
SELF_TEST = ["-DNEUROSAT_SELF_TEST_MAIN", "neurosat.c", "neurosat_self_test.c", "-lm", "-o", "self_test"]


def self_test(folder, *flags):
    subprocess.run([*STRICT, *flags, *SELF_TEST], cwd=folder, check=True)
    return subprocess.run([folder / "self_test"], check=False).returncode


def test_it_passes_its_self_test_under_the_sanitisers(neural):
    assert self_test(neural, "-fsanitize=address,undefined", "-fno-sanitize-recover=all") == 0


@pytest.mark.parametrize(
    ("controller", "period", "mode"), [("self-tuning", 0.01, "hybrid"), ("feedback-linearization", 0.5, "neural")]
)
def test_other_controllers_and_fast_loops_pass_it(tmp_path, controller, period, mode):
    assert self_test(write(tmp_path, craft("6u", "skew"), controller, period, mode)) == 0


def test_the_self_test_fails_on_other_code(pid, tmp_path):
    write(tmp_path, craft(max_rate=0.2, inertia=[0.2, 0.2, 0.1]), "pid")
    (tmp_path / "neurosat_self_test.c").write_text((pid / "neurosat_self_test.c").read_text())
    assert self_test(tmp_path) == 1


def test_it_has_no_global_state_and_needs_only_the_maths_library(neural):
    subprocess.run([*STRICT, "-Wdouble-promotion", "-fno-stack-protector", "-c", "neurosat.c"], cwd=neural, check=True)
    symbols = subprocess.run(["nm", "neurosat.o"], cwd=neural, check=True, capture_output=True, text=True).stdout
    assert not re.search(r" [bBdDC] ", symbols)
    maths = "(sqrt|fabs|floor|rint|exp|expm1|log|log1p|a?sin|a?cos|a?tan|atan2|pow|fmod|hypot)f"
    assert not re.search(rf" U (?!{maths}\n)", symbols)
    assert re.findall("#include (.*)", (neural / "neurosat.c").read_text()) == [
        '"neurosat.h"',
        "<math.h>",
        "<stdint.h>",
    ]


def test_bad_input_is_not_flown_on_and_stop_holds_until_armed(pid):
    library, state = built(pid), ctypes.create_string_buffer(100_000)
    good = np.array([0.01, 0, 0, 0, 0, 0, 5, 5, 5, 5], np.float32)

    def step(sample=good):
        torque = np.ones(4, np.float32)
        pointers = (part.ctypes.data_as(ctypes.c_void_p) for part in (sample, sample[3:], sample[6:], torque))
        return library.neurosat_step(state, *pointers), torque

    library.neurosat_init(state)
    expected = load_controller("pid", craft(max_rate=0.2)).step(good[:3], good[3:6], good[6:])
    np.testing.assert_allclose(step()[1], expected, atol=1e-8)
    for place in range(6):
        for bad in (np.nan, np.inf, -np.inf):
            commander, torque = step(np.where(np.arange(10) == place, np.float32(bad), good))
            holding_speeds = place >= 3  # it is the gyro that is out, and not the setpoint
            assert commander == 0 and np.abs(torque).max() <= 1e-3 * holding_speeds
            commander, torque = step()
            assert commander == 1 and (craft().axes @ torque)[0] < 0
    for bad in (np.nan, np.inf, 1e9):
        assert (step(np.where(np.arange(10) == 7, np.float32(bad), good))[1] != 0).tolist() == [True, False, True, True]
    library.neurosat_stop(state)
    assert np.frombuffer(state, np.int32, 2).tolist() == [State.STOPPED, Cause.STOP]
    assert not step()[1].any()
    library.neurosat_arm(state)
    assert step()[1].any()


def test_the_c_flies_rates_as_python_does(neural):
    plan = scenario(load_satellite("3u-coils"), 300, setpoints=step_to([0.01, -0.02, 0.01], 1))
    ours, theirs = (simulate(plan, controller=each) for each in (neural, "neural"))
    assert rms((ours.rate - ours.setpoint)[100:]) == pytest.approx(rms((theirs.rate - theirs.setpoint)[100:]), rel=0.05)


def test_the_c_points_and_unloads_as_python_does(neural):
    ours, theirs = (simulate("nadir", controller=each) for each in (neural, "neural"))
    for figure in ("rate", "wheel_speeds", "pointing_error"):
        assert rms(getattr(ours, figure)[-2000:]) == pytest.approx(rms(getattr(theirs, figure)[-2000:]), rel=0.05)


def test_a_monte_carlo_flies_the_c(pid):
    needs = [{"name": "spin", "error": "rate", "index": "ape", "limit": 0.01, "probability": 0.9, "after": 5}]
    plan = scenario(craft(max_rate=0.2), 20, setpoints=step_to([0.02, 0, 0]), requirements=needs)
    assert not monte_carlo(plan, controller=pid, episodes=3, by_episode=True)["fallback_time"].sum()
    with pytest.raises(UserError, match="another satellite"):
        simulate(plan, satellite=craft(max_rate=0.3), controller=pid, mode="pid")
    ours, theirs = monte_carlo(plan, controller=[pid, "pid"], episodes=11)["value"]
    assert ours == pytest.approx(theirs, rel=0.05)
    with pytest.raises(UserError, match=r"was made for a period of 0\.1 s"):
        simulate(plan, controller=pid, period=0.2)


def test_names_stay_text(tmp_path):
    hostile = '*/\n#error "a name ran"\n/* ??/\n\\'
    satellite = load_satellite("3u")
    wheels = [wheel | {"name": f"{n}{hostile}"} for n, wheel in enumerate(satellite.plain()["wheels"])]
    assert self_test(write(tmp_path, satellite.replace(wheels=wheels), "pid", name=hostile)) == 0
    assert "a name ran" in (tmp_path / "neurosat.h").read_text()


def test_a_law_that_cannot_be_traced_flies_but_is_refused_as_c(tmp_path):
    (tmp_path / "law.py").write_text(
        "from neurosat_ros.control.methods.axis_law import AxisLaw\n"
        "class Law(AxisLaw):\n"
        "    def act(self, signals, memory):\n"
        "        return signals.error * (0.3 if abs(signals.error).max() > 1 else 0.2), memory\n"
    )
    flight = simulate(scenario(craft(), 4, setpoints=step_to([0.02, 0, 0])), controller=f"{tmp_path}/law.py:Law")
    assert abs(flight.rate[-1, 0] - 0.02) < 0.005
    with pytest.raises(UserError, match="cannot be written as C"):
        write(tmp_path, craft(), f"{tmp_path}/law.py:Law")


def test_the_command_runs_twice_and_keeps_an_edit(tmp_path):
    words = ("codegen", "--satellite", "3u", "--controller", "pid", "--out", "code")
    for _ in range(2):
        neurosat(*words, cwd=tmp_path)
    assert "neurosat_pointing_step" in (tmp_path / "code/neurosat.md").read_text()
    (tmp_path / "code/neurosat.c").write_text("mine")
    assert "never overwritten" in neurosat(*words, cwd=tmp_path, status=2)
    assert (tmp_path / "code/neurosat.c").read_text() == "mine"
