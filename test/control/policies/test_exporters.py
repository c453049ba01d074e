"""What torch's two exporters write flies as ONNX's own evaluator runs it, on the environment's observations."""

import numpy as np
import pytest

from helpers import craft, scenario
from neurosat_ros import load_controller

torch = pytest.importorskip("torch")
onnx = pytest.importorskip("onnx")
gymnasium = pytest.importorskip("gymnasium")
nn = torch.nn

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.xdist_group("torch")]
SATELLITE = craft(gyro={"noise": 1e-4, "bias": [1e-3, 0, 0]})  # a policy is shown the bias, even a stated one
PLAN = scenario(
    SATELLITE,
    2,
    setpoints=[{"time": 0, "rate": [0.01, 0, -0.02]}],
    faults=[{"time": 0.5, "kind": "gyro_dropout", "duration": 0.2}],
)


class Activations(nn.Module):
    def __init__(self):
        super().__init__()
        kinds = "ReLU ReLU6 LeakyReLU PReLU ELU SELU CELU GELU SiLU Mish Softplus Softsign Sigmoid Tanh Hardtanh"
        kinds += " Hardsigmoid Hardswish LogSigmoid Dropout"
        more = [nn.GELU("tanh"), nn.Softmax(-1), nn.LayerNorm(8), nn.BatchNorm1d(8)]
        self.layers = nn.ModuleList([*(getattr(nn, kind)() for kind in kinds.split()), *more])
        self.first, self.last = nn.Linear(14, 8), nn.Linear(8 * len(self.layers), 4)

    def forward(self, observation):
        hidden = 3 * self.first(observation)
        return self.last(torch.cat([layer(hidden) for layer in self.layers], -1))


class Rearranging(nn.Module):
    def __init__(self):
        super().__init__()
        self.last = nn.LazyLinear(4)

    def forward(self, x):
        error, rate, speeds, _ = x.split([3, 3, 4, 4], -1)
        assigned = speeds.clone()
        assigned[:, 1:3] = rate[:, :2]
        parts = [error.clamp(min=-0.3), rate.clamp(max=0.01), torch.clamp(error, -rate.abs(), rate.abs()), assigned]
        parts += [x[:, ::5], x[..., -3:], x[:, [0, 5, 2]], x[:, 3].unsqueeze(1), torch.mul(*x.chunk(2, 1))]
        parts += [x.view(x.size(0), 2, 7).transpose(1, 2).flatten(1), x.reshape(-1, 7, 2).mean(-1), error.flip(1)]
        parts += [torch.where(error > 0, error, rate), (rate == 0).float(), error**2, error.norm(dim=1, keepdim=True)]
        return self.last(torch.cat(parts, 1))


class Recurrent(nn.Module):
    """A cell, a layer of the same kind, and each one's memory."""

    def __init__(self, kind):
        super().__init__()
        self.cell, self.layer = getattr(nn, f"{kind}Cell")(14, 8), getattr(nn, kind)(8, 8, 2, batch_first=True)
        self.last, self.paired = nn.Linear(8, 4), kind == "LSTM"
        self.memory = [torch.zeros(shape) for shape in [(1, 8), (2, 1, 8)] for _ in range(1 + self.paired)]

    def forward(self, observation, *memory):
        if self.paired:
            first = self.cell(observation, memory[:2])
            output, second = self.layer(first[0][:, None], memory[2:])
            return self.last(output[:, -1]), *first, *second
        first = self.cell(observation, memory[0])
        output, second = self.layer(first[:, None], memory[1])
        return self.last(output[:, -1]), first, second


class StableBaselines(nn.Module):
    """PPO's also gives a value and a log-probability, which are no memory."""

    def __init__(self, algorithm):
        super().__init__()
        environment = gymnasium.make("neurosat_ros.gym:RateControl-v0")
        options = {"buffer_size": 1} if algorithm == "SAC" else {}
        policy = getattr(pytest.importorskip("stable_baselines3"), algorithm)(
            "MlpPolicy", environment, **options
        ).policy
        self.actor = getattr(policy, "actor", policy)

    def forward(self, observation):
        return self.actor(observation, deterministic=True)


MODULES = {
    "activations": Activations,
    "rearranging": Rearranging,
    "GRU": lambda: Recurrent("GRU"),
    "LSTM": lambda: Recurrent("LSTM"),
    "PPO": lambda: StableBaselines("PPO"),
    "SAC": lambda: StableBaselines("SAC"),
}
EXPORTERS = {
    "dynamo": {"dynamo": True, "verbose": False},  # which puts the weights in a second file
    "script": {"dynamo": False, "input_names": ["x"], "dynamic_axes": {"x": {0: "batch"}}, "opset_version": 14},
}


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("name", MODULES)
def test_a_step_gives_the_evaluators_action_as_torque(name, exporter, tmp_path, monkeypatch):
    from onnx.reference import ReferenceEvaluator

    monkeypatch.setattr(torch.distributions.Distribution, "_validate_args", False)
    torch.manual_seed(0)
    module, path = MODULES[name]().eval(), tmp_path / "policy.onnx"
    example = torch.zeros(1, 14), *getattr(module, "memory", ())
    module(*example)
    torch.onnx.export(module, example, path, **EXPORTERS[exporter])

    evaluator, controller = ReferenceEvaluator(onnx.load(path)), load_controller(path, SATELLITE)
    environment, memory = gymnasium.make("neurosat_ros.gym:RateControl-v0", scenario=PLAN), example[1:]
    observation, info = environment.reset(seed=0)
    for _ in range(15):
        inputs = dict(zip(evaluator.input_names, [observation[None], *map(np.asarray, memory)], strict=True))
        action, *memory = evaluator.run(None, inputs)[: len(inputs)]
        torque = controller.step(info["setpoint"], info["rate"], info["wheel_speeds"])
        shares = torque / SATELLITE.per_wheel("max_torque")
        np.testing.assert_allclose(shares, action[0].clip(-1, 1), atol=1e-5, rtol=0)
        observation, *_, info = environment.step(shares)
