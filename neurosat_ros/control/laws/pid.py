"""A PID with feed-forward, whose gains follow from the satellite file and the period.

    change of rate = kp e + integral + kd (filtered change of e) + feed acceleration + lead jerk

The error e is that of the satellite's mean rate, which hears the gyro only slowly, so that no mode is fed back. A
mode that is slow enough to be answered in time is damped apart from that. The
reference enters the derivative and the feed-forward only through its derivatives, so a step gives no kick. The
integral rests while the wheels are at a limit, and moves towards what was applied when that was not the PID's own
command. Stated friction is fed forward, and a spare wheel that has died is left out. If the feedback rings all the
same, the gains are lowered until it stops.
"""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip, norm, times
from neurosat_ros.control.actuation.allocation import APPROACH, Plan, allocate, probe, start_plan, update_plan
from neurosat_ros.control.actuation.friction import stated_friction, stated_loss
from neurosat_ros.control.contract import Law, SlewGains, gains
from neurosat_ros.control.estimation import oscillation
from neurosat_ros.control.estimation.mean_rate import (
    MeanRate,
    correct_mean_rate,
    loop_latency,
    nutation,
    predict_mean_rate,
    start_mean_rate,
)
from neurosat_ros.control.estimation.oscillation import BackOff, Finding
from neurosat_ros.control.estimation.tone import (
    Tone,
    notch,
    one_sidedness,
    start_tone,
    stillness,
    tone_damping,
    watch_tone,
)
from neurosat_ros.control.guidance.shaping import Shaper, shape, start_shaper
from neurosat_ros.control.model import Model, Reading, gyroscopic
from neurosat_ros.control.sensing import health

TRACKING = 0.15  # of the gap to the applied command that the integral closes in a period
LARGE_ERROR = 0.3  # reaches; beyond it that gap is in the proportional term, and the integral must not cancel it
LARGEST_INTEGRAL = 0.7  # of full torque
AT_LIMIT = 0.05  # reaches a period that the wheels cannot give: the integral then rests
BACK_OFF_TIME_SCALE = 0.7  # each level of back-off adds this part to the gains' time scale,
BACK_OFF_SMOOTHING = 6.0  # and this many periods to the gyro's
LARGEST_DAMPING = 0.25  # of full torque
BY_NUTATION = 3.0  # the gyro's least gain, over the angle of nutation in a period
NUTATING_GYRO_GAIN = 0.35  # a period: the most that this adds; with more, a strong mode grows before it is found
DRIFTING_GYRO_GAIN = 0.45  # a period, where the file's model is plainly off


class State(NamedTuple):
    plan: Plan
    rate: Array  # (3,) filtered
    slope: Array  # (3,) filtered change of the error
    integral: Array  # (3,)
    command: Array  # (wheels,) the last
    health: Array  # (wheels,) as it was told
    mean: MeanRate
    shaper: Shaper
    tone: Tone  # in what the gyro reads beyond the mean rate
    damping: Array  # (3,) the change of rate that is asked against that tone
    bending: Finding  # of modes, where the file states none
    back_off: BackOff


