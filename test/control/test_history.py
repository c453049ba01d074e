import numpy as np
import pytest

from neurosat_ros.control.safety import history


@pytest.mark.parametrize("periods", [3, 8, 9, 30, 84])
def test_the_history_always_covers_the_horizon(periods):
    commands, span = np.random.default_rng(0).uniform(0.2, 1, (300, 1, 2)), history.span_for(periods)
    recent = history.start_history(periods, 1, 2)
    for n, command in enumerate(commands):
        recent = history.remember(recent, history.Sent(command), np.array([span]))
        if n > 200:
            pending, last = history.pending(recent).torque.max(axis=-2), commands[: n + 1][::-1]
            assert (last[:periods].sum(0) - 1e-9 <= pending).all() and (
                pending <= last[: periods + 8 + span].sum(0)
            ).all()
            assert (history.steady(recent, 0.1) <= last[: periods + 1].min(0) - 0.1).all()
