"""What the user has asked for (a setpoint, stop, arm), put to the supervisor's table of states. It needs no ROS."""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.control.contract import LARGEST_READING, Command, Measurement, Request
from neurosat_ros.control.cycle import Prepared
from neurosat_ros.control.runtime.phases import Supervisor
from neurosat_ros.control.runtime.stepper import fill
from neurosat_ros.control.safety.modes import Event, State
from neurosat_ros.control.safety.status import NO_CULPRIT

NONE, NO_ATTITUDE = np.full(3, np.nan), np.full(4, np.nan)
STOPPED = "stopped: zero torque until `arm` is called"


class Memory(NamedTuple):
    state: State
    setpoint: Floats
    setpoint_sent: int
    attitude: Floats = NO_ATTITUDE
    culprit: int = NO_CULPRIT  # of the runaway that stopped it
    stopped_as: str = ""


class Steering:
    def __init__(self, supervisor: Supervisor, at_rest: bool) -> None:
        """With `at_rest` the run begins by holding a zero rate; otherwise it waits for a setpoint."""
        self.supervisor, self.timeout = supervisor, 0.0
        self.setpoint = np.zeros(3) if at_rest else NONE
        self.attitude = NO_ATTITUDE  # to point at; the setpoint is then its rate
        self.spin_down = self.detumble = False
        self.sent = 0  # when the newest setpoint was published, whether or not it was followed
        self._heard = -np.inf
        self.timed_out = False
        self.stopped_as = ""  # why, if nobody asked for the stop

    def ask(self, setpoint: Floats, sent: int, now: float, attitude: Floats = NO_ATTITUDE) -> bool:
        """Returns whether it is a usable number. One that comes while stopped is dropped, and not kept for later."""
        usable, self.sent = bool((np.abs(setpoint) < LARGEST_READING).all()), sent
        if usable and self.supervisor.state != State.STOPPED:
            self.setpoint, self.attitude, self._heard, self.timed_out = setpoint, attitude, now, False
        return usable

    def stop(self, reason: str = "") -> None:
        if self.supervisor.state != State.STOPPED:
            self.stopped_as = reason
        self.supervisor.handle(Event.STOP)
        self.setpoint, self.attitude, self.timed_out = NONE, NO_ATTITUDE, False

    def arm(self) -> None:
        self.supervisor.handle(Event.ARM)
        self.stopped_as = ""

    def request(self, now: float) -> Request:
        """The user's. Its rate is NaN if there is none yet."""
        if 0 < self.timeout < now - self._heard and np.nan_to_num(self.setpoint).any():
            self.setpoint, self.timed_out = np.zeros(3), True
        return Request(self.setpoint, attitude=self.attitude)

    def prepare(self, measurement: Measurement, request: Request) -> Prepared:
        preparer = self.supervisor.preparer
        fill(preparer.measurement, measurement)
        spin_down, detumble = self.spin_down or bool(request.spin_down), self.detumble or bool(request.detumble)
        fill(preparer.request, request._replace(spin_down=spin_down, detumble=detumble))
        return self.supervisor.prepare()

    def decide(self, answer: Floats | None, ringing: bool = False) -> Command | None:
        """None where nothing is to be driven."""
        command, status = self.supervisor.decide(answer, ringing), self.supervisor.status
        if status.state[0] == State.STOPPED:  # as after a runaway
            self.stop()
        acts = command.torque.any() or (command.coils is not None and command.coils.any())
        return command if status.state[0] == State.CONTROL or acts else None

    @property
    def memory(self) -> Memory:
        state, culprit = self.supervisor.state, self.supervisor.culprit
        return Memory(state, self.setpoint, self.sent, self.attitude, culprit, self.stopped_as)

    def restore(self, memory: Memory) -> None:
        """A stop or a setpoint that came since this node started is the newer, and stays."""
        if State.STOPPED in (memory.state, self.supervisor.state):
            self.stop(memory.stopped_as)
            self.supervisor.enter(State.STOPPED, memory.culprit)
        else:
            self.supervisor.enter(memory.state)
            if self._heard == -np.inf:
                self.setpoint, self.attitude = memory.setpoint, memory.attitude
        self.sent = self.sent or memory.setpoint_sent
