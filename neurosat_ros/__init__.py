"""Turn a satellite at commanded rates with a neural network driving its reaction wheels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from neurosat_ros.errors import UserError

if TYPE_CHECKING:
    from neurosat_ros.api import monte_carlo, simulate
    from neurosat_ros.learning.library import load_attitude_controller, load_controller
    from neurosat_ros.spec.satellite import load_satellite
    from neurosat_ros.spec.scenario import load_scenario

__all__ = [
    "UserError",
    "load_attitude_controller",
    "load_controller",
    "load_satellite",
    "load_scenario",
    "monte_carlo",
    "simulate",
]
_HOMES = {
    "load_attitude_controller": "learning.library",
    "load_controller": "learning.library",
    "load_satellite": "spec.satellite",
    "load_scenario": "spec.scenario",
    "monte_carlo": "api",
    "simulate": "api",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that a driver which wants only `neurosat_ros.msg` needs none of our libraries."""
    if name not in _HOMES:
        raise AttributeError(f"module 'neurosat_ros' has no attribute '{name}'")
    return getattr(import_module(f"neurosat_ros.{_HOMES[name]}"), name)
