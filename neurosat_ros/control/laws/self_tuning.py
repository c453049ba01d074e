"""A self-tuning regulator: it learns gain, delay, friction, inertia and load, and acts as if they were true.

    change of rate = kp (forecast error + k_angle angle) + feed-forward - forecast drift

The angle is what small errors of rate have added up to. A dead wheel is one whose gain has been learnt to be zero.
On a satellite that bends, a second filter takes the mode out of the gyro's reading, and a swing of the reference damps
it. If the feedback rings all the same, it is lowered until it stops.
"""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, clip, largest, ramp, times
from neurosat_ros.control.actuation import friction
from neurosat_ros.control.actuation.allocation import DAMPING, Plan, allocate, probe, start_plan, update_plan
from neurosat_ros.control.actuation.damping import damping_offset
from neurosat_ros.control.actuation.yielding import Yielding, give_way, start_yielding
from neurosat_ros.control.contract import Law, SlewGains, gains
from neurosat_ros.control.estimation import bending, estimator, noise, stiction
from neurosat_ros.control.estimation.bending import Bending
from neurosat_ros.control.estimation.estimator import Estimate, Expectation, Noise
from neurosat_ros.control.estimation.forecast import Forecast, forecast
from neurosat_ros.control.estimation.noise import Innovation, Sensors
from neurosat_ros.control.estimation.oscillation import BackOff, start_back_off, watch_feedback
from neurosat_ros.control.guidance.shaping import Shaper, shape, start_shaper
from neurosat_ros.control.model import GOOD_LATENCY, GOOD_NOISE, Model, Reading

GAINS = gains(
    kp=0.79,  # of the forecast error, a period
    feed=0.99,  # of the feed-forward
    lead=0.02,  # of the change of rate that is under way; it hastens a lagging motor
    k_angle=0.02,  # a period
    angle_by_noise=4.9,  # an error adds to the angle if it is within this many deviations of the gyro,
    angle_by_friction=0.1,  # and this many periods of breakaway torque
)
GAINS |= noise.GAINS | stiction.GAINS | friction.GAINS
ANGLE_KEPT = 0.9995  # a period; gyro noise would otherwise walk it away
LARGEST_ANGLE = 30.0  # periods of the largest error that adds to it
APPROACH = 0.6  # of the gap to a wheel's speed limit, a period
FAILED_BELOW, WORKING_ABOVE = 0.1, 0.25  # of a wheel's learnt gain
# While a wheel with less gain than this surprises the filter by so much on average, nothing is evidence of bending.
FAILING_GAIN, FAILING_SURPRISE = 0.5, (0.2, 0.6)
BENDING_FEEDBACK = 0.6  # of the feedback is kept on a satellite that bends, for the modes that are not followed
# When bending is found, the filter has been taking it for something else. It forgets by these variances of an axis's
RELEARNT = np.array([1e-4, 0.0, 0.02])  # load, the load's slope, and inertia


class State(NamedTuple):
    estimate: Estimate
    sensors: Sensors
    plan: Plan
    angle: Array  # (3,) reaches times periods
    bending: Bending
    yielding: Yielding
    offset: Array  # (3,) reaches, of the reference, that damp the modes
    shaper: Shaper
    back_off: BackOff
    memory: Any  # of a law that builds on this one


class Demand(NamedTuple):
    """What the law asks for in one period."""

    hold: Array  # (3,) change of rate that keeps up with the reference
    move: Array  # (3,) and that removes the error
    weights: Array  # (wheels,) how readily each wheel is used
    band: Array  # (wheels,) ticks; a wheel at rest that is to move by less is left alone
    friction: Array  # (wheels,) normalised torque that makes up for it


