"""`guarded` derives a class from a user's law, whose methods stand between the control cycle and the user's own."""

import math
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from neurosat_ros.arrays import Array, Floats, leaves, stack_trees, tree_map
from neurosat_ros.compiler.tracer import Traced
from neurosat_ros.control.contract import Law
from neurosat_ros.control.methods.axis_law import AxisLaw, Signals
from neurosat_ros.control.model import Model, Reading
from neurosat_ros.control.models.users.code import UserCode
from neurosat_ros.control.models.users.guard import Guard


class GuardedLaw(Law):
    """Given NumPy's arrays with a batch axis, it calls the user's methods for one member after another."""

    _code: ClassVar[UserCode]
    _guards: ClassVar[dict[int, Guard]]  # by the number of wheels

    def __init__(self, *settings: Any) -> None:
        Law.__init__(self, *settings)
        self._settings = settings

    @classmethod
    def new_weights(cls, rng: np.random.Generator, *wheels: int) -> dict[str, Floats]:
        with cls._code.explaining():
            return cls._code.kind.new_weights(rng, *wheels)

    def check(self, model: Model) -> None:
        with self._code.explaining():
            self._code.kind(*self._settings_of(0, model.effect.shape[-1])).check(model)
        self._prepare(model)

    def start(self, model: Model, reading: Reading) -> Any:
        return self._call(self._prepare(model), "start", (model,), (reading,))

    def advance(self, model: Model, state: Any, reading: Reading) -> tuple[Array, Any]:
        return self._call(self._prepare(model), "advance", (model,), (state, reading))

    def health(self, state: Any) -> Array | None:
        if self._code.kind.health is Law.health:
            return None
        wheels, batch = next(
            (wheels, batch)
            for wheels, guard in reversed(self._guards.items())
            if (batch := _batch_of(state, guard.examples["start"])) is not None
        )
        if _graph_of(state):
            return self._call(wheels, "health", (), (state,))

        def as_members(example: Array, view: Array) -> Array:
            return view.reshape(math.prod(batch), *example.shape).astype(bool if example.dtype == bool else float)

        members = tree_map(as_members, self._guards[wheels].examples["start"], state)
        health = self._call(wheels, "health", (), (members,))
        return None if health is None else health.reshape(*batch, wheels)

    def _settings_of(self, member: int, wheels: int) -> tuple[Any, ...]:
        """A search gives each member of a batch its own weights."""
        weights, *others = self._settings
        shapes = self.shapes(weights, wheels)
        own = {key: x[member] if x.ndim > len(shapes.get(key, x.shape)) else x for key, x in weights.items()}
        return own, *others

    def _prepare(self, model: Model) -> int:
        """The number of wheels. Its guard is made if need be, and becomes the last one."""
        wheels = model.effect.shape[-1]
        guard = self._guards.pop(wheels, None)
        self._guards[wheels] = guard or Guard(
            self._code, self._settings_of(0, wheels), model, isinstance(self, _Acting)
        )
        return wheels

    def _call(self, wheels: int, method: str, shared: tuple[Any, ...], own: tuple[Any, ...]) -> Any:
        guard = self._guards[wheels]
        if graph := _graph_of((shared, own)):
            return guard.trace(graph, method, self._settings, (*shared, *own))
        results = []
        with guard.session(method) as run:
            for member in range(len(leaves(own)[0])):
                arguments = tree_map(lambda array, member=member: np.array(array[member]), own)
                results.append(run((self._settings_of(member, wheels), (*shared, *arguments))))
        return stack_trees(results)


class _Acting(GuardedLaw):
    """Of an `AxisLaw`, only `act` is the user's. What comes before and after it is always compiled."""

    def advance(self, model: Model, state: Any, reading: Reading) -> tuple[Array, Any]:
        self._wheels = self._prepare(model)
        return AxisLaw.advance(self, model, state, reading)  # type: ignore[arg-type]

    def act(self, signals: Signals, memory: Any) -> tuple[Array, Any]:
        result, changed = self._call(self._wheels, "act", (), (signals, memory))
        for array, values in zip(signals, changed, strict=True):
            array[...] = values
        return result


def _batch_of(state: Any, example: Any) -> tuple[int, ...] | None:
    """The axes that `state` has before those of `example`; None if it has another form."""
    shapes, expected = ([array.shape for array in leaves(tree)] for tree in (state, example))
    batch = shapes[0][: len(shapes[0]) - len(expected[0])] if shapes and expected else ()
    return batch if shapes == [(*batch, *shape) for shape in expected] else None


def _graph_of(tree: Any) -> Any:
    return next((leaf.graph for leaf in leaves(tree) if isinstance(leaf, Traced)), None)


def guarded(kind: type[Law]) -> type[Law]:
    """The same class for as long as the user's code and its constants are the same, so that it is compiled once."""
    return _derive(kind, UserCode(kind).snapshot(kind).digest)


@lru_cache(32)
def _derive(kind: type[Law], digest: str) -> type[Law]:
    base = _Acting if kind.advance is AxisLaw.advance else GuardedLaw
    identity = {"__module__": kind.__module__, "__doc__": kind.__doc__}
    return type(kind.__name__, (base, kind), {**identity, "_code": UserCode(kind), "_guards": {}})
