"""The node that flies the network. It proposes a torque for each sample; pid_fallback decides."""

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.control.registry import load_controller
from neurosat_ros.errors import UserError
from neurosat_ros.msg import WheelTorque
from neurosat_ros.nodes.feeds import RelayedFeed, SimulatorFeed
from neurosat_ros.nodes.member import OK, WARN, Member, Status, run_node
from neurosat_ros.nodes.messages import RELIABLE, stamp_of, torque_message
from neurosat_ros.nodes.setpoint import SetpointInForce

FAILED = 0.3  # of its command: a wheel that delivers less is reported


class Neurocontroller(Member):
    role = "neurocontroller"

    def __init__(self) -> None:
        super().__init__()
        self._joints = self.scenario.satellite.joint_names
        self._controller = load_controller(self.options.controller, self.scenario.satellite, self.scenario.period)
        self._controller.warm_up()
        self._feed = RelayedFeed(self) if self.scenario.manual else SimulatorFeed(self)
        self._setpoint = SetpointInForce(self)
        self._applied: dict[int, Floats] = {}
        self._proposals = self.publisher(WheelTorque, "neural_torque", "pid_fallback", "recorder")
        self.create_subscription(WheelTorque, "wheel_torque", self._on_applied, RELIABLE)
        self._failing = np.zeros(len(self._joints))

    def refuse_rivals(self) -> None:
        if self.role in self.other_publishers("neural_torque"):
            raise UserError(
                f"another run is under way in the namespace {self.get_namespace()}; stop it, or use another"
            )

    def _on_applied(self, message: WheelTorque) -> None:
        if len(message.torque) == len(self._joints) and np.isfinite(message.torque).all():
            self._applied[stamp_of(message)] = np.array(message.torque)
            if len(self._applied) > 10:
                del self._applied[next(iter(self._applied))]

    def poll(self, now: float) -> float:
        samples = self._feed.samples
        if self.state != "ready":
            samples.clear()
        if not samples:
            return np.inf
        sample = samples[0]
        if (
            not sample.fresh_start
            and self.stamp not in self._applied
            and self.options.speed == "max"
            and len(samples) < 2
        ):
            if max(self._applied, default=0) < self.stamp and self._commander == self.incarnation("pid_fallback"):
                return np.inf  # the last command is on its way, and lock-step is exact only with it
        if sample.fresh_start:
            self._controller.reset()
        earlier = [stamp for stamp in self._applied if stamp < sample.stamp and not sample.fresh_start]
        applied = self._applied[max(earlier)] if earlier else np.zeros(len(self._joints))
        torque = self._controller.step(sample.setpoint, sample.rate, sample.wheel_speeds, applied)
        self._proposals.publish(torque_message(sample.stamp, torque))
        self.stamp, self._commander = samples.popleft().stamp, self.incarnation("pid_fallback")
        return now if samples else np.inf

    def chores(self) -> None:
        self._setpoint.share()
        if self._controller.health is not None:  # a wheel that sticks for a moment is not worth a warning
            self._failing += 0.2 * ((self._controller.health < FAILED) - self._failing)

    def status(self) -> Status:
        health, name = self._controller.health, self._controller.name
        values = {"controller": name, "setpoint_limited": str(bool(self._controller.limited))}
        if health is not None:
            values |= {f"{joint} health": f"{figure:.2f}" for joint, figure in zip(self._joints, health, strict=True)}
        if failed := [joint for joint, failing in zip(self._joints, self._failing, strict=True) if failing > 0.6]:
            return Status(WARN, f"{', '.join(failed)} gives no torque, and is worked around", values)
        return Status(OK, f"flying {name}", values)


def main() -> int:
    return run_node(Neurocontroller)
