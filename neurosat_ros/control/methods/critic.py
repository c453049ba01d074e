"""An adaptive critic: a controller, and a value network that tells it what its actions will cost.

    value(now) = cost(now) + DISCOUNT value(next)

The critic learns that equation of Bellman's. The controller learns to lower the critic's estimate, a few periods
ahead through the neural plant model, so it is never shown more of the future than that. Only the controller flies.
"""

import numpy as np

from neurosat_ros.arrays import Array, Floats, namespace
from neurosat_ros.control.laws.layers import Weights
from neurosat_ros.control.methods.axis_law import AxisLaw, Signals
from neurosat_ros.control.methods.model_reference import FEATURES, actor, features, new_actor
from neurosat_ros.control.methods.plant_model import new_plant

DISCOUNT = 0.92
CRITIC_UNITS = 32
SMALL, ROUNDING = 0.05, 0.1  # reaches below which the cost, and a unit of the critic, is a square and not a size
ROUGHNESS = 0.5  # the weight on a change of command


def cost(signals: Signals) -> Array:
    """Nearly the error's size, so that a small error is not forgotten beside a large one."""
    roughness = signals.commands[..., 0] - signals.commands[..., 1]
    return namespace(roughness).sqrt(signals.error**2 + ROUGHNESS * roughness**2 + SMALL**2) - SMALL


def value(weights: Weights, signals: Signals) -> Array:
    """The discounted cost to come. Its units are even, as the cost is, and it is zero at rest."""
    xp = namespace(signals.error)
    hidden = xp.sqrt((features(signals) @ weights["critic.hidden"]) ** 2 + ROUNDING**2) - ROUNDING
    return hidden @ weights["critic.output"] + hidden**2 @ weights["critic.squares"]


class Critic(AxisLaw):
    name = "critic"

    @classmethod
    def new_weights(cls, rng: np.random.Generator, wheels: int = 3) -> dict[str, Floats]:
        critic = {"critic.hidden": rng.normal(0, 0.5, (FEATURES, CRITIC_UNITS))}
        critic |= {"critic.output": np.zeros(CRITIC_UNITS), "critic.squares": np.zeros(CRITIC_UNITS)}
        return new_plant(rng) | new_actor(rng) | critic

    def act(self, signals: Signals, memory: Array) -> tuple[Array, Array]:
        return actor(self.weights, signals), memory
