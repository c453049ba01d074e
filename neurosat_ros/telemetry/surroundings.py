"""The columns of a flight's table that follow from the scenario and the true state: what was around the satellite."""

import numpy as np

from neurosat_ros.arrays import Floats
from neurosat_ros.physics.effects.environment import Exposure, environment_torque
from neurosat_ros.physics.faults import Faults
from neurosat_ros.physics.sensors.star_tracker import Tracker
from neurosat_ros.physics.signals import Signal, nanos
from neurosat_ros.physics.state import State
from neurosat_ros.physics.surroundings import Surroundings
from neurosat_ros.spec.scenario import Scenario

SUN = ["sun_x", "sun_y", "sun_z"]
OUTSIDE_TORQUE = ["outside_x", "outside_y", "outside_z"]
ECLIPSE, TRACKER_BLIND = "eclipse", "tracker_blind"


def _outside_torque(scenario: Scenario, times: Floats, states: State, around: Surroundings | None) -> Floats:
    """Of the environment and the scenario's disturbances. The coils and thrusters have their own columns."""
    torque = np.zeros_like(states.rate) + scenario.external_torque
    if scenario.disturbances and len(times):
        torque += Signal([scenario.disturbances]).at(nanos(times)[None])[0]
    if around:
        torque += environment_torque(Exposure.of(scenario.truth, scenario.environment), around, states.attitude)
    return torque


def _can_be_blind(scenario: Scenario) -> bool:
    tracker = scenario.truth.tracker
    drops_out = any(fault.kind == "tracker_dropout" for fault in scenario.faults)
    return scenario.satellite.has_tracker and bool(tracker.max_rate or tracker.has_exclusions or drops_out)


def _is_blind(scenario: Scenario, times: Floats, states: State, around: Surroundings | None) -> Floats:
    (tracker,) = Tracker.of_each([scenario])
    failed = Faults([scenario]).dropout(nanos(times), "tracker")[0] if len(times) else np.zeros((0, 1), bool)
    return np.asarray(failed | tracker.is_blind(states.attitude, states.rate, around), float)


def surrounding_columns(
    scenario: Scenario, times: Floats, states: State, around: Surroundings | None
) -> tuple[list[str], list[Floats]]:
    """The names of those that apply, and their blocks, each (rows, some)."""
    names, blocks = [], []
    if around and scenario.dated:
        names += [*SUN, ECLIPSE]
        blocks += [around.sun, 1 - around.sunlit]
    if around or scenario.disturbances or any(scenario.external_torque):
        names += OUTSIDE_TORQUE
        blocks += [_outside_torque(scenario, times, states, around)]
    if _can_be_blind(scenario):
        names += [TRACKER_BLIND]
        blocks += [_is_blind(scenario, times, states, around)]
    return names, blocks
