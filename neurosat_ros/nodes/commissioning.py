"""Pulse each real wheel and coil gently, with no loop closed, and see what its driver and the gyro report."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from std_msgs.msg import Empty

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.nodes.drivers.commands import CommandPublisher
from neurosat_ros.nodes.drivers.magnetometer import FieldReadings
from neurosat_ros.nodes.drivers.readings import GyroReadings, WheelReadings, waiting_for
from neurosat_ros.nodes.lifecycle.executor import LeanExecutor
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.lifecycle.own_watchdog import OwnWatchdog
from neurosat_ros.nodes.link.messages import NEWEST
from neurosat_ros.studies.coil_commissioning import coil_accelerations, judge_coil, judge_field, pulse_seconds
from neurosat_ros.studies.commissioning import Finding, Pulse, judge_pulse, judge_silence

TICK = 0.02  # s between commands
LONGEST_PULSE = 1.0  # s
SPEED_USED = 0.05  # of a wheel's limit, at most
LOOK = 0.4  # s of readings, twice, that show whether a driver holds its torque
WAIT = 10.0  # s for the driver to appear


class _Look(NamedTuple):
    time: float
    mean: Floats  # the wheel speeds, then the rate
    noise: Floats


class Commissioning(GraphNode):
    role = "commissioning"

    def __init__(self) -> None:
        super().__init__()
        self._craft = craft = self.scenario.satellite
        self._wheels = WheelReadings(self)
        self._real, self._in_speed = self._wheels.real, craft.driver.command == "velocity"
        self._gyro = GyroReadings(self) if self.options.plant == "hardware" else None
        self._magnetometer = FieldReadings(self) if self._gyro and craft.magnetorquers else None
        self._commands = CommandPublisher(self, "watchdog", period=TICK)
        self._zero = np.zeros(len(craft.wheels))
        self._modelled = self._zero  # speed commands follow this, since the readings are not trusted yet
        self._settling = 0.2 + float(np.max(4 * craft.per_wheel("lag") + craft.per_wheel("delay")))
        # It must not hide a driver that holds its torque. A speed is not held from readings that are yet to be checked.
        self._watchdog = None if self._in_speed else OwnWatchdog(self, grace=self._settling + 3 * LOOK)
        self.create_subscription(Empty, "stop_request", self._on_stop_request, NEWEST)

    def _on_stop_request(self, message: Empty) -> None:
        raise UserError("stopped on request, with zero torque")

    def start(self) -> bool:
        ready = (not self._watchdog or self._watchdog.watching()) and super().start()
        self._commands.refuse_rivals(unnamed=ready)
        return ready

    def _read(self) -> Floats:
        return np.append(self._wheels.speeds(), self._gyro.take() if self._gyro else np.zeros(3))

    def _missing(self, reading: Floats) -> list[str]:
        gyro = [self._gyro.topic] if self._gyro and np.isnan(reading[-1]) else []
        return self._wheels.missing(np.isnan(reading[:-3])) + gyro

    def _wait(self, until: float) -> None:
        while (left := until - time.monotonic()) > 0:
            self._executor.spin_once(left)
        if self.ending:
            raise KeyboardInterrupt

    def _hold(self, torque: Floats | None, seconds: float, coils: Floats | None = None) -> _Look:
        """Command a torque, or with None stay silent. Any lost reading ends the commissioning."""
        began, readings = time.monotonic(), []
        for tick in range(max(round(seconds / TICK), 1)):
            readings.append(self._read())
            if missing := self._missing(readings[-1]):
                raise UserError(f"the readings on {' and '.join(missing)} stopped or are NaN")
            if torque is not None:
                self._commands.send(self.clock.stamp(), torque, self._modelled, coils)
                self._modelled = self._modelled + torque * TICK / self._craft.per_wheel("inertia")
            self._wait(began + (tick + 1) * TICK)
        return _Look((began + time.monotonic()) / 2, np.mean(readings, axis=0), np.std(readings, axis=0))

    def _rest(self) -> _Look:
        self._hold(self._zero, self._settling)
        return self._hold(self._zero, 0.25)

    def _push(self, wheel: int, share: float) -> tuple[Floats, float]:
        """A torque towards zero speed, so that no limit is met, and for how long."""
        spec = self._craft.wheels[wheel]
        size = min(share * spec.max_torque + max(spec.breakaway_friction, spec.coulomb_friction), spec.max_torque)
        sign = -1 if self._read()[wheel] > 2 * SPEED_USED * spec.max_speed else 1
        seconds = np.clip(SPEED_USED * spec.max_speed * spec.inertia / size, TICK, LONGEST_PULSE)
        return np.eye(len(self._zero))[wheel] * sign * size, round(seconds / TICK) * TICK

    def _pulse(self, wheel: int, share: float) -> list[Finding]:
        """There and back. Half the difference of the two changes is free of drift."""
        (torque, seconds), looks = self._push(wheel, share), [self._rest()]
        for way in (1, -1):
            self._hold(way * torque, seconds)
            looks.append(self._rest())
        change, noise = looks[1].mean - (looks[0].mean + looks[2].mean) / 2, looks[0].noise / 2
        pulse = Pulse(wheel, torque[wheel] * seconds, change[:-3], change[-3:] if self._gyro else None)
        return judge_pulse(self._craft, pulse, noise[:-3], float(np.linalg.norm(noise[-3:])))

    def _silence(self, wheel: int, share: float) -> Finding:
        torque, _ = self._push(wheel, share / 2)
        timeout = self._craft.driver.stale_after(self.scenario.period)
        self._hold(torque, 5 * TICK)
        self._hold(None, timeout + self._settling)
        first, second = (self._hold(None, LOOK) for _ in range(2))
        change = (second.mean - first.mean)[wheel] / (second.time - first.time)
        return judge_silence(change * self._craft.wheels[wheel].inertia / torque[wheel])

    def _outside_field(self, magnetometer: FieldReadings) -> Floats:
        self._hold(self._zero, magnetometer.settling + self._settling)
        return magnetometer.newest

    def _pulse_coil(self, coil: int, magnetometer: FieldReadings) -> Finding:
        """There and back, at its full dipole. The body's answer shows where that points."""
        looks = [self._hold(self._zero, LOOK)]
        accelerations = coil_accelerations(self._craft, magnetometer.newest)
        noise = float(np.linalg.norm(looks[0].noise[-3:])) / np.sqrt(LOOK / TICK)
        seconds = pulse_seconds(accelerations[coil], noise)
        for way in (1, -1):
            self._hold(self._zero, seconds, way * np.eye(len(accelerations))[coil])
            looks.append(self._hold(self._zero, LOOK))
        change = (looks[1].mean - (looks[0].mean + looks[2].mean) / 2)[-3:]
        self._outside_field(magnetometer)
        return judge_coil(coil, seconds * accelerations, change, noise)

    def _coil_findings(self, magnetometer: FieldReadings) -> Iterator[Finding]:
        field, driven = (
            self._outside_field(magnetometer),
            self.count_subscribers(self.resolve_topic_name(self._craft.driver.coil_topic)),
        )
        if np.isnan(field).all() and driven <= bool(self._watchdog):
            yield Finding(
                True, f"the coils are not checked: they have no driver, and no field is on {magnetometer.topic}"
            )
            return
        yield (finding := judge_field(field, magnetometer.topic))
        self._watchdog = self._watchdog or OwnWatchdog(self)
        while not self._watchdog.watching():
            self._hold(self._zero, LOOK)
        for coil in range(len(self._craft.magnetorquers)) if finding.good else ():
            yield self._pulse_coil(coil, magnetometer)

    def findings(self, executor: LeanExecutor, share: float) -> Iterator[Finding]:
        self._executor, began = executor, time.monotonic()
        while not self.ready or (self._missing(self._read()) and time.monotonic() < began + WAIT):
            self._wait(time.monotonic() + 0.05)
        if missing := self._missing(self._read()):
            raise UserError(f"gave up {waiting_for(missing, self.options.network)}")
        turning = np.abs(self._read()[:-3]) > SPEED_USED * self._craft.per_wheel("max_speed")
        if self._craft.driver.command in ("velocity", "duty") and turning.any():
            raise UserError("bring the wheels to rest first: their commands depend on speeds that are not yet checked")
        sound, all_sound = [], True
        for wheel in np.flatnonzero(self._real):
            found = self._pulse(int(wheel), share)
            sound += [int(wheel)] * found[0].good
            all_sound &= all(each.good for each in found)
            yield from found
        if sound and not self._in_speed:
            yield self._silence(sound[0], share)
        if self._magnetometer and all_sound:  # they are judged by the gyro, which the wheels have now checked
            yield from self._coil_findings(self._magnetometer)

    def finish(self) -> None:
        if self._commands.used:
            self._commands.send_zeros(self.clock.stamp(), self._modelled)
        if self._watchdog:
            self._watchdog.end()
