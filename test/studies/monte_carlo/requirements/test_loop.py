"""The measured margins and frequency response, against the closed forms of a linear law."""

import numpy as np
import pytest
from scipy.optimize import brentq

from helpers import PROPORTIONAL_LAW, ideal, scenario
from neurosat_ros.studies.monte_carlo.requirements.flights import FlightSoftware
from neurosat_ros.studies.monte_carlo.requirements.margins import measure_margins
from neurosat_ros.studies.monte_carlo.requirements.response import measure_response

GAIN = 0.25  # of the law: the share of the error that it takes away in a period


@pytest.fixture(scope="module")
def law(tmp_path_factory):
    path = tmp_path_factory.mktemp("law") / "law.py"
    path.write_text(PROPORTIONAL_LAW)
    return f"{path}:Proportional"


def test_the_margins_of_a_proportional_loop_are_those_of_theory(law):
    plan = scenario(ideal("3u", inertia=[0.04] * 3), 1, setpoints=[])
    gain, delay = measure_margins(plan, FlightSoftware.of(law, plan, "neural"))
    # e[n+1] = e[n] - k e[n-d] is stable for k < 2 sin(pi / (4 d + 2)): 2 with no delay, and 0.25 with 5.8 periods.
    assert gain.value == pytest.approx(20 * np.log10(2 / GAIN), abs=0.6)
    assert delay.value == pytest.approx(0.58, abs=0.1)


def test_the_response_of_a_proportional_loop_is_that_of_theory(law):
    """The wheels are 0.13 s late, and the true body is heavier about y and z than the law is told."""
    told = ideal("6u", "tetrahedral", inertia=[0.1] * 3, wheel={"delay": 0.13})
    inertias = np.array([0.1, 0.13, 0.16])
    plan = scenario(told, 1, true_satellite=told.replace(inertia=inertias), setpoints=[])
    responses = measure_response(plan, FlightSoftware.of(law, plan, "neural"))
    for response, inertia in zip(responses, inertias, strict=True):

        def open_loop(frequency, inertia=inertia):
            z = np.exp(2j * np.pi * frequency * plan.period)
            return GAIN * 0.1 / inertia * (0.7 / z + 0.3 / z**2) / (z - 1)

        assert response.open_loop == pytest.approx(open_loop(response.frequencies), rel=0.01)
        crossover = brentq(lambda f: abs(open_loop(f)) - 1, 0.01, 4)
        assert response.crossover.frequency == pytest.approx(crossover, rel=0.01)
        assert response.crossover.phase_margin == pytest.approx(np.pi + np.angle(open_loop(crossover)), abs=0.01)
        bandwidth = brentq(lambda f: abs(1 - 1 / (1 + open_loop(f))) - 0.5**0.5, 0.01, 4)
        assert response.bandwidth == pytest.approx(bandwidth, rel=0.02)
        peak = np.abs(1 / (1 + open_loop(np.linspace(0.01, 5, 1000)))).max()
        assert response.peak_sensitivity == pytest.approx(peak, rel=0.02)
