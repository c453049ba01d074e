"""A control law, ready to fly from Python: SI units, any batch, and whatever the sensors send."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurosat_ros.arrays import Array, Each, Floats, join, split, tree_map
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.control.contract import Law, Measurement, Pilot, Reference
from neurosat_ros.control.model import Scales
from neurosat_ros.control.rate_loop import Installation, RateLoop, RateParameters, RateState, slowdown_for, stride_for
from neurosat_ros.control.runtime.arguments import batch_of, numbers
from neurosat_ros.spec.satellite import Satellite


class _Arguments(NamedTuple):
    setpoint: Array
    rate: Array
    wheel_speeds: Array
    acceleration: Array
    known_torque: Array


def _step(loop: RateLoop, shared: Any, own: Any, state: RateState, given: _Arguments) -> tuple[RateState, Array]:
    reference = Reference(given.setpoint, given.acceleration, given.known_torque)
    return loop(join(shared, own), state, Measurement.of(given.rate, given.wheel_speeds), reference)[:2]


class Controller:
    """Call `step` once a period. `weights` may be `Each`, to give every member of a batch its own.

    After a step, `limited` says whether the setpoint was beyond the wheels' momentum or the rate limit, and `goal`
    is the rate that is followed in its place. `pilot` is the same controller as a pure function.
    """

    whole = False  # its `pilot` is a law alone, and no whole cycle

    def __init__(
        self,
        kind: type[Law],
        weights: Mapping[str, Floats] | Each,
        satellite: Satellite,
        period: float,
        stride: int | None = None,
    ) -> None:
        self.name, self.period, self.wheels = kind.name, period, len(satellite.wheels)
        self.stride = stride or stride_for(kind, satellite, period)
        self.scales = Scales.of(satellite, period, self.stride)
        self.rate_loop = RateLoop(kind, strided=self.stride > 1)
        installation = Installation.of(satellite, self.scales, self.stride, slowdown_for(kind, satellite, period))
        marked: Any = weights if isinstance(weights, Each) else dict(weights)
        plain = RateParameters(marked.tree if isinstance(marked, Each) else marked, installation)
        self.law = self.rate_loop.law(plain)
        self.law.check(self.scales.model)
        self.pilot = Pilot(self.rate_loop, RateParameters(marked, installation), partial(self.rate_loop.start, plain))
        self._widths = _Arguments(3, 3, len(satellite.wheels), 3, 3)
        self._loop: Any = None
        self.reset()

    def reset(self) -> None:
        """Forget everything. The next step may have another batch."""
        self._batch: tuple[int, ...] | None = None
        self._shapes: tuple[tuple[int, ...], ...] = ()  # of the last step's arguments

    def warm_up(self) -> None:
        """Do all the loading and compiling now, so that no step in flight is slow."""
        self._begin(())
        self.reset()

    def enable(self, wheels: ArrayLike) -> None:
        """A flag for each wheel: one that is not set gets no torque."""
        self.pilot.parameters.installation.screen.enabled[:] = wheels
        if self._loop:
            self._loop.shared.installation.screen.enabled[:] = wheels

    def _begin(self, batch: tuple[int, ...]) -> None:
        size, self._batch = math.prod(batch), batch
        if self._loop is None or self._loop.batch != size:
            self._first, given = self.pilot.start(size), tree_map(lambda width: np.zeros((size, width)), self._widths)
            self._loop = Loop(
                _step, (self.rate_loop,), *split(self.pilot.parameters, size), self._first, given, traced=None
            )
        tree_map(np.copyto, self._loop.state, self._first)
        views = self._loop.inputs, self._loop.state.applied, self._loop.outputs
        self._given, self._applied, self._torque = tree_map(lambda view: view.reshape(*batch, view.shape[-1]), views)
        self._extras = True

    def _check(self, **given: Floats) -> None:
        widths = self._widths._asdict() | {"applied": self._widths.wheel_speeds}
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
        given = self._given
        given.setpoint[...], given.rate[...], given.wheel_speeds[...] = setpoint, rate, wheel_speeds
        if applied is not None:
            self._set("applied", self._applied, applied)
        if self._extras or acceleration is not None or known_torque is not None:
            self._extras = acceleration is not None or known_torque is not None
            self._set("acceleration", given.acceleration, [np.nan] * 3 if acceleration is None else acceleration)
            self._set("known_torque", given.known_torque, [0.0] * 3 if known_torque is None else known_torque)
        self._loop.advance()
        return self._torque.copy()

    def _set(self, name: str, view: Floats, values: ArrayLike) -> None:
        if (values := numbers(values)).shape != view.shape:
            self._check(rate=self._given.rate, **{name: values})
        view[...] = values

    @property
    def state(self) -> Any:
        """The law's, with one batch axis."""
        return None if self._batch is None else tree_map(np.copy, self._loop.state.law)

    @property
    def limited(self) -> NDArray[np.bool_]:
        return np.zeros((), bool) if self._batch is None else self._loop.state.limited.reshape(self._batch) > 0

    @property
    def goal(self) -> Floats:
        return np.zeros(3) if self._batch is None else self._loop.state.goal.reshape(*self._batch, 3).copy()

    @property
    def health(self) -> Floats | None:
        """Each wheel's delivered over commanded torque, if this controller estimates it."""
        if self._batch is None or (health := self.law.health(self._loop.state.law)) is None:
            return None
        return np.array(health).reshape(*self._batch, -1)
