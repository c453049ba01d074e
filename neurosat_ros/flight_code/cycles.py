"""The two cycles with the arguments of their C functions, and a flight of each to test those against."""

from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, leaves, tree_map
from neurosat_ros.control.contract import Measurement, Pilot, Reference
from neurosat_ros.control.guidance.slew import Target
from neurosat_ros.control.model import Scales
from neurosat_ros.control.outer_loop import OuterParameters
from neurosat_ros.control.pointing import PointingState, pointing
from neurosat_ros.control.safety.modes import Event, after
from neurosat_ros.control.safety.monitor import enter
from neurosat_ros.simulation.rollout import Rollout
from neurosat_ros.spec.base import validate
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import Scenario

TEST_SAMPLES = 30  # in a longer replay the commands no longer fit the recorded readings, and rounding errors grow


class RateInputs(NamedTuple):
    setpoint: Array
    rate: Array
    wheel_speeds: Array


class PointingInputs(NamedTuple):
    target: Array
    target_rate: Array
    attitude: Array
    rate: Array
    wheel_speeds: Array
    field: Array | None


class Outputs(NamedTuple):
    torque: Array
    coils: Array | None = None
    thrusters: Array | None = None


def _unless_spoilt(rate: Array, inputs: Any) -> Array:
    """One number that is not finite spoils the whole sample: the memory that held it may be corrupt."""
    return np.where(np.isfinite(np.concatenate(leaves(inputs), axis=-1)).all(axis=-1, keepdims=True), rate, np.nan)


def step(pilot: Pilot, parameters: Any, state: Any, inputs: RateInputs | PointingInputs) -> tuple[Any, Any]:
    """The outputs are `Outputs`, and then the report."""
    rate = _unless_spoilt(inputs.rate, inputs)
    if isinstance(inputs, RateInputs):
        measurement = Measurement.of(rate, inputs.wheel_speeds)
        state, torque, report = pilot.step(parameters, state, measurement, Reference(inputs.setpoint))
        return state, (Outputs(torque), report)
    measurement = Measurement.of(rate, inputs.wheel_speeds, inputs.attitude, inputs.field)
    state, torque, (report, demand) = pilot.step(
        parameters, state, measurement, Target(inputs.target, inputs.target_rate)
    )
    return state, (Outputs(torque, demand.coils, demand.thrusters), report)


def handle(_: Any, state: Any, stop: Array) -> tuple[Any, Any]:
    """STOP if the flag is set, and otherwise ARM. The outputs are the state, its cause and the culprit."""
    if isinstance(state, PointingState):
        inner, status = handle(None, state.inner, stop)
        return state._replace(inner=inner), status
    last = state.arbiter.monitor
    monitor, cause = enter(last, after(after(last.state, Event.STOP, stop), Event.ARM, ~stop))
    return state._replace(arbiter=state.arbiter._replace(monitor=monitor)), (monitor.state, cause, monitor.culprit)


class Cycle(NamedTuple):
    pilot: Pilot
    inputs: Any  # (TEST_SAMPLES, ...) of a simulated flight
    outputs: Outputs  # likewise

    def rows(self, tree: Any) -> Floats:
        return np.concatenate(leaves(tree), axis=-1)


def _flight(pilot: Pilot, satellite: Satellite, period: float, **keys: Any) -> Any:
    """The wheels start well away from zero speed, where sticking would make a rounding error decide."""
    speeds = 0.2 * satellite.per_wheel("max_speed") * Scales.of(satellite, period).model.idle_side
    data = {"satellite": satellite, "period": period, "duration": period * TEST_SAMPLES}
    scenario = validate(Scenario, data | {"initial": {"wheel_speeds": speeds.tolist()}} | keys, "the self-test")
    return tree_map(lambda array: array[:, 0], Rollout(pilot, [scenario]).fly(TEST_SAMPLES))


def rate_cycle(pilot: Pilot, satellite: Satellite, period: float) -> Cycle:
    size = min(2 * Scales.of(satellite, period).reach, 0.3 * satellite.rate_limit)
    flight = _flight(
        pilot, satellite, period, setpoints=[{"time": 0, "rate": [size, -size / 2, size / 3], "ramp": 20 * period}]
    )
    return Cycle(pilot, RateInputs(flight.reference.rate, *flight.measurement[:2]), Outputs(flight.torque))


def pointing_cycle(rate_pilot: Pilot, satellite: Satellite, period: float) -> Cycle:
    pilot, turn = (
        pointing(rate_pilot, OuterParameters.of(satellite, period)),
        Scales.of(satellite, period).reach * period,
    )
    keys: dict[str, Any] = {"setpoints": [{"time": 0, "attitude": [2 * turn, -turn, turn, 1]}]}
    if satellite.magnetorquers:
        keys |= {"epoch": "2026-01-01T00:00:00Z", "orbit": {"altitude": 5e5, "inclination": 1.0}}
    flight = _flight(pilot, satellite, period, **keys)
    sensed, target, demand = flight.measurement, flight.reference, flight.demand
    attitude = np.nan_to_num(sensed.attitude)
    inputs = PointingInputs(target.attitude, target.rate, attitude, sensed.rate, sensed.wheel_speeds, sensed.field)
    return Cycle(pilot, inputs, Outputs(flight.torque, demand.coils, demand.thrusters))
