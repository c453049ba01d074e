"""A disturbance that is faster than the loop is integrated, and the output's rows change nothing."""

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from helpers import ideal, scenario
from neurosat_ros import simulate

INERTIA, TORQUE = 7.0, 0.4


def shaken(sine_period, phase, sample_period):
    """The motors give nothing, so the body's swing has a closed form."""
    satellite = ideal(inertia=[INERTIA] * 3, gyro={"noise": 1e-4})
    sine = {"amplitude": [TORQUE, 0, 0], "period": sine_period, "phase": phase}
    plan = scenario(satellite, 2, setpoints=[], disturbances=[{"time": 0, "sine": sine}], sample_period=sample_period)
    return simulate(plan.replace(true_satellite={"wheels": {"gain": 0}}), mode="pid").table


@settings(max_examples=20)
@example(0.1, np.pi / 2, 4)
@example(0.05, 0.0, 7)
@given(st.floats(1e-4, 0.5), st.floats(-3, 3), st.integers(2, 50))
def test_a_fast_sine_gives_its_closed_form_whatever_the_rows(sine_period, phase, rows_a_period):
    dense = shaken(sine_period, phase, round(0.1 / rows_a_period, 4))
    times, frequency = dense["time"].to_numpy(), 2 * np.pi / sine_period
    peak = TORQUE / INERTIA / frequency
    rate = peak * (np.cos(phase) - np.cos(frequency * times + phase))
    angle = peak * (times * np.cos(phase) - (np.sin(frequency * times + phase) - np.sin(phase)) / frequency)
    assert dense["wx"].to_numpy() == pytest.approx(rate, abs=1e-4 * peak)  # the free rotors take 2e-5 of the inertia
    assert 2 * dense["qx"].to_numpy() == pytest.approx(angle, abs=1e-4 * np.abs(angle).max())
    plain = shaken(sine_period, phase, None)
    shared = dense.filter(pl.col("time").is_in(plain["time"].to_list()))
    assert len(shared) and shared.equals(plain.filter(pl.col("time").is_in(shared["time"].to_list())))
