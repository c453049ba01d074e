"""The control laws by name: this package's, and those that other packages announce by an entry point."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from typing import NamedTuple

from neurosat_ros.control.contract import Law
from neurosat_ros.control.models.users.code import import_failure
from neurosat_ros.control.models.users.law import guarded
from neurosat_ros.errors import UserError

GROUP = "neurosat_ros.controllers"


class Method(NamedTuple):
    """A controller, and how it is trained."""

    law: str  # within `neurosat_ros.control`
    trainer: str = "search:Search"  # within `neurosat_ros.learning`; it is called with the `Job`
    rounds: int = 25  # for one satellite
    family_rounds: int | None = None  # for all satellites, if the method can
    campaign: str = "lessons"
    limited: bool = True  # whether a model trained on the families is refused outside them; a few gains are not
    of_paper: bool = False
    seed: int = 0
    cost: str = "cost"  # what the learning curve shows
    retired: tuple[str, ...] = ()  # the laws of its first versions, whose models cannot be migrated


_TUNED = partial(Method, rounds=50, family_rounds=100, campaign="standard", limited=False)
_FITTED = partial(Method, cost="rms error")
BUILT_IN = {
    "neural": Method(
        "laws.neural:Neural", "backprop:Backprop", 60, 800, "training", retired=("laws.version1.neural:Neural",)
    ),
    "pid": _TUNED("laws.pid:Pid"),
    "feedback-linearization": _TUNED("laws.feedback_linearization:FeedbackLinearization"),
    "self-tuning": _TUNED(
        "laws.self_tuning:SelfTuning",
        family_rounds=120,
        campaign="training",
        retired=("laws.version1.self_tuning:SelfTuning",),
    ),
    "elman": _FITTED("methods.elman:Elman", "elman:ElmanTrainer", 1000, of_paper=True),
    "inverse": _FITTED("methods.inverse:Inverse", "inverse:InverseTrainer", 40_000, of_paper=True, seed=40),
    "adaptive": Method("methods.adaptive:Adaptive", rounds=30, of_paper=True),
    "specialized-inverse": Method("methods.specialized_inverse:SpecializedInverse"),
    "model-reference": Method("methods.model_reference:ModelReference", "through_model:ThroughModel", 200),
    "predictive": _FITTED("methods.predictive:Predictive", "regression:fit_plant", 10),
    "critic": Method("methods.critic:Critic", "through_model:ThroughModel", 200),
    "local-models": _FITTED("methods.local_models:LocalModels", "regression:LinearModels", 8),
    "paired-models": _FITTED("methods.paired_models:PairedModels", "regression:LinearModels", 8),
    "disturbance-filter": _FITTED("methods.disturbance_filter:DisturbanceFilter", "regression:LinearModels", 8),
    "piecewise-linear": _FITTED("methods.piecewise_linear:PiecewiseLinear", "regression:fit_piecewise", 10),
    "self-tuning-pid": Method("methods.self_tuning_pid:SelfTuningPid", "swarms:in_closed_loop", 50),
    "neural-pid": Method("methods.neural_pid:NeuralPid", "swarms:in_closed_loop", 50),
    "fuzzy": Method("methods.fuzzy:Fuzzy"),
    "rbf": _FITTED("methods.rbf:Rbf", "swarms:by_imitation", 200),
}


class _Laws(Mapping[str, type[Law]]):
    """A law is imported when it is asked for, so a broken package of someone else's harms only its own."""

    @cached_property
    def _plugins(self) -> dict[str, EntryPoint]:
        return {point.name: point for point in entry_points(group=GROUP) if point.name not in BUILT_IN}

    def __contains__(self, name: object) -> bool:
        return name in BUILT_IN or name in self._plugins

    def __iter__(self) -> Iterator[str]:
        return iter([*BUILT_IN, *self._plugins])

    def __len__(self) -> int:
        return len(BUILT_IN) + len(self._plugins)

    def __getitem__(self, name: str) -> type[Law]:
        point = (
            EntryPoint(name, f"neurosat_ros.control.{BUILT_IN[name].law}", GROUP)
            if name in BUILT_IN
            else self._plugins[name]
        )
        try:
            law = point.load()
        except Exception as error:
            if name in BUILT_IN:
                raise
            raise UserError(f"controller '{name}': cannot load {import_failure(error, point.value)}") from None
        if not (isinstance(law, type) and issubclass(law, Law) and getattr(law, "name", None) == name):
            raise UserError(f"controller '{name}': {point.value} must be a subclass of Law whose name is '{name}'")
        return law if name in BUILT_IN else guarded(law)


LAWS = _Laws()


def law_for(method: str, version: int) -> type[Law]:
    """The law that flies a model of this version."""
    retired = BUILT_IN[method].retired if method in BUILT_IN else ()
    return resolve_name(f"neurosat_ros.control.{retired[version - 1]}") if 0 < version <= len(retired) else LAWS[method]
