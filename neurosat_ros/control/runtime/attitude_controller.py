"""The pointing cycle, ready to fly from Python."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from neurosat_ros.arrays import Array, Floats, join, split, tree_map
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.control.contract import Measurement
from neurosat_ros.control.guidance.slew import Target
from neurosat_ros.control.outer_loop import OuterParameters
from neurosat_ros.control.pointing import PointingState, pointing
from neurosat_ros.control.runtime.arguments import batch_of, numbers
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.spec.satellite import Satellite


class _Arguments(NamedTuple):
    target: Array
    target_rate: Array
    attitude: Array
    rate: Array
    wheel_speeds: Array
    field: Array
    target_acceleration: Array


def _step(cycle: Any, shared: Any, own: Any, state: PointingState, given: _Arguments) -> tuple[PointingState, Any]:
    measurement = Measurement.of(given.rate, given.wheel_speeds, given.attitude, given.field)
    target = Target(given.target, given.target_rate, given.target_acceleration)
    state, torque, (_, demand) = cycle(join(shared, own), state, measurement, target)
    return state, (torque, demand.coils, demand.thrusters)


class AttitudeController:
    """Call `step` once a period. `pilot` is the same controller as a pure function.

    It counts on `dipoles` and `forces` being applied. So it uses the coils only when it is given the field, and the
    thrusters, in their place, only if it was made with `thrusters`.
    """

    def __init__(self, controller: Controller, satellite: Satellite, thrusters: bool = False) -> None:
        if controller.whole:
            controller.warm_up()  # which refuses it
        self.name, self.period, self._satellite = controller.name, controller.period, satellite
        self.pilot = pointing(controller.pilot, OuterParameters.of(satellite, self.period, not thrusters, thrusters))
        self._widths = _Arguments(4, 3, 4, 3, len(satellite.wheels), 3, 3)
        self._loop: Any = None
        self._begin(())
        self.reset()

    def reset(self) -> None:
        """Forget everything. The next step may have another batch."""
        self._shapes: list[tuple[int, ...] | None] = []

    def _begin(self, batch: tuple[int, ...]) -> None:
        size, self._batch = math.prod(batch), batch
        first, given = self.pilot.start(size), tree_map(lambda width: np.zeros((size, width)), self._widths)
        if self._loop is None or self._loop.batch != size:
            self._loop = Loop(_step, (self.pilot.step,), *split(self.pilot.parameters, size), first, given, traced=None)
        tree_map(np.copyto, self._loop.state, first)
        estimate = self._loop.state.outer.estimate
        views = self._loop.inputs, self._loop.outputs, (estimate.attitude, estimate.bias)
        self._given, self._commands, self._estimate = tree_map(lambda x: x.reshape(*batch, x.shape[-1]), views)

    def _check(self, shapes: list[tuple[int, ...] | None]) -> None:
        given = {name: shape for name, shape in zip(_Arguments._fields, shapes, strict=True) if shape is not None}
        batch = batch_of(given, self._widths._asdict(), self._batch if self._shapes else None)
        if not self._shapes:
            self._begin(batch)
        self._shapes = shapes

    def step(
        self,
        target: ArrayLike | None,
        target_rate: ArrayLike,
        attitude: ArrayLike | None,
        rate: ArrayLike,
        wheel_speeds: ArrayLike,
        field: ArrayLike | None = None,
        target_acceleration: ArrayLike | None = None,
    ) -> Floats:
        """Motor torques, N m. Quaternions are x, y, z, w, of either sign, and `target_rate` is in the target's frame.

        `attitude` is None or NaN while the tracker has no new reading. With no `target`, the rate alone is followed.
        """
        given = target, target_rate, attitude, rate, wheel_speeds, field, target_acceleration
        arrays = [None if part is None else numbers(part) for part in given]
        if (shapes := [None if part is None else part.shape for part in arrays]) != self._shapes:
            self._check(shapes)
        for view, part in zip(self._given, arrays, strict=True):
            view[...] = np.nan if part is None else part
        self._loop.advance()
        return np.array(self._commands[0])

    def _scaled(self, shares: Floats | None, limits: list[float]) -> Floats:
        return np.zeros((*self._batch, len(limits))) if shares is None else shares * limits

    @property
    def dipoles(self) -> Floats:
        """Of each magnetorquer, for this period, A m^2."""
        return self._scaled(self._commands[1], [coil.max_dipole for coil in self._satellite.magnetorquers])

    @property
    def forces(self) -> Floats:
        """Of each thruster, on average over this period, N."""
        return self._scaled(self._commands[2], [thruster.max_force for thruster in self._satellite.thrusters])

    @property
    def attitude(self) -> Floats:
        """As estimated."""
        return np.array(self._estimate[0])

    @property
    def gyro_bias(self) -> Floats:
        """As estimated, rad/s."""
        return np.asarray(self._estimate[1] + self._satellite.gyro.bias)
