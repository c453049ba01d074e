import numpy as np
import pytest

from neurosat_ros.spec.scenario import load_scenario
from neurosat_ros.telemetry.flight import Handover
from neurosat_ros.telemetry.outages import outages, with_outages

TIMES = 10**18 + np.arange(101) * 10**8
BROKEN = np.delete(TIMES, range(21, 50))  # nothing between 2 s and 5 s
NOTHING = TIMES[:0]
UNBROKEN = [(0, "pid"), (5.5, "pid")]


@pytest.mark.parametrize(
    ("commanded", "zeroed", "simulated", "spells"),
    [
        (BROKEN, TIMES[[23, 24, 30]], None, [(0, "pid"), (2.3, "none"), (5, "pid")]),
        (BROKEN, NOTHING, TIMES, [(0, "pid"), (2.3, "none"), (5, "pid")]),
        (TIMES[:21], NOTHING, TIMES, [(0, "pid"), (2.3, "none")]),
        (BROKEN, NOTHING, None, UNBROKEN),
        (BROKEN, NOTHING, np.delete(TIMES, range(21, 40)), UNBROKEN),
        (TIMES, TIMES[-1:] + 10**9, None, UNBROKEN),
    ],
    ids=["watchdog", "simulator", "never back", "the recorder's gap", "and in a simulation", "after the end"],
)
def test_an_outage_of_pid_fallback_is_nobodys_time(commanded, zeroed, simulated, spells):
    away = outages(load_scenario("demo"), commanded, zeroed, simulated)
    handovers = with_outages([Handover(time, "pid", "as the mode asks") for time in (0, 5.5)], away, TIMES)
    assert [(each.time, each.commander) for each in handovers] == spells
