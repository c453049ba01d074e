"""A policy as a `Network` of the control cycle. It sees what the environment would show it, with nothing added."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, choose, clip, times, tree_map
from neurosat_ros.control.contract import Estimate, Measurement, Proposal, Reference, readable
from neurosat_ros.control.policies.network import Network
from neurosat_ros.control.policies.observation import Units, observe
from neurosat_ros.spec.satellite import Satellite


class PolicyParameters(NamedTuple):
    weights: Mapping[str, Array]
    units: Units
    stated_bias: Array  # (3,) rad/s, of the gyro
    free: Array  # (3, 3) projects on the axes about which the body can turn

    @classmethod
    def of(cls, weights: Mapping[str, Array], satellite: Satellite, period: float) -> "PolicyParameters":
        free = satellite.free_axes @ satellite.free_axes.T
        return cls(dict(weights), Units.of(satellite, period), np.array(satellite.gyro.bias, float), free)


class PolicyState(NamedTuple):
    memory: tuple[Array, ...]  # the network's further inputs
    goal: Array  # (3,) rad/s; the setpoint, as it has no governor


def _finite(values: Array) -> Array:
    return np.isfinite(values).all(axis=-1, keepdims=True)


def _without_learnt_bias(parameters: PolicyParameters, estimate: Estimate) -> Measurement:
    """The raw readings, less any bias that the attitude filter has learnt, which would become a pointing error."""
    raw = estimate.measurement
    learnt = times(parameters.free, raw.rate - parameters.stated_bias) - estimate.rate
    return raw._replace(rate=raw.rate - np.where(estimate.sufficient, learnt, 0))


@dataclass(frozen=True)
class PolicyLoop:
    """While nothing is asked it gives no torque. Its memory starts afresh then, and after a NaN."""

    network: Network

    def start(self, parameters: PolicyParameters, batch: int) -> PolicyState:
        return PolicyState(self.network.first_memory(batch), np.zeros((batch, 3)))

    def __call__(
        self, parameters: PolicyParameters, state: PolicyState, estimate: Estimate, reference: Reference
    ) -> tuple[PolicyState, Proposal]:
        units = parameters.units
        measurement = _without_learnt_bias(parameters, estimate)
        asked = readable(reference.rate)
        setpoint = np.where(asked, reference.rate, 0)
        last_action = np.where(readable(estimate.applied), clip(estimate.applied / units.max_torque, -1.0, 1.0), 0)
        observation = observe(units, setpoint, measurement, last_action)

        action, *memory = self.network(parameters.weights, [observation, *state.memory])

        torque = np.where(np.isfinite(action), clip(action, -1.0, 1.0), np.nan) * units.max_torque
        sound = asked & _finite(np.concatenate([action, *memory], axis=-1))
        kept = choose(sound, tuple(memory), tree_map(np.zeros_like, state.memory))
        torque = np.where(asked & estimate.wheels_usable, torque, 0)
        unset = asked & False
        proposal = Proposal(torque, late=unset, limited=unset, ringing=unset)
        return PolicyState(kept, setpoint), proposal
