"""A PID with feed-forward, whose gains follow from the satellite file and the period.

    change of rate = kp e + integral + kd (filtered change of e) + feed slope + lead curvature

The setpoint enters the derivative and the feed-forward only through its trend, so a step gives no kick. The integral
rests while the wheels are at a limit, and moves towards what was applied when that was not the PID's own command.
"""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from neurosat_ros.arrays import Array, Floats, clip, namespace, times
from neurosat_ros.control.actuation.allocation import Plan, allocate, start_plan, update_plan
from neurosat_ros.control.contract import Law, gains
from neurosat_ros.control.model import Model, Reading, gyroscopic

TRACKING = 0.15  # of the gap to the applied command that the integral closes in a period
LARGEST_INTEGRAL = 0.7  # of full torque


class State(NamedTuple):
    plan: Plan
    rate: Array  # (3,) filtered
    speeds: Array  # (wheels,) filtered
    slope: Array  # (3,) filtered change of the error
    integral: Array  # (3,)
    shares: Array  # (wheels,) the last command


class Pid(Law):
    name = "pid"
    latency = 1.7
    noise = 0.06
    every_sample = True
    start_gains: ClassVar[Mapping[str, Floats]] = gains(
        kp=0.3, ki=0.03, kd=0.25, feed=0.95, lead=2.5, band=0.5, gyroscopic=0.8
    )

    def start(self, model: Model, reading: Reading) -> State:
        zero, plan = 0 * reading.rate, start_plan(reading.speeds)
        return State(plan, reading.rate, reading.speeds, zero, zero, reading.applied)

    def advance(self, model: Model, state: State, reading: Reading) -> tuple[Array, State]:
        xp, k, slow = namespace(reading.rate), self.weights, self.slowdown
        reference = reading.reference
        expected = state.rate + reference.acceleration
        rate = expected + (reading.rate - expected) * 2 / (1 + slow)
        speeds = state.speeds + clip(reading.speeds - state.speeds, -1.5, 1.5)  # no wheel changes faster: it is a spike
        error = reading.goal - rate
        slope = state.slope + (expected - rate - state.slope) / slow
        overruled = times(model.effect, reading.applied - state.shares)
        integral = clip(state.integral + TRACKING / slow * overruled, -LARGEST_INTEGRAL, LARGEST_INTEGRAL)

        turning = times(gyroscopic(model, rate, speeds), rate)
        later = clip(model.latency - self.latency, 0.0, 1e30)  # periods, than the gains were tuned for
        hold = (
            integral
            + k["feed"] * reference.acceleration
            + (k["lead"] + later) * reference.jerk
            - k["gyroscopic"] * turning
        )
        hold = hold - reading.known
        move = k["kp"] / slow * error + k["kd"] * slope
        plan = update_plan(model, state.plan, error / (1 + later / (self.latency + 0.5)), speeds)
        shares = allocate(model, plan, hold, move, speeds, reading.valid, approach=0.2 / slow)

        shortfall = xp.max(xp.abs(hold + move - times(model.effect, model.gain * shares)), axis=-1, keepdims=True)
        band = k["band"] * slow  # a large error is the proportional term's to remove
        growth = k["ki"] / slow**2 * clip(error, -band, band) * clip(1 - 20 * shortfall, 0.0, 1.0)
        return shares, State(plan, rate, speeds, slope, integral + growth, shares)
