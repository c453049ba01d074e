"""The arbiter for a network that answers from elsewhere, and may be late: from another process, or from Python.

For each sample call `prepare`, then `review` with the network's answer, then `command`. Where the network is not in
command, `command` does not depend on `review` and may come first.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurosat_ros.arrays import Array, Floats, tree_map
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.control.contract import Measurement, Reference
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.control.safety.arbiter import Arbiter, ArbiterParameters, ArbiterState, Proposal
from neurosat_ros.control.safety.modes import Event, State, after
from neurosat_ros.control.safety.monitor import enter
from neurosat_ros.control.safety.status import COMMANDERS, Report, Status, read_report
from neurosat_ros.spec.options import AUTHORITY, Mode
from neurosat_ros.spec.satellite import Satellite


class _Given(NamedTuple):
    reference: Reference
    rate: Array
    wheel_speeds: Array
    proposal: Proposal


def _step(arbiter: Arbiter, parameters: ArbiterParameters, _: None, state: ArbiterState, given: _Given) -> Any:
    measurement = Measurement.of(given.rate, given.wheel_speeds)
    state, torque, report = arbiter(parameters, state, measurement, given.reference, given.proposal)
    return state, (torque, report)


class Supervisor:
    """Arrays are (batch, ...), in SI units. `state` and `status` are the first member's.

    `mode`, `authority` and `spin_down` may be set at any time, and take effect at the next sample.
    """

    def __init__(
        self, pid: Controller, satellite: Satellite, mode: Mode, authority: float = AUTHORITY, batch: int = 1
    ) -> None:
        self.mode, self.authority, self.spin_down, self._joints = mode, authority, False, satellite.joint_names
        arbiter, parameters = Arbiter(pid.rate_loop), ArbiterParameters.of(pid, satellite, mode, authority)
        self._first = arbiter.start(parameters, batch)
        axes, wheels, flag = np.zeros((batch, 3)), self._first.offset, np.zeros((batch, 1), bool)
        given = _Given(Reference(axes, axes, axes, flag), axes, wheels, Proposal(wheels, flag, flag))
        self._loop = Loop(_step, (arbiter,), parameters, None, self._first, given)
        self._torque, self.report = self._loop.outputs
        self._before = self._loop.state_rows.copy()  # of the sample that may yet be reviewed
        self.report.health[:] = 1
        self.state = State.STANDBY

    @property
    def state(self) -> State:
        return State(int(self._loop.state.monitor.state[0, 0]))

    @state.setter
    def state(self, state: State) -> None:
        monitor, report = self._loop.state.monitor, self.report
        entered, report.cause[:] = enter(monitor, np.full_like(monitor.state, state))
        monitor.state[:], monitor.culprit[:] = report.state[:], report.culprit[:] = entered[:2]
        self._loop.state.pid.applied[:] = self._torque[:] = report.commander[:] = 0
        self._open = False

    @property
    def culprit(self) -> int:
        """Of the runaway that stopped it, or -1; see `runaway.Finding`."""
        return int(self._loop.state.monitor.culprit[0, 0])

    @culprit.setter
    def culprit(self, culprit: int) -> None:
        self._loop.state.monitor.culprit[:] = culprit
        self.state = self.state  # which reports it

    def handle(self, event: Event) -> None:
        """STOP or ARM. The other events follow from the samples."""
        if (following := State(int(after(np.array(self.state), event)))) != self.state:
            self.state = following

    def enable(self, wheels: ArrayLike) -> None:
        """A flag for each wheel: one that is not set gets no torque."""
        self._loop.shared.pid.installation.screen.enabled[:] = wheels

    def reset(self) -> None:
        """Forget the samples so far. The state stays."""
        monitor, self._open = self._loop.state.monitor, False
        kept = self._first.monitor._replace(state=monitor.state, culprit=monitor.culprit)
        tree_map(np.copyto, self._loop.state, self._first._replace(monitor=kept))

    def prepare(
        self, setpoint: Floats, rate: Floats, wheel_speeds: Floats, acceleration: Any = np.nan, known_torque: Any = 0.0
    ) -> None:
        """A NaN is a reading that is missing, or a setpoint that has not come yet."""
        loop, (reference, *_, proposal) = self._loop, self._loop.inputs
        reference.rate[:], loop.inputs.rate[:], loop.inputs.wheel_speeds[:] = setpoint, rate, wheel_speeds
        reference.acceleration[:], reference.torque[:], reference.spin_down[:] = (
            acceleration,
            known_torque,
            self.spin_down,
        )
        loop.shared.mode[0], loop.shared.authority[0], proposal.judged[:] = (
            COMMANDERS.index(self.mode),
            self.authority,
            0,
        )
        self._before[:], self._open = loop.state_rows, True
        loop.advance()

    def review(self, torque: Floats | None) -> None:
        """`torque` is None if the network did not answer in time. The sample is flown again, now with the answer."""
        if self._open:
            proposal, self._open = self._loop.inputs.proposal, False
            proposal.torque[:] = torque if torque is not None and torque.shape == proposal.torque.shape else np.nan
            proposal.late[:], proposal.judged[:], self._loop.state_rows[:] = torque is None, 1, self._before
            self._loop.advance()

    @property
    def network_in_command(self) -> NDArray[np.bool_]:
        return np.asarray(self.report.commander[:, 0] > COMMANDERS.index("pid"))

    def command(self) -> Floats:
        return np.array(self._torque)

    @property
    def status(self) -> Status:
        return read_report(Report(*(each[0] for each in self.report)), self._joints)
