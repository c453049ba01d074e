"""An adaptive critic: a controller, and a value network that tells it what its actions will cost.

    value(now) = cost(now) + DISCOUNT value(next)

The critic learns that equation of Bellman's. The controller learns to lower the critic's estimate, a few periods
ahead through the neural plant model, so it is never shown more of the future than that. Only the controller flies;
the critic is in `learning.through_model`.
"""

import numpy as np

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.control.methods.axis_law import AxisLaw, Signals
from neurosat_ros.control.methods.model_reference import FEATURES, actor, new_actor
from neurosat_ros.control.methods.plant_model import new_plant

CRITIC_UNITS = 32


class Critic(AxisLaw):
    name = "critic"

    @classmethod
    def new_weights(cls, rng: np.random.Generator, wheels: int = 3) -> dict[str, Floats]:
        critic = {"critic.hidden": rng.normal(0, 0.5, (FEATURES, CRITIC_UNITS))}
        critic |= {"critic.output": np.zeros(CRITIC_UNITS), "critic.squares": np.zeros(CRITIC_UNITS)}
        return new_plant(rng) | new_actor(rng) | critic

    def act(self, signals: Signals, memory: Array) -> tuple[Array, Array]:
        return actor(self.weights, signals), memory
