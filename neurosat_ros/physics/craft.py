"""All that the integrator needs: a satellite's constants, what it carries from step to step, and what acts on it.

An effect that no member of a batch has is None in each of these, and so is not compiled.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, stack_trees
from neurosat_ros.physics.complex_numbers import Complex
from neurosat_ros.physics.effects.disturbance import Sines
from neurosat_ros.physics.effects.imbalance import Imbalance
from neurosat_ros.physics.effects.modes import Modes
from neurosat_ros.physics.sensors.gyro_response import GyroResponse
from neurosat_ros.physics.state import State
from neurosat_ros.physics.vehicle import Vehicle
from neurosat_ros.spec.scenario import Scenario


class EffectStates(NamedTuple):
    motors: Array  # (wheels,) N m, as far as their lag has let them follow
    modes: Complex | None  # (amplitudes,)
    imbalance: Complex | None  # (wheels,) exp(i angle)
    gyro_lag: Array | None  # (3,) rad/s


class Craft(NamedTuple):
    vehicle: Vehicle
    modes: Modes | None
    imbalance: Imbalance | None
    gyro: GyroResponse | None

    @classmethod
    def of(cls, scenarios: Sequence[Scenario], rough: bool) -> "Craft":
        """Of a batch."""
        satellites = [scenario.truth for scenario in scenarios]
        vehicle = stack_trees([Vehicle.of(satellite) for satellite in satellites])
        modes, imbalance = Modes.of(satellites), Imbalance.of(scenarios)
        if scenarios[0].commands is not None:  # they are the motors' torques, whatever the driver takes
            return cls(vehicle._replace(servo=None, motors=None), modes, imbalance, gyro=None)
        return cls(vehicle, modes, imbalance, GyroResponse.of(scenarios, vehicle, modes, rough))

    def at_rest(self, state: State) -> EffectStates:
        return EffectStates(
            motors=np.zeros_like(state.wheel_speeds),
            modes=self.modes.at_rest() if self.modes else None,
            imbalance=self.imbalance.unturned() if self.imbalance else None,
            gyro_lag=np.zeros_like(state.rate) if self.gyro else None,
        )


class Interval(NamedTuple):
    """A time over which the commands, the faults and the thrust are constant."""

    span: Array  # (1,) s
    command: Array  # (wheels,) N m; rad/s for a servo, and a duty for a PWM motor
    strength: Array  # (wheels,) the share of the motor's torque that is delivered
    brake: Array  # (wheels,) N m, of a seized bearing
    external: Array  # (3,) N m, at its start
    ramp: Array  # (3,) N m/s, of that
    sines: Sines | None  # from its start
    push: Array  # (3,) force over mass
