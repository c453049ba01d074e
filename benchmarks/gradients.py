"""Steps of one satellite a second through `neurosat_ros.torch.RateControl`, forward and backward, in CPU time.

python benchmarks/gradients.py

The actions are leaves of the graph, so that no network's time is counted.
"""

import time
from statistics import median

import torch

from neurosat_ros.torch import RateControl

ROUNDS = 9


def one_round(world: RateControl) -> tuple[float, float, float]:
    """Seconds for a step of one satellite: its share of the reset, forward, and backward."""
    began = time.process_time()
    world.reset()
    drawn = time.process_time()
    actions = (torch.rand(world.steps_left, world.num_envs, world.action_size) - 0.5).requires_grad_()
    ready = time.process_time()
    total = torch.stack([world.step(action)[1] for action in actions.unbind()]).sum()
    flown = time.process_time()
    total.backward()
    steps = len(actions) * world.num_envs
    return (drawn - began) / steps, (flown - ready) / steps, (time.process_time() - flown) / steps


def main() -> None:
    torch.set_num_threads(1)
    for batch in (16, 256, 1024):
        world = RateControl(batch, satellite="6u")
        reset, forward, backward = map(median, zip(*(one_round(world) for _ in range(ROUNDS)), strict=True))
        print(
            f"batch {batch}: {1 / (forward + backward):,.0f} steps a second forward and backward; "
            f"{1 / (reset + forward + backward):,.0f} with drawing the episodes; {1 / forward:,.0f} forward alone"
        )


if __name__ == "__main__":
    main()
