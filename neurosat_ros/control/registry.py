"""The control laws by name: this package's, and those that other packages announce by an entry point."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points

from neurosat_ros.control.contract import Law
from neurosat_ros.errors import UserError

GROUP = "neurosat_ros.controllers"
OURS = {
    "neural": "laws.neural:Neural",
    "pid": "laws.pid:Pid",
    "feedback-linearization": "laws.feedback_linearization:FeedbackLinearization",
    "self-tuning": "laws.self_tuning:SelfTuning",
    "elman": "methods.elman:Elman",
    "inverse": "methods.inverse:Inverse",
    "adaptive": "methods.adaptive:Adaptive",
    "specialized-inverse": "methods.specialized_inverse:SpecializedInverse",
    "model-reference": "methods.model_reference:ModelReference",
    "predictive": "methods.predictive:Predictive",
    "critic": "methods.critic:Critic",
    "local-models": "methods.local_models:LocalModels",
    "paired-models": "methods.paired_models:PairedModels",
    "disturbance-filter": "methods.disturbance_filter:DisturbanceFilter",
    "piecewise-linear": "methods.piecewise_linear:PiecewiseLinear",
    "self-tuning-pid": "methods.self_tuning_pid:SelfTuningPid",
    "neural-pid": "methods.neural_pid:NeuralPid",
    "fuzzy": "methods.fuzzy:Fuzzy",
    "rbf": "methods.rbf:Rbf",
}


class _Laws(Mapping[str, type[Law]]):
    """A law is imported when it is asked for, so a broken package of someone else's harms only its own."""

    @cached_property
    def _theirs(self) -> dict[str, EntryPoint]:
        return {point.name: point for point in entry_points(group=GROUP) if point.name not in OURS}

    def __contains__(self, name: object) -> bool:
        return name in OURS or name in self._theirs

    def __iter__(self) -> Iterator[str]:
        return iter([*OURS, *self._theirs])

    def __len__(self) -> int:
        return len(OURS) + len(self._theirs)

    def __getitem__(self, name: str) -> type[Law]:
        point = EntryPoint(name, f"neurosat_ros.control.{OURS[name]}", GROUP) if name in OURS else self._theirs[name]
        try:
            law = point.load()
        except (ImportError, AttributeError) as error:
            raise UserError(f"controller '{name}': cannot load {point.value}: {error}") from None
        if not (isinstance(law, type) and issubclass(law, Law) and getattr(law, "name", None) == name):
            raise UserError(f"controller '{name}': {point.value} must be a subclass of Law whose name is '{name}'")
        return law


LAWS = _Laws()
