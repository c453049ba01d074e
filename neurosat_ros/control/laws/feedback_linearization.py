"""Feedback linearisation with a disturbance observer.

    change of rate = kp (error, less what is under way) + feed-forward - gyroscopic torque - estimated disturbance

The observer takes as disturbance whatever change of rate the file's model does not explain. A wheel that fails to
deliver its command is given less to do.
"""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from neurosat_ros.arrays import Array, Floats, clip, sigmoid, times
from neurosat_ros.control.actuation.allocation import Plan, allocate, start_plan, update_plan
from neurosat_ros.control.contract import Law, SlewGains, gains
from neurosat_ros.control.estimation.health import Health, plausible_change, start_health, watch_health
from neurosat_ros.control.model import Model, Reading, gyroscopic

LEAST_USE = 0.02  # of a failed wheel's effect is still counted on
FAILING = 1 / 12  # of its command: the range of delivery over which a wheel goes from working to failed


class State(NamedTuple):
    plan: Plan
    rate: Array  # (3,) estimated
    disturbance: Array  # (3,) estimated
    speeds: Array  # (wheels,)
    earlier: Array  # (wheels,) the command before the last
    motor: Array  # (wheels,) the commands through a model of the lag
    health: Health


class FeedbackLinearization(Law):
    name = "feedback-linearization"
    latency = 1.7
    tachometers = True
    slew_gains = SlewGains(gain=0.16, lead=0.5, brake=0.56, push=0.69, approach=0.3, jerk=0.2)
    # `ahead` and `lagging` are the periods of the last command and of the motor's torque that are still to come, and
    # `prompt` and `brisk` the parts of a command that pass the delay and the lag at once. `correct` and `observe` are
    # the observer's gains, and `band` the largest innovation that it takes in. For the rest, see `watch_health`.
    start_gains: ClassVar[Mapping[str, Floats]] = gains(
            kp=0.35, feed=0.95, lead=2.3, ahead=0.7, lagging=0.7, prompt=0.15, brisk=0.8, correct=0.8, observe=0.12,
            band=0.1, learn=0.2, smooth=0.5, floor=0.03, failed=0.45,
        )  # fmt: skip

    def start(self, model: Model, reading: Reading) -> State:
        idle, plan = 0 * reading.speeds, start_plan(reading.speeds)
        return State(
            plan,
            reading.rate,
            0 * reading.rate,
            reading.speeds,
            idle,
            idle,
            start_health(idle),
        )

    def advance(self, model: Model, state: State, reading: Reading) -> tuple[Array, State]:
        k = self.weights
        arriving = state.earlier + clip(k["prompt"], 0.0, 1.0) * (reading.applied - state.earlier)
        motor = state.motor + clip(k["brisk"], 0.0, 1.0) * (arriving - state.motor)
        delivered = plausible_change(model, reading.speeds - state.speeds)
        health = watch_health(
            state.health, motor * reading.valid, delivered, clip(k["smooth"], 0.0, 1.0), k["learn"], k["floor"]
        )
        working = LEAST_USE + (1 - LEAST_USE) * sigmoid((health.gain - k["failed"]) / FAILING)
        effect = model.effect * (model.gain * working)[..., None, :]

        speeds = state.speeds + delivered
        turning = times(gyroscopic(model, state.rate, speeds), reading.rate) + reading.known
        expected = state.rate + times(effect, motor) + turning + state.disturbance
        rate = expected + clip(k["correct"], 0.0, 1.0) * (reading.rate - expected)
        disturbance = state.disturbance + k["observe"] * clip(reading.rate - expected, -k["band"], k["band"])

        reference = reading.reference
        under_way = times(effect, k["ahead"] * reading.applied + k["lagging"] * motor)
        error = (
            reading.goal
            - rate
            - under_way
            - (k["ahead"] + k["lagging"]) * (turning + disturbance - reference.acceleration)
        )
        hold = k["feed"] * reference.acceleration + k["lead"] * reference.jerk - turning - disturbance
        plan = update_plan(model, state.plan, reading, error, speeds)
        command = allocate(model, plan, hold, k["kp"] * error, speeds, reading.valid, effect=effect)
        return command, State(plan, rate, disturbance, speeds, reading.applied, motor, health)

    def health(self, state: State) -> Array:
        return state.health.gain
