"""What rqt's plots show for a run: config/plot.perspective, filled in with its topics and the ranges of its curves.

rqt_plot widens an axis until a curve just touches the frame, and never narrows it. So each axis begins with room for
all that is expected: what a rehearsal of the scenario shows, or in a manual run what the satellite can do.
"""

import json
import math
from typing import NamedTuple

import numpy as np

from neurosat_ros.api import simulate
from neurosat_ros.arrays import Floats
from neurosat_ros.control.safety.status import COMMANDERS
from neurosat_ros.nodes.lifecycle.placement import SHADOW_TOPICS, reads_attitude, relayed
from neurosat_ros.spec.options import NodeOptions
from neurosat_ros.spec.presets import CONFIG
from neurosat_ros.spec.scenario import Scenario

PERSPECTIVE = CONFIG / "plot.perspective"
WINDOW = 300  # periods in view
REHEARSED = 20_000  # periods at most, which take a fraction of a second
ROOM_BELOW, ROOM_ABOVE = 0.1, 0.3  # of a curve's range; the legend is at the top
SMALLEST_VIEW = 0.01  # of what the satellite can do, so that a curve which stays at zero still has an axis
BRISK_RATE = math.radians(15)  # rad/s: more than people steer by hand, unless the file has a max_rate


class Curves(NamedTuple):
    """Values that span each plot, in the order of the perspective's plots."""

    rates: Floats
    speeds: Floats
    torques: Floats
    commander: Floats
    pointing_error: Floats


def _possible(scenario: Scenario) -> Curves:
    craft, both_ways = scenario.satellite, np.array([-1.0, 1.0])
    momentum = (craft.per_wheel("max_speed") * craft.per_wheel("inertia")).sum()
    reach = momentum / np.linalg.eigvalsh(craft.inertia).min()
    return Curves(
        rates=both_ways * min(reach, craft.max_rate or BRISK_RATE),
        speeds=both_ways * craft.per_wheel("max_speed").max(),
        torques=both_ways * craft.per_wheel("max_torque").max(),
        commander=np.arange(len(COMMANDERS), dtype=float),
        pointing_error=np.array([0, math.pi]),
    )


def _expected(options: NodeOptions, scenario: Scenario) -> Curves:
    possible = _possible(scenario)
    if scenario.manual:
        return possible
    duration = min(scenario.duration or math.inf, REHEARSED * scenario.period)
    controller = "pid" if options.mode == "pid" else options.controller
    flight = simulate(scenario, controller=controller, mode=options.mode, duration=duration)
    return Curves(
        rates=np.append([flight.rate, flight.setpoint], SMALLEST_VIEW * possible.rates),
        speeds=np.append(flight.wheel_speeds, SMALLEST_VIEW * possible.speeds),
        torques=np.append(flight.torque, SMALLEST_VIEW * possible.torques),
        commander=possible.commander,
        pointing_error=np.append(
            flight.pointing_error if scenario.points else 0, SMALLEST_VIEW * possible.pointing_error
        ),
    )


def _limits(values: Floats) -> list[float]:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    return [low - ROOM_BELOW * (high - low), high + ROOM_ABOVE * (high - low)]


def _topics(options: NodeOptions, scenario: Scenario, remaps: dict[str, str]) -> list[list[str]]:
    prefix = f"/{options.namespace.strip('/')}".rstrip("/")

    remaps = (SHADOW_TOPICS if options.shadow else {}) | remaps

    def fields(topic: str, *names: str) -> list[str]:
        topic = remaps.get(topic) or remaps.get(f"{prefix}/{topic}") or topic
        return [f"{topic if topic.startswith('/') else f'{prefix}/{topic}'}/{name}" for name in names]

    def each(field: str, count: int = len(scenario.satellite.wheels)) -> list[str]:
        return [f"{field}[{n}]" for n in range(count)]

    if relayed(scenario):  # a setpoint that is published once would be a single point
        rates = fields("sample", *each("rate", 3), *each("setpoint", 3))
        speeds = fields("sample", *each("wheel_speeds"))
    else:
        rates = fields("rate", *"xyz") + fields("rate_setpoint", *"xyz")
        speeds = fields("wheel_states", *each("velocity"))
    topics = [
        rates,
        speeds,
        fields("shadow_torque" if options.shadow else "wheel_torque", *each("torque")),
        fields("status", "commander_number"),
    ]
    if scenario.points or (scenario.manual and reads_attitude(scenario, options.plant)):
        topics.append(fields("status", "pointing_error"))
    return topics


def perspective(options: NodeOptions, scenario: Scenario, remaps: dict[str, str]) -> str:
    tree, topics = json.loads(PERSPECTIVE.read_text()), _topics(options, scenario, remaps)
    plugins = tree["groups"]["pluginmanager"]
    plugins["keys"]["running-plugins"]["repr"] = repr({"rqt_plot/Plot": list(range(1, len(topics) + 1))})
    seconds = min(WINDOW * max(scenario.period, 0.1), scenario.duration or math.inf)
    for number, (shown, values) in enumerate(zip(topics, _expected(options, scenario), strict=False), 1):
        settings = {"topics": shown, "x_limits": [0.0, float(seconds)], "y_limits": _limits(values)}
        plot = plugins["groups"][f"plugin__rqt_plot__Plot__{number}"]["groups"]["plugin"]
        plot["keys"] |= {key: {"type": "repr", "repr": repr(value)} for key, value in settings.items()}
    return json.dumps(tree)
