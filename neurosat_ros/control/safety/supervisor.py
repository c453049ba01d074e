"""Who commands the wheels: the network, the PID, a blend of them, or nobody.

For each sample call `prepare`, then `review` with the network's answer, then `command`. Where the network is not in
command, `command` does not depend on `review` and may come first. The PID steps on every sample, but only when its
result is first needed, so a sound network's command does not wait for it.
"""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Floats, clip, times
from neurosat_ros.control.controller import Controller, unreadable
from neurosat_ros.control.guidance.governor import within_rate_limit
from neurosat_ros.control.model import gyroscopic
from neurosat_ros.control.safety.gyro_check import GyroCheck
from neurosat_ros.control.safety.limits import Limits
from neurosat_ros.control.safety.modes import Event, State, after
from neurosat_ros.control.safety.trust import Trust
from neurosat_ros.spec.options import Mode
from neurosat_ros.spec.satellite import Satellite

HANDOVER = 0.75  # of the last difference between network and PID that each period after a takeover keeps
AUTHORITY = 0.25  # of each wheel's full torque: the network's share in hybrid mode


class Cause(IntEnum):
    NONE = 0
    LATE = 1
    INVALID = 2
    LOSING = 3
    NO_READING = 4
    FROZEN_GYRO = 5
    RUNAWAY = 6
    STOP = 7
    NO_SETPOINT = 8


REASONS = {
    Cause.NONE: "as the mode asks",
    Cause.LATE: "the network is late or gone",
    Cause.INVALID: "the network sent an invalid command (NaN or the wrong length)",
    Cause.LOSING: "the network was losing the setpoint",
    Cause.NO_READING: "the gyro or wheel reading is stale or NaN",
    Cause.FROZEN_GYRO: "the gyro does not move under torque",
    Cause.RUNAWAY: "the body ran away",
    Cause.STOP: "stopped until armed",
    Cause.NO_SETPOINT: "no setpoint yet",
}


class Status(NamedTuple):
    state: State
    commander: str  # neural, hybrid, pid or none
    cause: Cause
    reason: str  # for people; it names the wheel or axis at fault
    health: Floats  # (wheels,) from 0, for a wheel that gives no torque or no reading, to 1
    limited: bool  # the setpoint is out of reach, and the nearest rate is held


