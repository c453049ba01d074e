"""From a controller's name or path to its model, and to a controller for one satellite."""

import hashlib
import math
import shlex
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from neurosat_ros.arrays import Floats
from neurosat_ros.control.contract import Law
from neurosat_ros.control.model import require_three_axes
from neurosat_ros.control.models.c_library import CController, FlightCode, flight_code
from neurosat_ros.control.models.model_file import ANY_SATELLITE, FORMAT_VERSION, ModelFile, read_model
from neurosat_ros.control.models.own_law import OwnLaw, own_law
from neurosat_ros.control.models.policy_file import PolicyFile, policy_file
from neurosat_ros.control.models.registry import BUILT_IN, LAWS, law_for
from neurosat_ros.control.runtime.controller import Controller
from neurosat_ros.control.runtime.policy_controller import PolicyController
from neurosat_ros.control.system import ControlSystem
from neurosat_ros.errors import UserError, suggest
from neurosat_ros.spec.options import Mode
from neurosat_ros.spec.satellite import Satellite


def shipped(name: str) -> Path:
    return Path(__file__).with_name("shipped") / f"{name}.safetensors"


def _check(satellite: Satellite, period: float) -> None:
    if not (math.isfinite(period) and period > 0):
        raise UserError(f"the period must be a positive number of seconds, not {period}")
    require_three_axes(satellite)


def cache_path(source: str | Path, satellite: Satellite, period: float) -> Path | None:
    """Where the model for this satellite is kept, if `source` names a method that ships none."""
    if not isinstance(source, str) or source not in BUILT_IN or shipped(source).exists():
        return None
    _check(satellite, period)
    key = hashlib.sha256(
        f"{FORMAT_VERSION} {LAWS[source].version} {float(period)} {satellite.identity()}".encode()
    ).hexdigest()[:16]
    return user_cache_path("neurosat_ros") / f"{source}-{key}.safetensors"


def _flying(model: ModelFile, source: object = "the model") -> tuple[type[Law], dict[str, Floats]]:
    """The law and the weights that fly a model. The model itself stays as it was stored, and so does its digest."""
    if isinstance(model, OwnLaw):
        return model.law, model.weights
    law = law_for(model.method, model.law_version)
    if model.law_version == law.version:
        return law, model.weights
    if not 0 < model.law_version < law.version or (weights := law.migrate(model.weights, model.law_version)) is None:
        versions = f"version {model.law_version} of {model.method}, and this release has version {law.version}"
        raise UserError(f"{source}: was trained for {versions}; train it again")
    return law, weights


def current_weights(model: ModelFile) -> dict[str, Floats] | None:
    """Its weights as today's law of that name takes them; None if an earlier law flies it."""
    law, weights = _flying(model)
    return weights if law is LAWS.get(model.method) else None


def load_model(source: str | Path) -> ModelFile:
    """The shipped model of that name, or the one at that path, checked against its method."""
    if own := own_law(source) or policy_file(source) or flight_code(source):
        return own
    if isinstance(source, str) and source not in BUILT_IN and source in LAWS:
        weights = LAWS[source].new_weights(np.random.default_rng(0))
        return ModelFile(source, weights, ANY_SATELLITE, "its package", 0, law_version=LAWS[source].version)
    path = shipped(source) if isinstance(source, str) and source in LAWS else Path(source).expanduser()
    if not path.is_file() and source in LAWS:
        raise UserError(f"{source} ships no model; make one with: neurosat train {source} --satellite FILE --out MODEL")
    if not path.is_file():
        hint = "" if path.suffix else f" or name; {suggest(str(source), LAWS)}"
        raise UserError(f"controller '{source}': no such file{hint}")
    model = read_model(path)
    if model.method not in LAWS:
        raise UserError(f"{path}: unknown method '{model.method}'; {suggest(model.method, LAWS)}")
    law, weights = _flying(model, path)
    expected, found = law.shapes(weights, model.coverage.wheels[0]), {key: x.shape for key, x in weights.items()}
    for key in sorted(expected.keys() | found.keys()):
        if expected.get(key) != found.get(key):
            raise UserError(f"{path}: '{key}' has shape {found.get(key)}, and {model.method} needs {expected.get(key)}")
    return model


def load_fallback(source: str | Path, satellite: Satellite, period: float) -> Controller:
    """The PID to fly beside the controller `source`: that one itself if it is a PID, and otherwise the shipped one."""
    own = source not in LAWS and load_model(source).method == "pid"
    return load_controller(source if own else "pid", satellite, period)


def model_for(source: str | Path, satellite: Satellite, period: float) -> ModelFile:
    """The model of that name or path, if it was trained for this satellite and period."""
    _check(satellite, period)
    cached = cache_path(source, satellite, period)
    model = load_model(cached if cached and cached.exists() else source)
    if gap := model.coverage.gap(satellite, period):
        if isinstance(model, PolicyFile):
            raise UserError(f"controller '{source}' is a policy for {gap} as this satellite has")
        command = f"neurosat train {shlex.quote(model.method)} --satellite FILE --period {period:g} --out MODEL"
        raise UserError(f"controller '{source}' was trained for {gap}. Train one for this satellite: {command}")
    return model


def require_adaptable(model: ModelFile) -> None:
    if model.method not in LAWS:
        raise UserError(f"controller '{model.command}' cannot be adapted, as it is of no method that `train` knows")


def make_controller(model: ModelFile, satellite: Satellite, period: float) -> Controller:
    if isinstance(model, FlightCode):
        return CController(model, satellite, period)
    if isinstance(model, PolicyFile):
        return PolicyController(model.method, model.network, model.weights, satellite, period)
    # A fitted satellite knows the physics better. The limits are always the present file's, and so is the gyro's bias,
    # which the fallback and the attitude filter must agree on.
    if fitted := model.satellite:
        wheels = tuple(
            identified.model_copy(
                update=stated.model_dump(include={"max_torque", "max_speed", "enabled", "idle_speed"})
            )
            for identified, stated in zip(fitted.wheels, satellite.wheels, strict=True)
        )
        gyro = fitted.gyro.model_copy(update={"range": satellite.gyro.range, "bias": satellite.gyro.bias})
        satellite = satellite.model_copy(update={"inertia": fitted.inertia, "wheels": wheels, "gyro": gyro})
    return Controller(*_flying(model), satellite, period)


def load_controller(source: str | Path, satellite: Satellite, period: float = 0.1) -> Controller:
    """A controller from its name or a model's path, for this satellite and period (s)."""
    return make_controller(model_for(source, satellite, period), satellite, period)


def load_supervised(source: str | Path, satellite: Satellite, period: float, mode: Mode) -> ControlSystem:
    """The whole cycle that users fly: that controller, with its fallback, the limits and the states."""
    pid = load_fallback(source, satellite, period)
    # In the mode `pid` a model need not even suit the satellite. Flight code has a mode of its own.
    network = load_controller(source, satellite, period) if mode != "pid" or flight_code(source) else pid
    return network.system.supervised(pid.system, satellite, mode)
