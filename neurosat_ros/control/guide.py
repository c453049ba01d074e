"""The outer loop alone, for a rate cycle whose parts run in other places, as the nodes' do."""

from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats, tree_map
from neurosat_ros.compiler.loop import Loop
from neurosat_ros.control.contract import Measurement
from neurosat_ros.control.guidance.slew import Target
from neurosat_ros.control.guidance.tuning import gains_for
from neurosat_ros.control.outer_loop import Demand, OuterParameters, OuterState, start_outer, steer
from neurosat_ros.control.pointing import no_report, situation
from neurosat_ros.control.safety.status import Report


class _Given(NamedTuple):
    rate: Array
    wheel_speeds: Array
    attitude: Array
    field: Array
    target: Target
    report: Report


def _step(shared: Any, _: None, state: OuterState, given: _Given) -> tuple[OuterState, Demand]:
    gains, working, active = situation(given.report, *shared[1:])
    return steer(shared[0], gains, state, Measurement.of(*given[:4]), given.target, working, active)


class Guide:
    """For one satellite, with no batch axis. A reading that is missing is NaN."""

    def __init__(self, parameters: OuterParameters, pid_step: float) -> None:
        """See `law_step` for a law's step."""
        self._first, gains = start_outer(parameters, 1), gains_for("pid", pid_step)
        three, four, speeds = np.zeros((1, 3)), np.zeros((1, 4)), self._first.speeds
        target = Target(four, three, three, np.zeros((1, 1), bool))
        given = _Given(three, speeds, four, three, target, no_report(*speeds.shape))
        self._loop = Loop(_step, (), (parameters, gains, gains), None, self._first, given)
        self.demand: Demand = tree_map(lambda view: view[0], self._loop.outputs)
        self.state: OuterState = tree_map(lambda view: view[0], self._loop.state)
        self.enabled: Floats = self._loop.shared[0].screen.enabled

    def expect(self, law: str, step: float) -> None:
        """Which law flies in the network's place."""
        tree_map(np.copyto, self._loop.shared[1], gains_for(law, step))

    def reset(self) -> None:
        tree_map(np.copyto, self._loop.state, self._first)

    def step(
        self, rate: Floats, speeds: Floats, attitude: Floats, field: Floats, target: Target, report: Report
    ) -> None:
        """`report` is the arbiter's last. The result is in `demand`."""
        given = self._loop.inputs
        for view, values in zip(
            (*given[:4], *given.target, *given.report), (rate, speeds, attitude, field, *target, *report), strict=True
        ):
            view[:] = values
        self._loop.advance()

    @property
    def attitude(self) -> Floats:
        """As estimated; NaN until it has been read."""
        return np.where(self.state.estimate.readings > 0, self.state.estimate.attitude, np.nan)
