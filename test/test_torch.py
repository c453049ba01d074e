import numpy as np
import pytest

from helpers import craft, scenario, step_to
from neurosat_ros import UserError

torch = pytest.importorskip("torch")
gymnasium = pytest.importorskip("gymnasium")
RateControl = pytest.importorskip("neurosat_ros.torch").RateControl

DROPOUT = scenario(
    craft(), 2, setpoints=step_to([0.01, 0, -0.02]), faults=[{"time": 0.2, "kind": "gyro_dropout", "duration": 0.2}]
)


def flown(world, actions):
    world.reset(seed=3)
    observations, rewards = zip(*map(world.step, actions), strict=True)
    return torch.stack(observations), torch.stack(rewards)


def random_actions(steps, world):
    shape = steps, world.num_envs, world.action_size
    return torch.tensor(np.random.default_rng(0).uniform(-0.9, 0.9, shape), requires_grad=True)


@pytest.mark.parametrize("options", [{}, {"scenario": DROPOUT}])
def test_the_gradient_is_that_of_finite_differences(options):
    world = RateControl(2, **options)
    assert torch.autograd.gradcheck(lambda actions: flown(world, actions), random_actions(5, world))


@pytest.mark.parametrize("options", [{}, {"scenario": DROPOUT}])
def test_a_closed_loop_gives_the_numbers_of_the_gymnasium_environment(options):
    world, environment = RateControl(8, **options), gymnasium.make_vec("neurosat_ros.gym:RateControl-v0", 8, **options)
    ours, (theirs, _) = world.reset(seed=0), environment.reset(seed=0)
    np.testing.assert_array_equal(ours, theirs)
    gain = -0.1 * world.satellite.axes.astype(np.float32)
    while world.steps_left:
        ours, reward = world.step(ours[:, :3] @ torch.tensor(gain))
        theirs, their_reward, _, ended, _ = environment.step(theirs[:, :3] @ gain)
        np.testing.assert_allclose(ours, theirs, atol=5e-3)  # reaches; the gyro's noise is 0.01
        np.testing.assert_allclose(reward, their_reward, atol=0.02)
    assert ended.all() and ours.dtype == reward.dtype == torch.float32


def test_a_graph_outlives_later_episodes_and_detach_cuts_it():
    world = RateControl(2)
    actions = random_actions(6, world)
    total = flown(world, actions)[1].sum()
    (before,) = torch.autograd.grad(total, actions, retain_graph=True)
    flown(world, -actions[:3])
    world.detach()
    (cut,) = torch.autograd.grad(sum(world.step(action)[1].sum() for action in actions[3:]), actions)
    assert not cut[:3].any() and cut[3].all()
    assert torch.equal(torch.autograd.grad(total, actions)[0], before)


def test_misuse_is_refused_by_its_cause_and_costs_no_step():
    world, idle = RateControl(2, max_episode_steps=1), torch.zeros(2, 4)
    with pytest.raises(UserError, match="call reset"):
        world.step(idle)
    world.reset()
    for action, cause in [(idle[:, :3], r"shape \(2, 4\)"), (idle / 0, "finite"), (idle.numpy(), "tensor")]:
        with pytest.raises(UserError, match=cause):
            world.step(action)
    world.step(idle)
    with pytest.raises(UserError, match="has ended"):
        world.step(idle)
