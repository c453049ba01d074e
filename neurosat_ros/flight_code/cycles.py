"""The functions that are written as C, and a flight of each of the two cycles to test those against."""

from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, leaves
from neurosat_ros.control import cycle as control_cycle
from neurosat_ros.control.contract import Command, Measurement, Request, Status
from neurosat_ros.control.cycle import Cycle, CycleParameters, CycleState, PrepareParameters
from neurosat_ros.control.estimation.attitude.belief import FIELD_UNIT
from neurosat_ros.control.model import Scales
from neurosat_ros.control.pointing import PointingParameters, gyro_bias
from neurosat_ros.control.runtime.stepper import Stepper, fill
from neurosat_ros.control.system import ControlSystem
from neurosat_ros.simulation.simulator import Simulator
from neurosat_ros.spec.base import validate
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.spec.sky_needs import unmet_need

TEST_SAMPLES = 30  # in a longer replay the commands no longer fit the recorded readings, and rounding errors grow
IN_SUNLIGHT = {"epoch": "2026-01-01T00:00:00Z", "orbit": {"altitude": 5e5, "inclination": 1.0}}


def start(first: CycleState, *_: Any) -> tuple[CycleState, Status]:
    return first, first.last.status


def step(
    cycle: Cycle, parameters: CycleParameters, state: CycleState, inputs: tuple[Measurement, Request]
) -> tuple[CycleState, tuple[Command, Status]]:
    state, outcome = cycle(parameters, state, *inputs)
    return state, (outcome.command, outcome.status)


def handle(_: None, state: CycleState, stop: Array) -> tuple[CycleState, Status]:
    state = control_cycle.handle(state, stop)
    return state, state.last.status


def restart_law(_: None, state: CycleState, __: None) -> tuple[CycleState, None]:
    """What a law remembers means nothing to other weights."""
    return state._replace(network=state.network._replace(fresh=state.network.fresh | True)), None


class Knowledge(NamedTuple):
    """The part of the telemetry that is not in the status. Each bias is the file's, and what has been learnt beyond."""

    attitude: Array
    target: Array
    target_rate: Array
    gyro_bias: Array
    magnetometer_bias: Array


NO_KNOWLEDGE = Knowledge._make(np.full((1, size), np.nan) for size in (4, 4, 3, 3, 3))


def knowledge(parameters: PrepareParameters, _: None, state: CycleState) -> tuple[None, Knowledge]:
    known = NO_KNOWLEDGE._replace(gyro_bias=parameters.sensing.gyro.bias)
    if parameters.pointing and (pointing := state.prepare.pointing):
        learnt = gyro_bias(parameters.pointing, pointing)
        known = known._replace(attitude=state.last.attitude, gyro_bias=known.gyro_bias + learnt)
        if state.last.target is not None:
            known = known._replace(target=state.last.target, target_rate=state.last.target_rate)
        magnetometer, field_bias = parameters.pointing.filter.field, pointing.filter.belief.field_bias
        if magnetometer and field_bias is not None:
            known = known._replace(magnetometer_bias=magnetometer.bias + FIELD_UNIT * field_bias)
    return None, known


class Flown(NamedTuple):
    """A system, and its memory, what it was given and what it commanded at each sample of a simulated flight."""

    system: ControlSystem
    memory_rows: Floats
    input_rows: Floats
    command_rows: Floats


def fly(system: ControlSystem, scenario: Scenario) -> Flown:
    simulator = Simulator([scenario], outer_loop=bool(system.parameters.prepare.pointing))
    stepper = Stepper(system.cycle, (), system.parameters, system.start(1), system.example_inputs(), batch=(1,))
    rows = []
    for _ in range(simulator.last_index):
        for views, given in zip(stepper.inputs, (simulator.measurement, simulator.request), strict=True):
            fill(views, given)
        memory = _row(stepper.state)
        stepper.advance()
        command = stepper.outputs.command
        rows.append((memory, _row(stepper.inputs), _row(command)))
        simulator.unload(command.coils, command.thrusters)
        simulator.step(command.torque)
    return Flown(system, *map(np.array, zip(*rows, strict=True)))


def _row(tree: Any) -> Floats:
    return np.concatenate(leaves(tree), axis=None)


def _test_flight(system: ControlSystem, satellite: Satellite, period: float, **keys: Any) -> Flown:
    """The wheels start well away from zero speed, where sticking would make a rounding error decide."""
    speeds = 0.2 * satellite.per_wheel("max_speed") * Scales.of(satellite, period).model.idle_side
    keys |= {"satellite": satellite, "period": period, "duration": period * TEST_SAMPLES}
    keys["initial"] = {"wheel_speeds": speeds.tolist()}
    if unmet_need(satellite, orbit=False, epoch=False) or (
        satellite.magnetorquers and system.parameters.prepare.pointing
    ):
        keys |= IN_SUNLIGHT
    return fly(system, validate(Scenario, keys, "the self-test"))


def rate_flight(system: ControlSystem, satellite: Satellite, period: float) -> Flown:
    size = min(2 * Scales.of(satellite, period).reach, 0.3 * satellite.rate_limit)
    setpoints = [{"time": 0, "rate": [size, -size / 2, size / 3], "ramp": 20 * period}]
    return _test_flight(system, satellite, period, setpoints=setpoints)


def pointing_flight(system: ControlSystem, satellite: Satellite, period: float) -> Flown:
    turn = Scales.of(satellite, period).reach * period
    pointing = system.pointing([PointingParameters.of(satellite, period)])
    return _test_flight(pointing, satellite, period, setpoints=[{"time": 0, "attitude": [2 * turn, -turn, turn, 1]}])