class Supervisor:
    """Arrays are (batch, ...), in SI units."""

    def __init__(self, pid: Controller, satellite: Satellite, mode: Mode, authority: float = AUTHORITY) -> None:
        self.pid, self.mode, self.authority = pid, mode, authority
        self._scales, self._rate_limit = pid.scales, satellite.rate_limit
        effect = np.linalg.solve(pid.scales.to_axes, pid.scales.model.effect)
        self._body_reach = 1 / np.abs(np.linalg.pinv(effect)).max(axis=0)
        self._to_body = np.linalg.inv(pid.scales.to_axes) / self._body_reach[:, None]
        self._state = np.zeros(1)
        self.reset()

    @property
    def state(self) -> State:
        return State(int(self._state[0]))

    @state.setter
    def state(self, state: State) -> None:
        self._state = np.array([float(state)])

    def handle(self, event: Event) -> None:
        """STOP or ARM. The other events follow from the samples."""
        self._state = after(self._state, event)

    @property
    def status(self) -> Status:
        idle = {State.STANDBY: Cause.NO_SETPOINT, State.STOPPED: Cause.STOP}.get(self.state)
        commander, cause = ("none", idle or Cause.NO_READING) if idle or not self._started else self.verdict()
        health = self._trust._working[0] if self._started else np.ones(len(self._scales.tick))
        return Status(self.state, commander, cause, REASONS[cause], health, bool(self.pid.limited.any()))

    def reset(self) -> None:
        """Forget the samples so far. The state stays."""
        self.pid.reset()
        self._started = False

    def _start(self, rate: Floats, speeds: Floats) -> None:
        scales = self._scales
        self._trust = Trust(scales.model, speeds, scales.gyro_noise, scales.pace)
        self._gyro = GyroCheck(rate / self._body_reach, scales.gyro_noise, scales.pace)
        self._limits = Limits(scales, self._rate_limit, speeds.shape)
        self._rate, self._speeds, self._applied = rate, speeds, np.zeros_like(speeds)
        self._network_cause, self._started = np.zeros(len(rate), int), True
        self._blind, self._offset = np.ones(len(rate), bool), np.zeros_like(speeds)
        self._network = np.zeros_like(speeds)

    def prepare(self, setpoint: Floats, rate: Floats, wheel_speeds: Floats) -> None:
        scales, model = self._scales, self._scales.model
        unread = unreadable(np.concatenate([setpoint, rate, wheel_speeds], axis=1))
        speeds, asked = wheel_speeds / scales.tick, ~unreadable(setpoint)
        if not self._started:
            self._start(*(np.where(unread[:, None], 0.0, reading) for reading in (rate, speeds)))
        if unread.any():
            held = (self._rate, self._rate, self._speeds)
            setpoint, rate, speeds = (
                np.where(unread[:, None], *pair) for pair in zip(held, (setpoint, rate, speeds), strict=True)
            )
        delivered = clip(speeds - self._speeds, -1.5, 1.5) * ~self._blind[:, None]  # the rest is a spike
        self._rate, self._speeds = rate, np.where(self._blind[:, None], speeds, self._speeds + delivered)
        self._blind = unread

        error, turn = (within_rate_limit(setpoint, self._rate_limit) - rate), rate @ scales.to_axes.T
        turning = times(gyroscopic(model, turn, self._speeds), turn)
        expected = (delivered @ model.effect.T + turning) @ self._to_body.T
        # That rests on the file's inertia, whose error counts even where the body's and the wheels' momenta cancel.
        uncancelled = np.einsum("ijk,bj,bk->bi", np.abs(model.coupling), np.abs(turn), np.abs(turn))
        vague = (0.5 * np.abs(turning) + 0.1 * uncancelled) @ np.abs(self._to_body.T)
        frozen = self._gyro.frozen(rate / self._body_reach, expected, vague, error / self._body_reach)
        self._sensor_cause = np.where(unread, Cause.NO_READING, frozen * Cause.FROZEN_GYRO)
        state = after(self._state + np.zeros(len(rate)), Event.SETPOINT, asked)
        state = after(state, Event.READINGS_LOST, self._sensor_cause > 0)
        self._state = after(state, Event.READINGS_GOOD, self._sensor_cause == 0)
        self._sensor_cause = np.where(self._state == State.STANDBY, Cause.NO_SETPOINT, self._sensor_cause)
        self._sensor_cause = np.where(self._state == State.STOPPED, Cause.STOP, self._sensor_cause)
        self._trust.expect(error @ scales.to_axes.T * ~frozen[:, None], self._speeds, delivered, self._applied)
        self._limits.expect(rate, self._speeds, self._applied)
        self._sample = setpoint, rate, wheel_speeds, self._applied
        self._pid_shares: Floats | None = None
        self._offset = HANDOVER * self._offset

    def _pid(self) -> Floats:
        if self._pid_shares is None:
            (setpoint, rate, speeds, applied), limit = self._sample, self._scales.torque
            seen = np.where(self._sensor_cause[:, None], np.nan, rate)
            self._pid_shares = self.pid.step(setpoint, seen, speeds, applied * limit) / limit
        return self._pid_shares

    def review(self, torque: Floats | None) -> None:
        """`torque` is None if the network did not answer in time."""
        if torque is not None and torque.shape == self._network.shape:
            failed, cause = np.asarray(~np.isfinite(torque).all(axis=1)), Cause.INVALID
            limit = self._scales.torque
            self._network = clip(torque, -limit, limit) / limit
        else:
            failed, cause = np.ones(len(self._network), bool), Cause.LATE if torque is None else Cause.INVALID
        if failed.any():
            self._network = np.where(failed[:, None], self._pid(), self._network)
        was_trusted = self._trust.trusted
        losing = self._trust.review(self._network, self._pid, failed)
        self._network_cause = np.where(failed, cause, np.where(losing, Cause.LOSING, self._network_cause))
        if self.mode != "pid" and (losing & was_trusted).any():
            self.pid.restart(losing & was_trusted)  # its integral has been following a wrong command
            self._offset = self._offset * ~losing[:, None]

    @property
    def network_in_command(self) -> np.ndarray:
        return np.asarray(self._trust.trusted & (self._sensor_cause == 0) & (self.mode != "pid"))

    def command(self, send: Callable[[Floats], None] = lambda torque: None) -> Floats:
        """`send` gets the torque as soon as it is known."""
        shares, commanding = self._network, self.network_in_command[:, None]
        if self.mode == "hybrid":
            shares = self._pid() + clip(shares - self._pid(), -self.authority, self.authority)
        if not commanding.all():
            shares = np.where(commanding, shares, self._pid() + self._offset)
        shares = self._limits.restrain(shares)
        self._applied = np.where(self._sensor_cause[:, None], 0.0, shares)
        torque = self._applied * self._scales.torque
        send(torque)
        self._offset = np.where(commanding, clip(shares - self._pid(), -0.5, 0.5), self._offset)
        return torque

    def verdict(self, row: int = 0) -> tuple[str, Cause]:
        """Who is in command (`neural`, `hybrid`, `pid` or `none`), and why."""
        if self._sensor_cause[row]:
            return "none", Cause(self._sensor_cause[row])
        if self.mode == "pid" or self._trust.trusted[row]:
            return self.mode, Cause.NONE
        return "pid", Cause(self._network_cause[row])
