"""The phases of the cycle as steppers of their own, for one satellite whose network answers from another process."""

from typing import Any

import numpy as np

from neurosat_ros.arrays import Floats, tree_map
from neurosat_ros.control.contract import Command, Decision, Measurement, Proposal, Request, Status
from neurosat_ros.control.cycle import Prepared, decide, prepare, propose
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.control.runtime.stepper import Stepper, Wire
from neurosat_ros.control.safety.arbiter import enter
from neurosat_ros.control.safety.modes import Event, State, after
from neurosat_ros.control.safety.status import COMMANDERS, NO_CULPRIT, Commander
from neurosat_ros.control.system import ControlSystem
from neurosat_ros.spec.options import Mode


class Preparer:
    """`prepare`. Write to the views `measurement`, `request` and `last`, call `advance`, and read `prepared`."""

    def __init__(self, system: ControlSystem, counted: bool = False) -> None:
        """With `counted`, each measurement says how many of the gyro's readings it is the mean of."""
        first = system.start(1)
        measurement, request = system.example_inputs()
        if counted:
            measurement = measurement._replace(averaged=np.ones((1, 1)))
        last = Decision(Command(first.last.command.torque), first.last.status)
        stepper = Stepper(prepare, (), system.parameters.prepare, first.prepare, (measurement, request, last))
        self.measurement: Measurement = stepper.inputs[0]
        self.request: Request = stepper.inputs[1]
        self.last: Decision = stepper.inputs[2]
        self.prepared: Prepared = stepper.outputs
        self.parameters, self.state = stepper.parameters, stepper.state
        self.advance, self.reset = stepper.advance, stepper.reset
        # The same with flags for its flags, from which the later phases take the types of their inputs.
        self.example: Prepared = stepper.typed_outputs()


class Proposer:
    """`propose`, of a controller, on the views `prepared`."""

    def __init__(self, controller: Controller, preparer: Preparer) -> None:
        system = controller.steppable()
        network, parameters = system.cycle.network, system.parameters.network
        self.controller = controller
        self._stepper = Stepper(propose, (network,), parameters, system.start(1).network, (preparer.example,))
        self._inputs = Wire(preparer.prepared, self._stepper.inputs[0])
        self.proposal: Proposal = self._stepper.outputs
        self.reset = self._stepper.reset

    @property
    def health(self) -> Floats | None:
        """Each wheel's delivered over commanded torque, if the law's own filter estimates it."""
        state = self._stepper.state
        health = self.controller.health_in(state)
        return None if health is None or state.fresh[0] else health

    def advance(self) -> Floats:
        """The torque, which is a view."""
        self._inputs.copy()
        self._stepper.advance()
        return self.proposal.torque


class Supervisor:
    """`prepare` and `decide`, of a supervised system. For each sample, write it to `preparer` and call the two."""

    def __init__(self, system: ControlSystem, counted: bool = False) -> None:
        self.preparer = Preparer(system, counted)
        first = system.start(1)
        unset = np.zeros((1, 1), bool)
        inputs = self.preparer.example, Proposal(first.last.command.torque, unset, unset, unset)
        self._decider = Stepper(decide, (system.cycle.arbiter,), system.parameters.arbiter, first.arbiter, inputs)
        self.command: Command = self._decider.outputs.command
        self.status: Status = self._decider.outputs.status
        self._proposal: Proposal = self._decider.inputs[1]
        self._forward = Wire(self.preparer.prepared, self._decider.inputs[0])
        self._feedback = Wire((self.command.torque, self.status), self.preparer.last)
        tree_map(lambda view, start: np.copyto(view, start[0]), self.status, first.last.status)

    def prepare(self) -> Prepared:
        self._feedback.copy()
        self.preparer.advance()
        self._forward.copy()
        return self.preparer.prepared

    @property
    def needs_answer(self) -> bool:
        """After `prepare`: whether the network may command this sample, so that `decide` must wait for it."""
        decider, (estimate, reference) = self._decider, self.preparer.prepared
        wanted = decider.parameters.mode[0] != Commander.PID and decider.state.trust.trusted[0]
        return bool(
            wanted and estimate.sufficient[0] and np.isfinite(reference.rate[0]) and self.state != State.STOPPED
        )

    def decide(self, torque: Floats | None, ringing: bool = False) -> Command:
        """`torque` is the network's answer, or None if it did not come in time."""
        proposal = self._proposal
        proposal.torque[:] = np.nan if torque is None or torque.shape != proposal.torque.shape else torque
        proposal.late[0] = torque is None
        proposal.ringing[0] = ringing
        self._decider.advance()
        return self.command

    @property
    def state(self) -> State:
        return State(int(self.status.state[0]))

    @property
    def culprit(self) -> int:
        """Of the runaway that stopped it, or `NO_CULPRIT`; see `runaway.Finding`."""
        return int(self.status.culprit[0])

    def enter(self, state: State, culprit: int = NO_CULPRIT) -> None:
        """Between two samples. Whoever calls this sends zero to the actuators."""
        memory = self._decider.state
        memory.monitor.state[:], memory.monitor.culprit[:] = state, culprit
        _, status = enter(memory, self.status._replace(commander=0.0, cause=0.0), memory.monitor.state)
        tree_map(np.copyto, self.status, status)
        self.withhold()

    def withhold(self) -> Command:
        """Zero is sent in place of the last command."""
        tree_map(lambda view: view.fill(0), self.command)
        return self.command

    def handle(self, event: Event) -> None:
        """STOP or ARM. The other events follow from the samples."""
        if (following := State(int(after(np.array(self.state), event)))) != self.state:
            self.enter(following)

    def configure(self, mode: Mode, authority: float, enabled: Any) -> None:
        """From the next sample on. `enabled` has a flag for each wheel: one that is not set gets no torque."""
        self._decider.parameters.mode[0] = COMMANDERS.index(mode)
        self._decider.parameters.authority[0] = authority
        self.preparer.parameters.sensing.enabled[:] = enabled

    def watch_only(self) -> None:
        """The commands reach no wheel, so no rule is to judge the motion, and no wheel's health, by them."""
        self._decider.parameters.rules.judging[:] = False
        self.preparer.parameters.sensing.health.smoothing[:] = 0

    def expect(self, gains: Any) -> None:
        """The slews' gains for the law that flies in the network's place."""
        tree_map(np.copyto, self.preparer.parameters.gains.network, gains)

    def reset(self) -> None:
        """Forget the samples so far. The state stays."""
        state, culprit = self.state, self.culprit
        self.preparer.reset()
        self._decider.reset()
        self.status.health[:] = 1
        self.enter(state, culprit)
