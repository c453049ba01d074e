import numpy as np

from helpers import craft, fly, reach, rms, scenario
from neurosat_ros import load_controller
from neurosat_ros.control.contract import Measurement, Request
from neurosat_ros.control.laws.pid import Pid
from neurosat_ros.control.models.loading import load_model
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.control.runtime.handover import ModelHandover
from neurosat_ros.control.runtime.phases import Preparer, Proposer
from neurosat_ros.control.runtime.stepper import fill
from policy_files import integrating

SINE = [{"time": 0, "sine": {"amplitude": [0.03, 0.02, 0.03], "period": [7, 9, 11]}}]
PLAN = scenario(craft(), 70, setpoints=SINE, external_torque=[3e-4, -2e-4, 1e-4])


def proposer(controller, preparer=None):
    return Proposer(controller, preparer or Preparer(controller.system))


class Changing:
    """Offers a successor at the hundredth sample."""

    def __init__(self, first, successor):
        self.preparer, self.count = Preparer(first.system), 0
        self.handover = ModelHandover("old", proposer(first, self.preparer))
        self.successor = proposer(successor, self.preparer)

    def step(self, setpoint, rate, speeds):
        self.count += 1
        if self.count == 100:
            self.handover.offer("new", self.successor)
        fill(self.preparer.measurement, Measurement(rate, speeds))
        fill(self.preparer.request, Request(setpoint))
        self.preparer.advance()
        self.preparer.last.command.torque[:] = torque = self.handover.propose()
        self.handover.review(setpoint[0], rate[0])
        return torque[None]


def test_a_better_controller_takes_over_without_a_bump_and_stays():
    flight = fly(Changing(load_controller("pid", craft()), load_controller("neural", craft())), PLAN)
    handover, changes = flight.controller.handover, np.abs(np.diff(flight.shares, axis=0)).max(axis=1)
    assert handover.changes == [("new", "new model")] and not handover.busy
    assert changes[100:160].max() < changes[30:100].max() + 0.03
    assert np.abs(flight.error[100:200]).max() < 1.2 * np.abs(flight.error[30:100]).max()


def test_a_worse_controller_is_gone_back_on():
    poor = Controller(Pid, load_model("pid").weights | {"feed": np.zeros(1), "ki": np.array([1e-3])}, craft(), 0.1)
    flight = fly(Changing(load_controller("neural", craft()), poor), PLAN)
    assert flight.controller.handover.changes == [("new", "new model"), ("old", "the new model tracked worse")]
    assert rms(flight.error[250:]) < 0.02 * reach(craft())


def test_one_that_gives_nan_never_reaches_the_wheels(tmp_path):
    broken = load_controller(integrating(tmp_path / "policy.onnx", np.nan), craft())
    flight = fly(Changing(load_controller("pid", craft()), broken), PLAN.replace(duration=20))
    assert flight.controller.handover.changes == [("new", "new model"), ("old", "the new model gave NaN")]
    np.testing.assert_allclose(flight.shares, fly("pid", PLAN.replace(duration=20)).shares, atol=1e-9)


def test_a_new_model_is_not_judged_by_the_fallbacks_flying():
    handover, rest = ModelHandover("old", proposer(load_controller("neural", craft()))), np.zeros(3)
    for n in range(700):
        if n == 100:
            handover.offer("new", proposer(load_controller("neural", craft())))
        handover.review(rest, rest + 0.01 * (n >= 140), commanding=n < 140)
    assert handover.changes == [("new", "new model")] and handover.busy
    for _ in range(100):
        handover.review(rest, rest + 0.01)
    assert handover.tag == "old"
