"""The pointing cycle, ready to fly from Python."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurosat_ros.arrays import Floats, tree_map
from neurosat_ros.control.estimation.attitude.belief import FIELD_UNIT
from neurosat_ros.control.pointing import PointingParameters
from neurosat_ros.control.runtime.arguments import Shape, batch_of, numbers
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.control.runtime.stepper import Stepper
from neurosat_ros.control.safety.status import reason_for
from neurosat_ros.errors import UserError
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
        self._needed = {"model_sun" if cone.body == "sun" else "position" for cone in satellite.keep_out}
        self._needed |= set() if satellite.has_tracker else {"model_sun"}
        self._stepper: Any = None
        self._begin(())
        self.reset()

    def reset(self) -> None:
        """Forget everything. The next step may have another batch."""
        self._shapes: dict[str, Shape] = {}

    def _begin(self, batch: Shape) -> None:
        if self._stepper is None or self._stepper.batch != batch:
            system, size = self.system, math.prod(batch)
            measurement, request = system.example_inputs()
            inputs = tree_map(lambda one: one.repeat(size, axis=0), (measurement, request._replace(spin_down=None)))
            self._stepper = Stepper(system.cycle, (), system.parameters, system.start(size), inputs, batch)
        self._stepper.reset()
        measurement, request = self._stepper.inputs
        views = {
            "target": request.attitude,
            "target_rate": request.rate,
            "target_acceleration": request.acceleration,
            "attitude": measurement.attitude,
            "rate": measurement.rate,
            "wheel_speeds": measurement.wheel_speeds,
            "field": measurement.field,
            "sun_directions": measurement.sun_directions,
            "sun_cosines": measurement.sun_cosines,
            "model_sun": measurement.model_sun,
            "model_field": measurement.model_field,
            "position": measurement.position,
            "free_axis": request.free_axis,
        }
        self._views = {name: view for name, view in views.items() if view is not None}
        self._detumble = request.detumble

    def _check(self, shapes: dict[str, Shape]) -> None:
        for name in shapes.keys() & {"sun_directions", "sun_cosines"} - self._views.keys():
            raise UserError(f"{name}: the satellite file lists no sun_sensors of that kind")
        if lacking := sorted(self._needed - shapes.keys()) if "target" in shapes else []:
            raise UserError(f"the satellite's keep_out cones or sun_sensors need {' and '.join(lacking)} with a target")
        widths = dict.fromkeys(shapes, 3) | {name: view.shape[-1] for name, view in self._views.items()}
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
        *,
        sun_directions: ArrayLike | None = None,
        sun_cosines: ArrayLike | None = None,
        model_sun: ArrayLike | None = None,
        model_field: ArrayLike | None = None,
        position: ArrayLike | None = None,
        free_axis: ArrayLike | None = None,
        detumble: bool = False,
    ) -> Floats:
        """Motor torques, N m. Quaternions are x, y, z, w, of either sign, and `target_rate` is in the target's frame.

        `attitude` is None or NaN while the tracker has no new reading. With no `target`, the rate alone is followed.
        `sun_directions` has a row for each fine sun sensor. See `Measurement` and `Request` for the others.
        """
        arguments = {
            "target": target,
            "target_rate": target_rate,
            "attitude": attitude,
            "rate": rate,
            "wheel_speeds": wheel_speeds,
            "field": field,
            "target_acceleration": target_acceleration,
            "sun_directions": None if sun_directions is None else self._in_one_row(numbers(sun_directions)),
            "sun_cosines": sun_cosines,
            "model_sun": model_sun,
            "model_field": model_field,
            "position": position,
            "free_axis": free_axis,
        }
        given = {name: numbers(values) for name, values in arguments.items() if values is not None}
        if (shapes := {name: values.shape for name, values in given.items()}) != self._shapes:
            self._check(shapes)
        for name, view in self._views.items():
            view[...] = given.get(name, np.nan)
        if detumble and self._detumble is None:
            raise UserError("detumble: needs magnetorquers, and a controller that was not made with `thrusters`")
        if self._detumble is not None:
            self._detumble[...] = detumble
        self._stepper.advance()
        return self._stepper.outputs.command.torque.copy()

    def _in_one_row(self, directions: Floats) -> Floats:
        rows = sum(sensor.kind == "fine" for sensor in self._satellite.sun_sensors)
        if rows and directions.shape[-2:] != (rows, 3):
            raise UserError(f"sun_directions must end in {rows} rows of 3 values, and has shape {directions.shape}")
        return directions.reshape(*directions.shape[:-2], -1)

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

    @property
    def magnetometer_bias(self) -> Floats:
        """As estimated, T."""
        learnt = self._stepper.state.prepare.pointing.filter.belief.field_bias
        unlearnt = np.zeros((*self._stepper.batch, 3)) + self._satellite.magnetometer.bias
        return unlearnt if learnt is None else unlearnt + FIELD_UNIT * learnt

    @property
    def found(self) -> Any:
        """Whether `attitude` is known well enough to point by."""
        return self._stepper.state.prepare.pointing.filter.found[..., 0] > 0

    @property
    def reason(self) -> Any:
        """Why it does not simply turn to its target, in words; or "". Of a batch, an array of them."""
        status, craft = self._stepper.outputs.status, self._satellite

        def in_words(cause: float, culprit: float) -> str:
            return reason_for(int(cause), int(culprit), craft.joint_names, craft.cone_names) if cause else ""

        return np.frompyfunc(in_words, 2, 1)(status.cause[..., 0], status.culprit[..., 0])
