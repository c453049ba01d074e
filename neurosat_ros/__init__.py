"""Turn a satellite at commanded rates with a neural network driving its reaction wheels."""

from neurosat_ros.control.registry import load_controller
from neurosat_ros.errors import UserError
from neurosat_ros.spec.satellite import load_satellite
from neurosat_ros.spec.scenario import load_scenario

__all__ = ["UserError", "load_controller", "load_satellite", "load_scenario"]