class Pid(Law):
    name = "pid"
    version = 3
    latency = 1.7
    noise = 0.06
    every_sample = True
    slew_gains = SlewGains(gain=0.117, lead=0.178, brake=0.641, push=0.51, approach=0.23, jerk=0.0913)
    # `band` is the largest error that the integral takes in; `gyroscopic` and `relief` are the parts of the
    # gyroscopic torque and of the stated friction that are fed forward; `smoothing` is the time constant,
    # in periods, with which the gyro is heard.
    start_gains: ClassVar[Mapping[str, Floats]] = gains(
        kp=0.3, ki=0.03, kd=0.25, feed=0.95, lead=2.5, band=0.5, gyroscopic=0.8, relief=0.6, smoothing=12.0
    )

    @classmethod
    def migrate(cls, weights: Mapping[str, Floats], version: int) -> dict[str, Floats]:
        return {**gains(relief=0.0, smoothing=0.0), **weights}

    def start(self, model: Model, reading: Reading) -> State:
        zero = 0 * reading.rate
        return State(
            plan=start_plan(reading.speeds),
            rate=reading.rate,
            slope=zero,
            integral=zero,
            command=reading.applied,
            health=reading.health,
            mean=start_mean_rate(reading.rate),
            shaper=start_shaper(model, reading),
            tone=start_tone(zero),
            damping=zero,
            bending=oscillation.start_finding(zero),
            back_off=oscillation.start_back_off(zero),
        )

    def _gyro_gain(self, model: Model, state: State, reading: Reading) -> Array:
        """(3,): the gyro is heard slowly, but for a tumble, quick nutation, or a drift, which no mode makes."""
        level = state.back_off.level
        slowest = 1 / (1 + self.hardware_time_scale * (self.weights["smoothing"] + BACK_OFF_SMOOTHING * level))
        haste = np.maximum(
            DRIFTING_GYRO_GAIN / self.hardware_time_scale * one_sidedness(state.tone), state.plan.tumbling
        )
        nutating = clip(BY_NUTATION * nutation(model, reading) - slowest, 0.0, NUTATING_GYRO_GAIN)
        haste = np.maximum(haste, nutating * stillness(state.tone))
        return slowest + (1 - slowest) * haste / (1 + level) ** 2

    def _observe(self, model: Model, state: State, reading: Reading, commanded: Array) -> State:
        """Update the mean rate, and listen for modes in what the gyro reads beyond it."""
        predicted = predict_mean_rate(model, state.mean, reading, commanded)
        innovation = reading.rate - predicted.rate
        stated = model.structure.shaping > 0
        tone, heard = watch_tone(state.tone, (1 - state.plan.tumbling) * innovation, model.gyro_noise)
        gain = self._gyro_gain(model, state, reading)
        return state._replace(
            mean=correct_mean_rate(predicted, notch(tone, innovation, stated | self.ringing(state)), gain),
            damping=(1 - gain) * clip(tone_damping(tone, loop_latency(model)), -LARGEST_DAMPING, LARGEST_DAMPING),
            tone=tone,
            bending=oscillation.renew(state.bending, heard & ~stated),
        )

    def advance(self, model: Model, state: State, reading: Reading) -> tuple[Array, State]:
        k = self.weights
        slow = self.hardware_time_scale * (1 + BACK_OFF_TIME_SCALE * state.back_off.level)
        reading, shaper = shape(model, state.shaper, reading, self.ringing(state), self.hardware_time_scale)
        reference = reading.reference
        speeds = reading.speeds
        working = np.where(model.spare > 0, health.working(reading.health), 1.0)  # none can stand in for the others
        effect = model.effect * (model.gain * working * reading.valid)[..., None, :]
        commanded = times(effect, reading.applied - stated_loss(model, speeds, reading.applied))
        state = self._observe(model, state, reading, commanded - state.damping)  # or the feedback would undo it

        expected = state.rate + reference.acceleration
        rate = expected + (state.mean.rate - expected) * 2 / (1 + slow)
        error = reading.goal - rate
        slope = state.slope + (expected - rate - state.slope) / slow
        overruled = times(effect, reading.applied - state.command) / (1 + (norm(error) / (LARGE_ERROR * slow)) ** 2)
        integral = clip(state.integral + TRACKING / slow * overruled, -LARGEST_INTEGRAL, LARGEST_INTEGRAL)

        turning = times(gyroscopic(model, rate, speeds), rate)
        later = clip(model.latency - self.latency, 0.0, 1e30)  # periods, than the gains were tuned for
        losses = stated_friction(model, speeds)
        friction = k["relief"] * losses * working
        feed = k["feed"] * reference.acceleration + (k["lead"] + later) * reference.jerk
        hold = integral + feed + state.damping - k["gyroscopic"] * turning - reading.known + times(effect, friction)
        move = k["kp"] / slow * error + k["kd"] * slope
        lateness = 1 + later / (self.latency + 0.5)
        plan = update_plan(
            model, state.plan, reading._replace(rate=state.mean.rate), error, speeds, time_scale=lateness
        )
        trial = probe(plan, model.breakaway)
        preferred = trial + working * (plan.idle + losses - trial)
        command = allocate(
            model, plan, hold, move, speeds, reading.valid, effect=effect, preferred=preferred, approach=APPROACH / slow
        )

        shortfall = np.max(np.abs(hold + move - times(effect, command)), axis=-1, keepdims=True)
        band = k["band"] * slow  # a large error is the proportional term's to remove
        growth = k["ki"] / slow**2 * clip(error, -band, band) * clip(1 - shortfall / AT_LIMIT, 0.0, 1.0)
        return command, state._replace(
            plan=plan,
            rate=rate,
            slope=slope,
            integral=(integral + growth) * (1 - plan.tumbling),
            command=command,
            health=reading.health,
            shaper=shaper,
            back_off=oscillation.watch_feedback(
                state.back_off, (1 - plan.tumbling) * (move + integral), reference.step, slow
            ),
        )

    def health(self, state: State) -> Array:
        return state.health

    def ringing(self, state: State) -> Array:
        return state.bending.holds | (state.back_off.level > 0)
