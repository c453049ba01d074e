"""The functions that are written as C, and a flight of each of the two cycles to test those against."""

from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, leaves
from neurosat_ros.control import cycle as control_cycle
from neurosat_ros.control.contract import Command, Measurement, Request, Status
from neurosat_ros.control.cycle import Cycle, CycleParameters, CycleState
from neurosat_ros.control.model import Scales
from neurosat_ros.control.pointing import PointingParameters
from neurosat_ros.control.runtime.stepper import Stepper, fill
from neurosat_ros.control.system import ControlSystem
from neurosat_ros.simulation.simulator import Simulator
from neurosat_ros.spec.base import validate
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import Scenario

TEST_SAMPLES = 30  # in a longer replay the commands no longer fit the recorded readings, and rounding errors grow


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


class Flown(NamedTuple):
    """A system, and what it was given and commanded at each sample of a simulated flight."""

    system: ControlSystem
    input_rows: Floats
    command_rows: Floats


def _fly(system: ControlSystem, satellite: Satellite, period: float, **keys: Any) -> Flown:
    """The wheels start well away from zero speed, where sticking would make a rounding error decide."""
    speeds = 0.2 * satellite.per_wheel("max_speed") * Scales.of(satellite, period).model.idle_side
    data = {"satellite": satellite, "period": period, "duration": period * TEST_SAMPLES}
    scenario = validate(Scenario, data | {"initial": {"wheel_speeds": speeds.tolist()}} | keys, "the self-test")
    simulator = Simulator([scenario])
    stepper = Stepper(system.cycle, (), system.parameters, system.start(1), system.example_inputs(), batch=(1,))
    inputs, commands = [], []
    for _ in range(TEST_SAMPLES):
        for views, given in zip(stepper.inputs, (simulator.measurement, simulator.request), strict=True):
            fill(views, given)
        stepper.advance()
        command = stepper.outputs.command
        inputs.append(np.concatenate(leaves(stepper.inputs), axis=None))
        commands.append(np.concatenate(leaves(command), axis=None))
        simulator.unload(command.coils, command.thrusters)
        simulator.step(command.torque)
    return Flown(system, np.array(inputs), np.array(commands))


def rate_flight(system: ControlSystem, satellite: Satellite, period: float) -> Flown:
    size = min(2 * Scales.of(satellite, period).reach, 0.3 * satellite.rate_limit)
    setpoints = [{"time": 0, "rate": [size, -size / 2, size / 3], "ramp": 20 * period}]
    return _fly(system, satellite, period, setpoints=setpoints)


def pointing_flight(system: ControlSystem, satellite: Satellite, period: float) -> Flown:
    turn = Scales.of(satellite, period).reach * period
    keys: dict[str, Any] = {"setpoints": [{"time": 0, "attitude": [2 * turn, -turn, turn, 1]}]}
    if satellite.magnetorquers:
        keys |= {"epoch": "2026-01-01T00:00:00Z", "orbit": {"altitude": 5e5, "inclination": 1.0}}
    return _fly(system.pointing([PointingParameters.of(satellite, period)]), satellite, period, **keys)
