"""A control law, ready to fly from Python: SI units, any batch, and whatever the sensors send."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurosat_ros.arrays import Each, Floats, tree_map
from neurosat_ros.control.contract import Law, Measurement, Request
from neurosat_ros.control.cycle import Cycle, CycleParameters, PrepareParameters
from neurosat_ros.control.guidance.tuning import gains_for
from neurosat_ros.control.model import Scales
from neurosat_ros.control.pointing import GainSchedule
from neurosat_ros.control.rate_loop import Installation, RateLoop, RateParameters, decimation_for, time_scale_for
from neurosat_ros.control.runtime.arguments import Shape, batch_of, numbers
from neurosat_ros.control.runtime.stepper import Stepper
from neurosat_ros.control.system import ControlSystem
from neurosat_ros.spec.satellite import Satellite

_NO_ACCELERATION, _NO_TORQUE = np.full(3, np.nan), np.zeros(3)


class Controller:
    """Call `step` once a period. `weights` may be `Each`, to give every member of a batch its own.

    After a step, `limited` says whether the setpoint was beyond the wheels' momentum or the rate limit, and `goal`
    is the rate that is followed in its place. `system` is the same controller as pure functions.
    """

    def __init__(
        self,
        kind: type[Law],
        weights: Mapping[str, Floats] | Each,
        satellite: Satellite,
        period: float,
        decimation: int | None = None,
    ) -> None:
        self.decimation = decimation or decimation_for(kind, satellite, period)
        self.scales = Scales.of(satellite, period, self.decimation)
        installation = Installation.of(satellite, self.scales, self.decimation, time_scale_for(kind, satellite, period))
        self.law_step: float = installation.law_step.item()  # s: the time in which it acts
        self.law = kind(weights.tree if isinstance(weights, Each) else weights, installation.time_scale)
        self.law.check(self.scales.model)

        marked: Any = weights if isinstance(weights, Each) else dict(weights)
        prepare = PrepareParameters.of(satellite, period)
        system = ControlSystem(
            Cycle(RateLoop(kind, decimated=self.decimation > 1)),
            CycleParameters(prepare, RateParameters(marked, installation)),
            GainSchedule(gains_for(kind.name, self.law_step)),
        )
        self._adopt(kind.name, system, satellite, period)

    def _adopt(self, name: str, system: ControlSystem, satellite: Satellite, period: float) -> None:
        self.name, self.system, self.period, self.wheels = name, system, period, len(satellite.wheels)
        self._stepper: Any = None
        self.reset()

    def reset(self) -> None:
        """Forget everything. The next step may have another batch."""
        self._batch: Shape | None = None
        self._shapes: tuple[Shape, ...] = ()  # of the last step's arguments

    def warm_up(self) -> None:
        """Do all the loading and compiling now, so that no step in flight is slow."""
        self._begin(())
        self.reset()

    def steppable(self) -> ControlSystem:
        """`system`, for whoever is to step it from Python."""
        return self.system

    def _begin(self, batch: Shape) -> None:
        if self._stepper is None or self._stepper.batch != batch:
            system, size = self.steppable(), math.prod(batch)
            axes = np.zeros((size, 3))
            inputs = Measurement(axes, np.zeros((size, self.wheels))), Request(axes, axes, known_torque=axes)
            self._stepper = Stepper(system.cycle, (), system.parameters, system.start(size), inputs, batch)
        self._stepper.reset()
        self._batch, self._had_extras = batch, True

    def _check(self, **given: Floats) -> None:
        widths = dict.fromkeys(given, 3) | {"wheel_speeds": self.wheels, "applied": self.wheels}
        batch = batch_of({name: part.shape for name, part in given.items()}, widths, self._batch)
        if self._batch is None:
            self._begin(batch)

    def step(
        self,
        setpoint: ArrayLike,
        rate: ArrayLike,
        wheel_speeds: ArrayLike,
        applied: ArrayLike | None = None,
        acceleration: ArrayLike | None = None,
        known_torque: ArrayLike | None = None,
    ) -> Floats:
        """Motor torques, N m, from rates in rad/s.

        `applied` is the last command, if it was changed on its way. `acceleration` is the setpoint's, if it is known,
        and `known_torque` acts on the body from outside. A sample that is not finite gets zero torque, and control
        starts afresh at the next good one; but a wheel that is not read is only left out, if the others suffice.
        """
        setpoint, rate, wheel_speeds = numbers(setpoint), numbers(rate), numbers(wheel_speeds)
        if (shapes := (setpoint.shape, rate.shape, wheel_speeds.shape)) != self._shapes:
            self._check(setpoint=setpoint, rate=rate, wheel_speeds=wheel_speeds)
            self._shapes = shapes
        stepper = self._stepper
        measurement, request = stepper.inputs
        request.rate[...] = setpoint
        measurement.rate[...] = rate
        measurement.wheel_speeds[...] = wheel_speeds
        if applied is not None:
            self._set("applied", stepper.state.last.command.torque, applied)
        has_extras = acceleration is not None or known_torque is not None
        if has_extras or self._had_extras:
            self._had_extras = has_extras
            self._set("acceleration", request.acceleration, _NO_ACCELERATION if acceleration is None else acceleration)
            self._set("known_torque", request.known_torque, _NO_TORQUE if known_torque is None else known_torque)
        stepper.advance()
        return stepper.outputs.command.torque.copy()

    def _set(self, name: str, view: Floats, values: ArrayLike) -> None:
        if (values := numbers(values)).shape != view.shape:
            self._check(rate=self._stepper.inputs[0].rate, **{name: values})
        view[...] = values

    @property
    def state(self) -> Any:
        """The law's, with one batch axis."""
        if (batch := self._batch) is None:
            return None
        law = self._stepper.state.network.law
        return tree_map(lambda view: view.reshape(math.prod(batch), *view.shape[len(batch) :]).copy(), law)

    @property
    def limited(self) -> NDArray[np.bool_]:
        return np.zeros((), bool) if self._batch is None else self._stepper.outputs.status.limited[..., 0] > 0

    @property
    def goal(self) -> Floats:
        return np.zeros(3) if self._batch is None else self._stepper.state.network.goal.copy()

    @property
    def health(self) -> Floats | None:
        """Each wheel's delivered over commanded torque, if this controller estimates it."""
        return None if self._batch is None else self.health_in(self._stepper.state.network)

    def health_in(self, state: Any) -> Floats | None:
        """`health`, from a state of its cycle's network."""
        health = self.law.health(state.law)
        return None if health is None else np.array(health)
