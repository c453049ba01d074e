"""Pulse each real wheel gently, with no loop closed, and see what its driver and the gyro report."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.errors import UserError
from neurosat_ros.nodes.feeds import GyroReadings, WheelReadings, waiting_for
from neurosat_ros.nodes.member import DISCOVERY, Member
from neurosat_ros.nodes.outlet import Outlet
from neurosat_ros.studies.commissioning import Finding, Pulse, judge_pulse, judge_silence

TICK = 0.02  # s between commands
LONGEST_PULSE = 1.0  # s
SPEED_USED = 0.05  # of a wheel's limit, at most
WAIT = 10.0  # s for the driver to appear


class _Look(NamedTuple):
    time: float
    mean: Floats  # the wheel speeds, then the rate
    noise: Floats


class Commissioning(Member):
    role = "commissioning"

    def __init__(self) -> None:
        super().__init__()
        self._craft = craft = self.scenario.satellite
        joints = self.options.real_joints(craft)
        self._real = np.isin(craft.joint_names, joints)
        self._wheels = WheelReadings(self, joints)
        self._gyro = GyroReadings(self) if self.options.plant == "hardware" else None
        self._outlet = Outlet(self, period=TICK)
        self._zero = np.zeros(len(craft.wheels))
        self._modelled = self._zero  # speed commands follow this, since the readings are not trusted yet
        self._settling = 0.2 + float(np.max(4 * craft.per_wheel("lag") + craft.per_wheel("delay")))

    def _read(self) -> Floats:
        now, speeds = time.monotonic(), np.full(len(self._real), np.nan)
        speeds[self._real] = self._wheels.speeds(now)
        return np.append(speeds, self._gyro.rate(now) if self._gyro else np.zeros(3))

    def _missing(self) -> list[str]:
        reading = self._read()
        silent = [
            name for name, speed in zip(self._wheels.joints, reading[:-3][self._real], strict=True) if np.isnan(speed)
        ]
        gyro = [self._gyro.topic] if self._gyro and np.isnan(reading[-1]) else []
        return [f"{self._wheels.topic} ({', '.join(silent)})"] * bool(silent) + gyro

    def _hold(self, torque: Floats | None, seconds: float) -> _Look:
        """Command a torque, or with None stay silent. Any lost reading ends the commissioning."""
        began, readings = time.monotonic(), []
        for tick in range(max(round(seconds / TICK), 1)):
            if self.ending:
                raise KeyboardInterrupt
            if missing := self._missing():
                raise UserError(f"the readings on {' and '.join(missing)} stopped or are NaN")
            readings.append(self._read())
            if torque is not None:
                self._outlet.send(time.time_ns(), torque, self._modelled)
                self._modelled = self._modelled + torque * TICK / self._craft.per_wheel("inertia")
            while (left := began + (tick + 1) * TICK - time.monotonic()) > 0:
                self.inbox.wait(left)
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
        first, second = (self._hold(None, 0.4) for _ in range(2))
        change = (second.mean - first.mean)[wheel] / (second.time - first.time)
        return judge_silence(self._craft, change * self._craft.wheels[wheel].inertia / torque[wheel])

    def findings(self, share: float) -> Iterator[Finding]:
        began = time.monotonic()
        while time.monotonic() < began + DISCOVERY or (self._missing() and time.monotonic() < began + WAIT):
            if self.ending:
                raise KeyboardInterrupt
            self.inbox.wait(0.05)
        if missing := self._missing():
            raise UserError(f"gave up {waiting_for(missing, self.options.network)}")
        self._outlet.refuse_rivals()
        turning = np.abs(self._read()[:-3]) > SPEED_USED * self._craft.per_wheel("max_speed")
        if self._craft.driver.command == "velocity" and turning.any():
            raise UserError("bring the wheels to rest first: their speeds cannot be held before their units are known")
        try:
            sound = []
            for wheel in np.flatnonzero(self._real):
                found = self._pulse(int(wheel), share)
                sound += [int(wheel)] * found[0].good
                yield from found
            if sound and self._craft.driver.command != "velocity":
                yield self._silence(sound[0], share)
        finally:
            for _ in range(5):  # a driver may listen best-effort
                self._outlet.send_zero(time.time_ns())
                time.sleep(TICK)
