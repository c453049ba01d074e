"""When pid_fallback was away, which it cannot report itself.

A gap in its commands may also be the recorder's. It is an outage only where the bag shows that the wheels got zero
torque: by the watchdog's commands, or by a simulator that went on without an answer.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.physics.signals import Nanos
from neurosat_ros.spec.scenario import Scenario
from neurosat_ros.telemetry.flight import Handover

AWAY = "pid_fallback was away"
NEVER = np.iinfo(np.int64).max


class Outage(NamedTuple):
    start: int  # stamps
    end: int


def outages(scenario: Scenario, commanded: Nanos, zeroed: Nanos, simulated: Nanos | None) -> list[Outage]:
    """From the stamps of pid_fallback's commands, of the watchdog's, and of the true states if no wheel is real."""
    following = np.append(commanded[1:], NEVER)
    if simulated is None:
        gaps, first = np.unique(np.searchsorted(commanded, zeroed) - 1, return_index=True)
        return [Outage(zeroed[n], following[gap]) for gap, n in zip(gaps, first, strict=True) if gap >= 0]
    period = round(scenario.period * 1e9)
    timeout = round(scenario.satellite.driver.stale_after(scenario.period) * 1e9)
    zeroed_after = -(-timeout // period) * period  # the simulator looks once a period
    longest_step = 1.5e9 * (scenario.sample_period or scenario.period)
    found = []
    for gap in np.flatnonzero(following - commanded > zeroed_after):
        seen = simulated[(simulated >= commanded[gap]) & (simulated <= following[gap])]
        unbroken = np.diff([commanded[gap], *seen, min(following[gap], simulated[-1])]).max() <= longest_step
        if unbroken and len(seen):
            found.append(Outage(commanded[gap] + zeroed_after, following[gap]))
    return found


def with_outages(reports: list[Handover], away: list[Outage], times: Nanos) -> list[Handover]:
    """Nobody commands during each, and after it whoever the next report names. `times` are the flight's stamps."""
    for outage in away:
        start, end = (float(stamp - times[0]) / 1e9 for stamp in outage)
        if outage.start < times[-1]:
            before = [each for each in reports if each.time < start]
            after = [each for each in reports if each.time >= end]
            resumed = [each._replace(time=end) for each in after[:1]]
            reports = [*before, Handover(start, "none", AWAY), *resumed, *after[1:]]
    return reports
