"""A PID with feed-forward, whose gains follow from the satellite file and the period.

    change of rate = kp e + integral + kd (filtered change of e) + feed acceleration + lead jerk

The reference enters the derivative and the feed-forward only through its derivatives, so a step gives no kick. The
integral rests while the wheels are at a limit, and moves towards what was applied when that was not the PID's own
command. Stated friction is fed forward, and a spare wheel that has died is left out.
"""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip, norm, times
from neurosat_ros.control.actuation.allocation import APPROACH, Plan, allocate, probe, start_plan, update_plan
from neurosat_ros.control.actuation.friction import stated_friction
from neurosat_ros.control.contract import Law, gains
from neurosat_ros.control.estimation.health import Health, plausible_change, start_health, watch_failure
from neurosat_ros.control.model import Model, Reading, gyroscopic

TRACKING = 0.15  # of the gap to the applied command that the integral closes in a period
LARGE_ERROR = 0.3  # reaches; beyond it that gap is in the proportional term, and the integral must not cancel it
LARGEST_INTEGRAL = 0.7  # of full torque
AT_LIMIT = 0.05  # reaches a period that the wheels cannot give: the integral then rests
FAILED_BELOW, WORKING_ABOVE = 0.3, 0.6  # of its command that a wheel delivers


class State(NamedTuple):
    plan: Plan
    rate: Array  # (3,) filtered
    speeds: Array  # (wheels,) without spikes
    slope: Array  # (3,) filtered change of the error
    integral: Array  # (3,)
    command: Array  # (wheels,) the last
    health: Health


class Pid(Law):
    name = "pid"
    version = 2
    latency = 1.7
    noise = 0.06
    every_sample = True
    # `band` is the largest error that the integral takes in; `gyroscopic` and `relief` are the parts of the
    # gyroscopic torque and of the stated friction that are fed forward.
    start_gains: ClassVar[Mapping[str, Floats]] = gains(
        kp=0.3, ki=0.03, kd=0.25, feed=0.95, lead=2.5, band=0.5, gyroscopic=0.8, relief=0.6
    )

    @classmethod
    def migrate(cls, weights: Mapping[str, Floats], version: int) -> dict[str, Floats]:
        return {**weights, **gains(relief=0.0)}

    def start(self, model: Model, reading: Reading) -> State:
        zero, plan = 0 * reading.rate, start_plan(reading.speeds)
        return State(plan, reading.rate, reading.speeds, zero, zero, reading.applied, start_health(reading.speeds))

    def advance(self, model: Model, state: State, reading: Reading) -> tuple[Array, State]:
        k = self.weights
        slow = self.slowdown
        reference = reading.reference
        expected = state.rate + reference.acceleration
        rate = expected + (reading.rate - expected) * 2 / (1 + slow)
        delivered = plausible_change(model, reading.speeds - state.speeds)
        speeds, error = state.speeds + delivered, reading.goal - rate
        slope = state.slope + (expected - rate - state.slope) / slow
        health = watch_failure(model, state.health, reading.applied * reading.valid, delivered)
        working = clip((health.gain - FAILED_BELOW) / (WORKING_ABOVE - FAILED_BELOW) + 10 * (1 - model.spare), 0.0, 1.0)
        effect = model.effect * (model.gain * working * reading.valid)[..., None, :]
        overruled = times(effect, reading.applied - state.command) / (1 + (norm(error) / (LARGE_ERROR * slow)) ** 2)
        integral = clip(state.integral + TRACKING / slow * overruled, -LARGEST_INTEGRAL, LARGEST_INTEGRAL)

        turning = times(gyroscopic(model, rate, speeds), rate)
        later = clip(model.latency - self.latency, 0.0, 1e30)  # periods, than the gains were tuned for
        friction = k["relief"] * stated_friction(model, speeds) * working
        feed = k["feed"] * reference.acceleration + (k["lead"] + later) * reference.jerk
        hold = integral + feed - k["gyroscopic"] * turning - reading.known + times(effect, friction)
        move = k["kp"] / slow * error + k["kd"] * slope
        plan = update_plan(model, state.plan, reading, error, speeds, pace=1 + later / (self.latency + 0.5))
        trial = probe(plan, model.breakaway)
        preferred = trial + working * (plan.idle + stated_friction(model, speeds) - trial)
        command = allocate(
            model, plan, hold, move, speeds, reading.valid, effect=effect, preferred=preferred, approach=APPROACH / slow
        )

        shortfall = np.max(np.abs(hold + move - times(effect, command)), axis=-1, keepdims=True)
        band = k["band"] * slow  # a large error is the proportional term's to remove
        growth = k["ki"] / slow**2 * clip(error, -band, band) * clip(1 - shortfall / AT_LIMIT, 0.0, 1.0)
        return command, State(plan, rate, speeds, slope, (integral + growth) * (1 - plan.tumbling), command, health)

    def health(self, state: State) -> Array:
        return state.health.gain
