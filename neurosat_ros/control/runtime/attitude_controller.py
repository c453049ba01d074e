"""The pointing cycle, ready to fly from Python."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurosat_ros.arrays import Floats
from neurosat_ros.control.contract import Measurement, Request
from neurosat_ros.control.pointing import PointingParameters
from neurosat_ros.control.runtime.arguments import Shape, batch_of, numbers
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.control.runtime.stepper import Stepper
from neurosat_ros.spec.satellite import Satellite


class AttitudeController:
    """Call `step` once a period. `system` is the same controller as pure functions.

    It counts on `dipoles` and `forces` being applied. So it uses the coils only when it is given the field, and the
    thrusters, in their place, only if it was made with `thrusters`.
    """

    def __init__(self, controller: Controller, satellite: Satellite, thrusters: bool = False) -> None:
        self.name, self.period, self._satellite = controller.name, controller.period, satellite
        parameters = PointingParameters.of(satellite, self.period, coils=not thrusters, thrusters=thrusters)
        self.system = controller.steppable().pointing([parameters])
        self._stepper: Any = None
        self._begin(())
        self.reset()

    def reset(self) -> None:
        """Forget everything. The next step may have another batch."""
        self._shapes: dict[str, Shape] = {}

    def _begin(self, batch: Shape) -> None:
        if self._stepper is None or self._stepper.batch != batch:
            system, size = self.system, math.prod(batch)
            vector, quaternion, speeds = (np.zeros((size, width)) for width in (3, 4, len(self._satellite.wheels)))
            inputs = Measurement(vector, speeds, quaternion, vector), Request(vector, vector, quaternion)
            self._stepper = Stepper(system.cycle, (), system.parameters, system.start(size), inputs, batch)
        self._stepper.reset()
        measurement, request = self._stepper.inputs
        self._views = {
            "target": request.attitude,
            "target_rate": request.rate,
            "target_acceleration": request.acceleration,
            "attitude": measurement.attitude,
            "rate": measurement.rate,
            "wheel_speeds": measurement.wheel_speeds,
            "field": measurement.field,
        }

    def _check(self, shapes: dict[str, Shape]) -> None:
        widths = {name: view.shape[-1] for name, view in self._views.items()}
        batch = batch_of(shapes, widths, self._stepper.batch if self._shapes else None)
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
        arguments = {
            "target": target,
            "target_rate": target_rate,
            "attitude": attitude,
            "rate": rate,
            "wheel_speeds": wheel_speeds,
            "field": field,
            "target_acceleration": target_acceleration,
        }
        given = {name: numbers(values) for name, values in arguments.items() if values is not None}
        if (shapes := {name: values.shape for name, values in given.items()}) != self._shapes:
            self._check(shapes)
        for name, view in self._views.items():
            view[...] = given.get(name, np.nan)
        self._stepper.advance()
        return self._stepper.outputs.command.torque.copy()

    def _scaled(self, shares: Floats | None, limits: list[float]) -> Floats:
        return np.zeros((*self._stepper.batch, len(limits))) if shares is None else shares * limits

    @property
    def dipoles(self) -> Floats:
        """Of each magnetorquer, for this period, A m^2."""
        limits = [coil.max_dipole for coil in self._satellite.magnetorquers]
        return self._scaled(self._stepper.outputs.command.coils, limits)

    @property
    def forces(self) -> Floats:
        """Of each thruster, on average over this period, N."""
        limits = [thruster.max_force for thruster in self._satellite.thrusters]
        return self._scaled(self._stepper.outputs.command.thrusters, limits)

    @property
    def attitude(self) -> Floats:
        """As estimated."""
        return np.array(self._stepper.state.prepare.pointing.filter.belief.attitude)

    @property
    def gyro_bias(self) -> Floats:
        """As estimated, rad/s."""
        return np.asarray(
            self._stepper.state.prepare.pointing.filter.belief.turn_bias / self.period + self._satellite.gyro.bias
        )