class SelfTuning(Law):
    """The three methods that begin with `amend` are where `neural` differs."""

    name = "self-tuning"
    version = 2
    latency = GOOD_LATENCY
    noise = GOOD_NOISE
    slew_gains = SlewGains(gain=0.3, lead=0.3, brake=0.6, push=0.8, approach=0.25, jerk=0.2)
    start_gains: ClassVar[Mapping[str, Floats]] = GAINS

    def start(self, model: Model, reading: Reading) -> State:
        sensors = noise.start_sensors(model, reading)
        estimate = estimator.start_estimate(model, reading, sensors.rate.variance, sensors.speeds.variance)
        return State(
            estimate=estimate,
            sensors=sensors,
            plan=start_plan(reading.speeds),
            angle=0 * reading.rate,
            bending=bending.start_bending(model, reading.rate, sensors.rate.variance),
            yielding=start_yielding(reading.rate),
            offset=0 * reading.rate,
            shaper=start_shaper(model, reading),
            back_off=start_back_off(reading.rate),
            memory=(),
        )

    def amend_speed_noise(
        self, model: Model, state: State, reading: Reading, seen: Innovation, motion: Expectation, rule: Noise
    ) -> tuple[Noise, State]:
        return rule, state

    def amend_rate_noise(
        self, model: Model, state: State, reading: Reading, seen: Innovation, motion: Expectation, rule: Noise
    ) -> tuple[Noise, State]:
        return rule, state

    def amend_demand(
        self, model: Model, state: State, reading: Reading, ahead: Forecast, rule: Demand
    ) -> tuple[Demand, State]:
        return rule, state

    def _follow_bending(
        self, model: Model, state: State, reading: Reading, motion: Expectation
    ) -> tuple[Reading, State]:
        """Also gives the reading as a rigid body with a prompt gyro would have made it."""
        x, variances = state.estimate.states, state.estimate.variances
        wheel_noise = times(model.effect**2, np.abs(variances.speeds)) / 2  # the rest changes slowly, like a load
        gyro_noise = state.sensors.rate.variance
        working = reading.valid * (x.gain > WORKING_ABOVE)
        sticking = working * motion.near_zero  # a failed wheel is at rest for good
        failing = reading.valid * (x.gain < FAILING_GAIN) * ramp(np.abs(state.sensors.speeds.bias), FAILING_SURPRISE)
        motion = motion._replace(near_zero=np.maximum(sticking, largest(failing)))
        followed = bending.update_bending(model, state.bending, motion, reading.rate, x.rate, gyro_noise, wheel_noise)
        rate = bending.rigid_reading(model, followed, reading.rate, estimator.latency(x))
        return reading._replace(rate=rate), state._replace(bending=followed)

    def _estimate(self, model: Model, state: State, reading: Reading) -> tuple[Reading, State]:
        """Also gives the reading without its bending."""
        k, sensors = self.weights, state.sensors
        estimate = estimator.remember(k, model, state.estimate, reading.applied)
        estimate, motion = estimator.predict(model, estimate, reading.known)
        finest = noise.resolution(model, sensors)
        rate_variance = estimate.variances.rate

        frozen = estimator.unlearnable(model, estimate, motion)
        unforeseen = noise.unforeseen_speeds(k, estimate, motion, finest)
        jumped = noise.jumped(sensors.speeds, reading.speeds - estimate.states.speeds)
        estimate = estimator.restart_speeds(estimate, jumped, reading.speeds)
        missed = (reading.speeds - estimate.states.speeds) * reading.valid
        speeds = noise.innovation(sensors.speeds, missed, estimate.variances.speeds + unforeseen)
        rule = noise.speed_noise(k, model, sensors, speeds, motion, unforeseen)
        chosen, state = self.amend_speed_noise(model, state._replace(estimate=estimate), reading, speeds, motion, rule)
        estimate = estimator.measure_speeds(model, estimate, reading, chosen, frozen)

        was_rigid = ~bending.in_use(model, state.bending)
        reading, state = self._follow_bending(model, state._replace(estimate=estimate), reading, motion)
        misled = was_rigid & bending.in_use(model, state.bending)

        unforeseen = noise.unforeseen_rate(k, model, sensors, motion, reading, rate_variance)
        rate = noise.innovation(sensors.rate, reading.rate - estimate.states.rate, estimate.variances.rate + unforeseen)
        chosen, state = self.amend_rate_noise(
            model, state, reading, rate, motion, noise.rate_noise(k, sensors, rate, motion, unforeseen)
        )
        chosen = chosen._replace(
            level=chosen.level + misled * state.bending.states.bending**2,
            terms=chosen.terms + misled[..., None] * RELEARNT,
        )
        estimate = estimator.conclude(k, model, estimator.measure_rate(estimate, reading, chosen, frozen), finest)
        sensors = noise.learn_sensors(k, model, sensors, speeds, rate, reading.valid)
        return reading, state._replace(estimate=estimate, sensors=sensors)

    def _angle(self, model: Model, state: State, reading: Reading) -> Array:
        """A large error is a manoeuvre's, and to make up for its angle would be an overshoot."""
        k = self.weights
        estimate = state.estimate
        slow = estimate.stiction.breakaway / (1 + np.abs(estimate.states.speeds))
        band = k["angle_by_noise"] * np.sqrt(state.sensors.rate.variance) + k["angle_by_friction"] * times(
            np.abs(model.effect), slow
        )
        small = 1 / (1 + clip((reading.goal - estimate.states.rate) / band, -1e3, 1e3) ** 4)
        return clip(
            ANGLE_KEPT * state.angle + small * (reading.goal - reading.rate),
            -LARGEST_ANGLE * band,
            LARGEST_ANGLE * band,
        )

    def _demand(self, model: Model, state: State, reading: Reading, ahead: Forecast) -> Demand:
        k, estimate = self.weights, state.estimate
        early = ahead.coming - ahead.latency * reading.reference.acceleration
        move = k["kp"] * (ahead.error + k["k_angle"] * state.angle) + k["lead"] * early
        band = friction.dead_band(k, model, estimate, noise.resolution(model, state.sensors))
        return Demand(
            k["feed"] * ahead.feed, move, 1 + 0 * band, band, friction.sliding_friction(model, estimate, ahead.speeds)
        )

    def _damp(self, model: Model, state: State, reading: Reading, demand: Demand) -> tuple[Demand, State]:
        """Add the damping of modes, and back off as far as the feedback has rung. No network can amend this."""
        bends = bending.in_use(model, state.bending)
        kept = 1 / (1 + state.back_off.level**2)
        x = state.estimate.states
        yielding, slow_offset = give_way(state.yielding, x.load, estimator.latency(x))
        offset = np.where(bends, slow_offset + kept * damping_offset(state.bending, x.response), 0.0)
        move = kept * np.where(bends, BENDING_FEEDBACK, 1.0) * demand.move
        back_off = watch_feedback(state.back_off, (1 - state.plan.tumbling) * move, reading.reference.step)
        demand = demand._replace(hold=demand.hold + offset - state.offset, move=move)
        return demand, state._replace(yielding=yielding, offset=offset, back_off=back_off)

    def _drive(self, model: Model, state: State, reading: Reading, ahead: Forecast, demand: Demand) -> Array:
        """Allocate with the wheels as they have been learnt, their friction made up for."""
        estimate = state.estimate
        plan = state.plan
        gain = state.estimate.states.gain
        working = clip((gain - FAILED_BELOW) / (WORKING_ABOVE - FAILED_BELOW), 0.0, 1.0)
        # Nothing can stand in for a wheel that is not spare, so a low estimate of its gain would mean a huge command.
        usable = np.where(model.spare > 0, gain * working, np.maximum(gain, stiction.WEAKEST_GAIN) * np.sign(working))
        loss = demand.friction
        trial = probe(plan, estimate.stiction.breakaway)
        spare = (plan.idle + loss) / clip(gain, stiction.WEAKEST_GAIN, 2.0)
        command = allocate(
            model,
            plan,
            demand.hold - ahead.drift + times(ahead.effect, loss),
            demand.move,
            ahead.speeds,
            reading.valid,
            effect=ahead.effect * usable[..., None, :],
            weights=demand.weights,
            preferred=trial + working * (spare - trial),
            losses=loss * working,
            approach=APPROACH,
        )
        amended = friction.through_zero(model, estimate, ahead.speeds, command, demand.band)
        return clip(command + working * reading.valid * (1 - plan.tumbling) * (amended - command), -1.0, 1.0)

    def advance(self, model: Model, state: State, reading: Reading) -> tuple[Array, State]:
        reading, shaper = shape(model, state.shaper, reading, self.ringing(state))
        reading, state = self._estimate(model, state._replace(shaper=shaper), reading)
        reading = reading._replace(goal=reading.goal + state.offset)
        ahead = forecast(model, state.estimate, reading)
        plan = update_plan(model, state.plan, reading, ahead.error, ahead.speeds, DAMPING)
        state = state._replace(plan=plan, angle=self._angle(model, state, reading))
        demand, state = self.amend_demand(model, state, reading, ahead, self._demand(model, state, reading, ahead))
        demand, state = self._damp(model, state, reading, demand)
        return self._drive(model, state, reading, ahead, demand), state

    def health(self, state: State) -> Array:
        return state.estimate.states.gain

    def ringing(self, state: State) -> Array:
        return state.bending.felt.holds | (state.back_off.level > 0)
