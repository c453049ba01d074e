import numpy as np
import pytest

from helpers import craft, scenario, step_to
from neurosat_ros import UserError, load_controller, simulate
from neurosat_ros.control.laws.pid import Pid
from neurosat_ros.control.models.loading import load_model
from neurosat_ros.control.runtime.controller import Controller

PLAN = scenario(craft(), 2, setpoints=step_to([0.01, 0, 0]))


def test_a_loaded_pid_is_the_one_that_flies():
    weak = Controller(Pid, load_model("pid").weights | {"kp": np.array([1e-3])}, craft(), 0.1)
    ours, shipped = (simulate(PLAN, controller=each, mode="pid").rate[5, 0] for each in (weak, "pid"))
    assert ours < 0.5 * shipped


@pytest.mark.parametrize("changes", [{"period": 0.2}, {"wheels": "six"}])
def test_a_controller_that_was_loaded_for_another_loop_is_refused(changes):
    with pytest.raises(UserError, match="was loaded for 4 wheels and a period of"):
        simulate(PLAN, controller=load_controller("pid", craft()), **changes)


def test_the_last_row_is_there_when_the_period_is_no_whole_nanosecond():
    assert len(simulate(PLAN, mode="pid", period="60 Hz").time) == 121
