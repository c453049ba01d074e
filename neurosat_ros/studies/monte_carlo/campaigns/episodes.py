"""Draw one episode of a campaign. It is an ordinary scenario, so it can be saved and flown again."""

from itertools import pairwise
from typing import Any, SupportsInt

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.control.model import Scales
from neurosat_ros.spec import units as u
from neurosat_ros.spec.campaign import Suite
from neurosat_ros.spec.satellite import MAX_DELAY, Satellite
from neurosat_ros.spec.scenario import Disturbance, Fault, Initial, Pulse, Scenario, Setpoint, Sine
from neurosat_ros.studies.monte_carlo.campaigns.structure import spread, with_structure

STEP = 0.01  # s, of the integrator
CYCLE = (150, 500)  # periods of a cyclic torque
STOPPING = 0.3  # of an episode: a tumble is made smaller where the wheels take longer than this to fill
PASS = (0.5, 1.2)  # of an episode: how long a pass over a ground station lasts


def _tuple(values: Floats) -> Any:
    return tuple(values.tolist())


class Episodes:
    """The episodes of one satellite and period, each `periods` long.

    With a `time_scale`, a campaign's period is that many of the controller's; see `Scales.time_scale`. So a fast loop
    around slow hardware is not asked for more than a slower loop could do.
    """

    def __init__(self, satellite: Satellite, period: float, periods: int, time_scale: int = 1) -> None:
        self.satellite, self.period, self.periods, self.time_scale = satellite, period, periods, time_scale
        self.unit = round(period, 9) * time_scale
        self.scales = Scales.of(satellite, self.unit)
        self._spares = satellite.spare_wheels
        self._axes, self._inertia = satellite.axes, np.array(satellite.inertia)
        squares, frame = np.linalg.eigh(np.trace(self._inertia) / 2 * np.eye(3) - self._inertia)
        self._extent = frame * np.sqrt(np.maximum(squares, 0))  # a root of the mass's second moments
        self._rotor = satellite.per_wheel("inertia")
        self._held = self._rotor * satellite.per_wheel("max_speed")
        self._free = satellite.free_axes @ satellite.free_axes.T  # takes away what a bearing holds
        usable = self._free @ self._axes * self._held * satellite.per_wheel("enabled")
        self._shares = np.linalg.pinv(usable, 1e-9)  # body momentum to shares of each wheel's limit
        self._capacity = 1 / np.linalg.norm(self._shares, axis=1).max()
        self._top_rate = self._capacity / np.linalg.eigvalsh(self._inertia)[-1]

    def draw(self, suite: Suite, rng: np.random.Generator) -> Scenario:
        truth = self._truth(suite, rng)
        rigid = Scenario.model_construct(
            satellite=self.satellite,
            true_satellite=truth,
            duration=self._at(self.periods),
            period=self.period,
            step=STEP,
            seed=int(rng.integers(2**31)),
            initial=self._initial(suite, rng),
            disturbances=self._disturbances(suite, rng),
            setpoints=self._setpoints(suite, rng),
            faults=self._faults(suite, rng),
        )
        # These are drawn last, so that a suite without them has the episodes that a stored study was flown on.
        truth = with_structure(truth, self.satellite, suite, self.scales, rng)
        return rigid.model_copy(update={"true_satellite": truth})

    def _at(self, periods: SupportsInt) -> float:
        return round(int(periods) * self.unit, 9)

    def _direction(self, rng: np.random.Generator) -> Floats:
        vector = self._free @ rng.normal(size=3)
        return np.asarray(vector / np.linalg.norm(vector))

    def _truth(self, suite: Suite, rng: np.random.Generator) -> Satellite:
        craft, count = self.satellite, len(self._rotor)
        # Straining the distribution of mass, and not the tensor, always gives a body that can exist.
        strain = rng.uniform(-suite.inertia_shape, suite.inertia_shape, (3, 3))
        strain = np.eye(3) + np.triu(strain) + np.triu(strain, 1).T
        moments = self._extent @ strain @ strain @ self._extent.T
        inertia = spread(rng, suite.inertia_scale) * (np.trace(moments) * np.eye(3) - (moments + moments.T) / 2)
        tilts = rng.normal(size=(3, count))
        tilts -= self._axes * (tilts * self._axes).sum(axis=0)
        axes = self._axes + tilts / np.linalg.norm(tilts, axis=0) * np.tan(suite.axis_tilt * rng.random(count))
        axes /= np.linalg.norm(axes, axis=0)

        lag, delay = rng.uniform(*suite.lag) * self.unit, round(rng.uniform(*suite.delay), 1) * self.unit
        speed_noise, noise = spread(rng, suite.speed_noise), spread(rng, suite.gyro_noise) * self.scales.reach
        spans = (suite.wheel_gain, suite.coulomb_friction, suite.viscous_friction, suite.breakaway_friction)
        draws = np.transpose([rng.uniform(*span, count) for span in spans]).tolist()
        worn = rng.uniform(*suite.friction_scale, count) if suite.friction_scale != (1, 1) else np.ones(count)
        wheels = tuple(
            wheel.model_copy(
                update={
                    "axis": _tuple(axis),
                    "gain": wheel.gain * gain,
                    "coulomb_friction": wear * wheel.coulomb_friction + coulomb * full,
                    "viscous_friction": wear * wheel.viscous_friction + viscous * full / wheel.max_speed,
                    "breakaway_friction": wear * wheel.breakaway_friction + breakaway * full,
                    "lag": wheel.lag + lag,
                    "delay": min(wheel.delay + delay, MAX_DELAY),
                    "speed_noise": float(np.hypot(wheel.speed_noise, speed_noise * tick)),
                }
            )
            for wheel, axis, tick, full, wear, (gain, coulomb, viscous, breakaway) in zip(
                craft.wheels, axes.T, self.scales.tick, self.scales.torque.tolist(), worn.tolist(), draws, strict=True
            )
        )
        bias = _tuple(craft.gyro.bias + suite.gyro_bias * noise * rng.normal(size=3))
        gyro = craft.gyro.model_copy(update={"noise": float(np.hypot(craft.gyro.noise, noise)), "bias": bias})
        return craft.model_copy(update={"inertia": tuple(map(_tuple, inertia)), "wheels": wheels, "gyro": gyro})

    def _initial(self, suite: Suite, rng: np.random.Generator) -> Initial:
        direction, idle = rng.normal(size=3), suite.idle_speed * rng.uniform(-1, 1, len(self._rotor))
        stored = rng.uniform(*suite.stored_momentum) * self._capacity * direction / np.linalg.norm(direction)
        load = idle + self._shares @ (stored - self._axes @ (idle * self._held))
        speeds, rate = np.clip(load, -1, 1) * self._held / self._rotor, np.zeros(3)
        if suite.tumble[1]:
            stoppable = min(1, STOPPING * self.periods / self.scales.model.top.max())
            rate = (
                self._free
                @ np.linalg.solve(self._inertia, self._direction(rng))
                * rng.uniform(*suite.tumble)
                * stoppable
            )
        return Initial.model_construct(wheel_speeds=_tuple(speeds), rate=_tuple(rate * self._capacity))

    def _orbital(self, suite: Suite, rng: np.random.Generator) -> tuple[Disturbance, ...]:
        inertia, periods = np.linalg.eigvalsh(self._inertia)[1], self.unit * spread(rng, CYCLE, 3)
        constant, amplitude = (
            inertia * spread(rng, span) * self._direction(rng) for span in (suite.orbital_torque, suite.cyclic_torque)
        )
        phases = rng.uniform(0, 2 * np.pi, 3)
        sine = Sine[u.Torque].model_construct(amplitude=_tuple(amplitude), period=_tuple(periods), phase=_tuple(phases))
        return (Disturbance.model_construct(time=0.0, torque=_tuple(constant), sine=sine),)

    def _disturbances(self, suite: Suite, rng: np.random.Generator) -> tuple[Disturbance, ...]:
        if suite.orbital_torque[1] or suite.cyclic_torque[1]:
            return self._orbital(suite, rng)
        size = spread(rng, suite.disturbance) * np.median(self.scales.torque)
        # Over an episode the constant part must not fill the wheels, which no controller could help.
        constant = min(size, 0.25 * self._capacity / (self.periods * self.unit)) * rng.uniform(-1, 1, 3)
        periods, phases = self.unit * spread(rng, (45, 900), 3), rng.uniform(0, 2 * np.pi, 3)
        amplitude = np.minimum(size, 0.4 * self._capacity / periods) * rng.random(3)
        sine = Sine[u.Torque].model_construct(amplitude=_tuple(amplitude), period=_tuple(periods), phase=_tuple(phases))
        return (Disturbance.model_construct(time=0.0, torque=_tuple(constant), sine=sine),) if size else ()

    def _setpoints(self, suite: Suite, rng: np.random.Generator) -> tuple[Setpoint, ...]:
        shape, entry = suite.shapes[rng.integers(len(suite.shapes))], Setpoint.model_construct
        cap = min(1, suite.momentum_used * self._top_rate / (suite.size[1] * self.scales.reach))
        size, first = spread(rng, suite.size) * cap * self.scales.reach, rng.integers(0, 20)
        if suite.rate:
            size = min(spread(rng, suite.rate), suite.momentum_used * self._top_rate)
        if shape == "steady":
            return (entry(time=0.0, rate=_tuple(size * self._direction(rng))),)
        if shape == "pass":  # a raised cosine
            half, length = _tuple(size / 2 * self._direction(rng)), self.periods * self.unit * rng.uniform(*PASS)
            sine = Sine[u.Rate].model_construct(amplitude=half, period=(length,) * 3, phase=(-np.pi / 2,) * 3)
            return (entry(time=0.0, rate=half, sine=sine),)
        if shape == "sine":
            amplitude = _tuple(self._free @ (size * rng.uniform(0.2, 1, 3) * rng.choice([-1, 1], 3)))
            periods = _tuple(self.unit * spread(rng, suite.sine_period, 3))
            periods = periods if self.satellite.free_axes.shape[1] == 3 else periods[:1] * 3
            sine = Sine[u.Rate].model_construct(amplitude=amplitude, period=periods)
            return (entry(time=self._at(first // 4), sine=sine),)
        holds = np.maximum(rng.uniform(*suite.hold, int(self.periods / max(suite.hold[0], 1)) + 2), 1).astype(int)
        if shape == "pulses":
            amplitude, width, every = _tuple(self._free @ rng.uniform(-size, size, 3)), holds[0], holds[0] + holds[1]
            pulse = Pulse.model_construct(amplitude=amplitude, width=self._at(width), period=self._at(every))
            return (entry(time=self._at(first), pulse=pulse),)
        starts = np.cumsum([first, *holds])
        levels = rng.uniform(-size, size, (len(holds), 3)) * (rng.random((len(holds), 1)) < 0.8)
        levels[0] = rng.uniform(-size, size, 3)
        return tuple(
            entry(
                time=self._at(start), rate=_tuple(self._free @ level), ramp=self._at(end - start) * (shape == "ramps")
            )
            for (start, end), level in zip(pairwise(starts), levels, strict=True)
            if start < self.periods
        )

    def _faults(self, suite: Suite, rng: np.random.Generator) -> tuple[Fault, ...]:
        count, fault = len(self._rotor), Fault.model_construct
        when, luck, faults = self._at(self.periods * rng.uniform(0.1, 0.75)), rng.random(), []
        spare = int(rng.choice(self._spares)) if self._spares else None
        if spare is not None and luck < suite.dead_wheel:
            faults.append(fault(time=when, kind="dead", wheel=spare))
        elif spare is not None and luck < suite.dead_wheel + suite.stalled_wheel:
            faults.append(fault(time=when, kind="stalled", wheel=spare, duration=self._at(rng.uniform(40, 130))))
        elif rng.random() < suite.weak_wheel:
            faults.append(fault(time=when, kind="weak", wheel=int(rng.integers(count)), factor=rng.uniform(0.3, 0.8)))
        for _ in range(rng.binomial(self.periods * count, suite.speed_spikes)):
            wheel = int(rng.integers(count))
            size = rng.uniform(-0.06, 0.06) * self.satellite.wheels[wheel].max_speed
            faults.append(fault(time=self._at(rng.integers(self.periods)), kind="speed_spike", wheel=wheel, size=size))
        return tuple(faults)
