"""The node that commands the wheels: the network's torque while that can be trusted, and otherwise its own PID's."""

from std_srvs.srv import Trigger

from neurosat_ros.arrays import Floats
from neurosat_ros.control.models.loading import load_fallback
from neurosat_ros.control.pointing import PointingParameters
from neurosat_ros.control.runtime.phases import Supervisor
from neurosat_ros.control.safety.modes import State
from neurosat_ros.nodes.fallback.checkpoints import Checkpoints
from neurosat_ros.nodes.fallback.command_loop import CommandLoop
from neurosat_ros.nodes.fallback.pointing import Pointing
from neurosat_ros.nodes.fallback.setpoints import hear_setpoints
from neurosat_ros.nodes.fallback.status import StatusPublisher
from neurosat_ros.nodes.fallback.steering import STOPPED, Steering
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.lifecycle.own_watchdog import OwnWatchdog
from neurosat_ros.nodes.lifecycle.placement import guided, reads_attitude, unloaders
from neurosat_ros.nodes.lifecycle.process import run_node
from neurosat_ros.nodes.lifecycle.reporter import WARN, Diagnosis
from neurosat_ros.spec.options import NodeOptions


class PidFallback(GraphNode):
    role = "pid_fallback"
    settable = ("mode", "authority", "setpoint_timeout", "disabled_wheels", "spin_down", "detumble")

    def __init__(self) -> None:
        super().__init__()
        craft, period, plant = self.scenario.satellite, self.scenario.period, self.options.plant
        real = plant != "sim"
        pid = load_fallback(self.options.controller, craft, period).system
        system = pid.supervised(pid, craft, "pid")
        if points := guided(self.scenario, self.options.plant):
            # On hardware an Imu's orientation serves as a star tracker's reading, whatever sensors the file lists.
            sensed = craft if craft.has_tracker or plant != "hardware" else craft.replace(star_tracker={})
            system = system.pointing([PointingParameters.of(sensed, period, *unloaders(self.scenario, plant))])
        self._supervisor = Supervisor(system, counted=plant == "hardware")
        if self.options.shadow:
            self._supervisor.watch_only()
        self._steering = Steering(self._supervisor, at_rest=self.scenario.manual and not real)
        self._pointing = Pointing(self, self._supervisor) if points else None
        if reads_attitude(self.scenario, plant) and self._pointing:
            from neurosat_ros.nodes.fallback.markers import Markers

            self._markers = Markers(self, self._pointing)
        self._loop = CommandLoop(self, self._steering, self._pointing, self._on_commanded)
        self._status = StatusPublisher(self, self._steering, self._loop.feed, self._pointing, self._loop.interlock)
        self._checkpoints = Checkpoints(self, self._steering, self._loop.interlock, self._stop)
        self._watchdog = OwnWatchdog(self) if real and not (self.placement.run or self.options.shadow) else None
        if self.scenario.manual:
            hear_setpoints(self, self._follow, lambda what: self.reporter.log(WARN, f"ignoring {what}"))
        self.create_service(Trigger, "stop", self._on_stop)
        self.create_service(Trigger, "arm", self._on_arm)
        self.parameters.validate = self._validate
        self.parameters.on_change = self._on_parameters
        self._on_parameters()

    def start(self) -> bool:
        found, resumed = self._checkpoints.found, self.placement.resumed
        if resumed and found and found.state == State.STANDBY and self.options.plant != "sim":
            ready = self.discovered  # the watchdog may not have begun to watch, so it must hear the first torque
        elif resumed:
            ready = found is not None or self.discovered
        else:
            self.refuse_twin()
            ready = self.discovered and (not self._watchdog or self._watchdog.watching()) and not self.peers.deaf()
            self._loop.commands.refuse_rivals(unnamed=ready)
            if ready and self.options.plant == "hardware" and self.scenario.satellite.thrusters:
                self.reporter.log(WARN, "the file's thrusters have no driver, and are not used")
        if ready:
            self._checkpoints.restore()
            self._status.changed()
            self._loop.commands.used = resumed or found is not None  # the wheels may have its predecessor's torque
        return ready

    def _validate(self, options: NodeOptions) -> None:
        options.enabled_wheels(self.scenario.satellite)
        options.check_detumble(self.scenario)

    def _on_parameters(self) -> None:
        self._steering.detumble = self.options.detumble
        self._steering.spin_down, self._steering.timeout = self.options.spin_down, self.options.setpoint_timeout
        self._status.enabled = self.options.enabled_wheels(self.scenario.satellite)
        self._supervisor.configure(self.options.mode, self.options.authority, self._status.enabled)
        self._loop.interlock.enabled[:] = self._status.enabled
        self._checkpoints.write()

    def _follow(self, rate: Floats, attitude: Floats, sent: int) -> None:
        self._steering.ask(rate, sent, self.clock.seconds(), attitude)

    def _stop(self) -> None:
        self._steering.stop()
        self._loop.zero_now()
        self._on_commanded()

    def _on_stop(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._stop()
        return Trigger.Response(success=True, message=STOPPED)

    def _on_arm(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if not self.ready:
            return Trigger.Response(success=False, message="still starting; try again")
        if obstacle := self._loop.interlock.obstacle():
            return Trigger.Response(success=False, message=f"not armed: {obstacle}")
        self._loop.interlock.arm()
        self._steering.arm()
        self._on_commanded()
        waits = self._supervisor.state == State.STANDBY and self.scenario.manual
        return Trigger.Response(success=True, message="armed" + ": control begins at the next setpoint" * waits)

    def _on_commanded(self) -> None:
        first, self._checkpoints.start = not self._checkpoints.start, self._checkpoints.start or self.stamp
        if (self._status.changed() or first) and self.ready:
            self._announce()
            self.report(at_once=True)

    def _announce(self) -> None:
        self._checkpoints.write()
        self._status.publish(self._loop.sample)

    def chores(self) -> None:
        if self._checkpoints.start:
            self._loop.began(self._checkpoints.start)
        self._loop.check()
        self._announce()
        if self._watchdog:
            self._watchdog.watching()
        if self.options.plant == "hardware" and self.stamp:
            flown = (self.stamp - (self._checkpoints.start or self.stamp)) / 1e9
            self.reporter.tell_time(flown)
            self.ending |= self.scenario.duration is not None and flown >= self.scenario.duration

    def diagnose(self) -> Diagnosis:
        return self._status.diagnose()

    def finish(self) -> None:
        self._loop.finish()
        self._checkpoints.write(ended=self.ending)
        if self._watchdog:
            self._watchdog.end()


def main() -> int:
    return run_node(PidFallback)
