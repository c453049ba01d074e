"""Train a recurrent network through the simulator, export it, and fly it over ROS under the PID fallback.

python examples/train_recurrent.py policy.onnx [ROUNDS [options of `neurosat run`]]   # five minutes on one core
"""

import subprocess
import sys

import torch
from torch import nn

from neurosat_ros.torch import RateControl

SATELLITE, BATCH, HIDDEN = "6u", 96, 64
ROUNDS = 1000  # batches of episodes
WINDOW = 30  # periods that a gradient reaches back


class Policy(nn.Module):
    def __init__(self, axes: torch.Tensor) -> None:
        super().__init__()
        self.register_buffer("axes", axes)  # (3, wheels)
        self.wheels = axes.shape[1]
        features = 15 + 3 * self.wheels
        self.cell = nn.GRUCell(features, HIDDEN)
        self.head = nn.Linear(HIDDEN + features, self.wheels)
        nn.init.zeros_(self.head.weight)

    def forward(self, observation: torch.Tensor, hidden: torch.Tensor, last: torch.Tensor) -> tuple[torch.Tensor, ...]:
        error, rate, speeds, action = observation.split([3, 3, self.wheels, self.wheels], dim=1)
        now = torch.cat([error + rate, rate], dim=1)  # the setpoint and the rate, whose changes matter
        gyroscopic = torch.linalg.cross(rate, speeds @ self.axes.T) / 4
        signals = torch.cat([error / 4, 4 * error, 2 * (now - last), 40 * speeds], dim=1).tanh()
        features = torch.cat([signals, gyroscopic, speeds, action], dim=1)
        hidden = self.cell(features, hidden)
        return self.head(torch.cat([hidden, features], dim=1)).tanh(), hidden, now


def train(path: str, rounds: int = ROUNDS) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    world = RateControl(BATCH, satellite=SATELLITE, suite="dispersed")
    policy = Policy(torch.tensor(world.satellite.axes, dtype=torch.float32))
    optimiser = torch.optim.Adam(policy.parameters(), betas=(0.9, 0.99))
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, rounds, pct_start=0.05, cycle_momentum=False)
    for number in range(rounds):
        observation = world.reset(seed=None if number else 1)
        memory, total = (torch.zeros(BATCH, HIDDEN), torch.zeros(BATCH, 6)), 0.0
        while world.steps_left:
            rewards = []
            for _ in range(min(WINDOW, world.steps_left)):
                action, *memory = policy(observation, *memory)
                observation, reward = world.step(action)
                rewards.append(reward)
            loss = -torch.stack(rewards).mean()
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
            optimiser.step()
            world.detach()
            observation, *memory = (each.detach() for each in (observation, *memory))
            total -= loss.item() * len(rewards)
        schedule.step()
        if number % 20 == 0:
            print(f"round {number}: mean return {total:.1f}", flush=True)
    one_satellite = tuple(each[:1].clone() for each in (observation, *memory))
    torch.onnx.export(policy.eval(), one_satellite, path, external_data=False, verbose=False)


if __name__ == "__main__":
    file = sys.argv[1] if sys.argv[1:] else "policy.onnx"
    train(file, *map(int, sys.argv[2:3]))
    run = ["run", "--scenario", "steps", "--speed", "max", "--controller", file, *sys.argv[3:]]
    sys.exit(subprocess.call([sys.executable, "-m", "neurosat_ros", *run]))
