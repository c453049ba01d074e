"""Train a policy by Stable-Baselines3's PPO in the Gymnasium environment, export it, and fly it.

pip install '.[gym,train]' stable-baselines3
python examples/train_stable_baselines.py ppo.onnx       # about three minutes on one core
neurosat bench --controller pid,ppo.onnx --suite dispersed
"""

import sys

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from neurosat_ros.gym import RateControl

SATELLITE, ENVIRONMENTS = "6u", 32
STEPS = 2_000_000


class Features(torch.nn.Flatten):
    """A settled error is a hundredth of a slew's, so each input is also given magnified, as far as it is small."""

    def __init__(self, space: object) -> None:
        super().__init__()
        self.features_dim = 2 * space.shape[0]

    def forward(self, observation: torch.Tensor) -> torch.Tensor:
        return torch.cat([observation / 3, torch.tanh(3 * observation)], dim=1)


class Actor(torch.nn.Module):
    """The action without its exploration noise."""

    def __init__(self, policy: torch.nn.Module) -> None:
        super().__init__()
        self.policy = policy

    def forward(self, observation: torch.Tensor) -> torch.Tensor:
        return self.policy(observation, deterministic=True)[0]


def train(path: str, steps: int = STEPS) -> None:
    torch.set_num_threads(1)
    torch.distributions.Distribution.set_default_validate_args(False)  # torch cannot export those checks
    environments = make_vec_env(RateControl, ENVIRONMENTS, seed=1, env_kwargs={"satellite": SATELLITE})
    learner = PPO(
        "MlpPolicy",
        VecNormalize(environments, norm_obs=False, gamma=0.9),  # a scaling of observations would not be exported
        n_steps=150,
        batch_size=600,
        n_epochs=5,
        gamma=0.9,
        gae_lambda=0.8,
        learning_rate=lambda remaining: 1e-3 * remaining,
        policy_kwargs={"features_extractor_class": Features, "log_std_init": -1.5},
        seed=1,
    )
    learner.learn(steps)
    observation = torch.zeros(1, *environments.observation_space.shape)
    torch.onnx.export(Actor(learner.policy).eval(), (observation,), path, external_data=False, verbose=False)


if __name__ == "__main__":
    train(sys.argv[1] if sys.argv[1:] else "ppo.onnx", *map(int, sys.argv[2:]))
