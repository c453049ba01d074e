"""A user's law takes some steps in plain Python. That shows its faults, and what its compiled form must give."""

from typing import Any, NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, tree_map
from neurosat_ros.control.model import Model, Reading
from neurosat_ros.control.models.users.code import UserCode
from neurosat_ros.control.models.users.forms import WrongFormError, conformed, copied
from neurosat_ros.errors import UserError

STEPS = 24
SIZES = (1e-4, 3.0)  # reaches: from a settled error to a step that saturates the wheels
_RULES = {
    "start": "a memory is made of arrays and numbers, in tuples or dictionaries",
    "act": "`act` returns a command for each axis, and a memory of the form that `first_memory` gave",
    "advance": "`advance` returns a command for each wheel, and a state of the form that `start` gave",
    "health": "`health` always returns None, or always a number for each wheel",
}


class Call(NamedTuple):
    method: str
    arguments: tuple[Any, ...]
    result: Any


def invoke(law: Any, method: str, arguments: tuple[Any, ...]) -> Any:
    """`act` may write to its signals, which the cycle goes on to use. So they are one of its results."""
    result = getattr(law, method)(*arguments)
    return (result, arguments[0]) if method == "act" else result


def require_form(code: UserCode, method: str, example: Any, tree: Any) -> Any:
    try:
        return conformed(example, tree)
    except WrongFormError as error:
        raise UserError(f"{code.place_of(method)}: {code.name} returns {error}; {_RULES[method]}") from None


class Trial:
    """`settings` are the arguments of the law's constructor. A law that `acts` is called by `act`, not `advance`.

    `calls` are all that were made, and `examples` has the form of each method's result. A part of the memory is a
    flag or an integer there only if it always was. `untouched` is the law's snapshot from before its first call.
    """

    def __init__(self, code: UserCode, settings: tuple[Any, ...], model: Model, acts: bool) -> None:
        self.calls: list[Call] = []
        self._code = code
        self._rng = np.random.default_rng(0)
        self._axes = np.zeros(3)
        self._wheels = np.zeros(model.effect.shape[-1])
        with code.explaining():
            self._law = code.kind(*copied(settings))
        self.untouched = code.snapshot(self._law)

        state = self._call("start", model, self._random_reading())
        states = [require_form(code, "start", state, state)]
        for _ in range(STEPS):
            state = self._act(state, states[0]) if acts else self._advance(model, state, states[0])
            states.append(conformed(states[0], state))
            health = self._call("health", state)

        form = tree_map(lambda *arrays: np.zeros(arrays[0].shape, np.result_type(*arrays)), *states)
        self.examples = {"start": form, "health": None if health is None else self._wheels}
        if acts:
            self.examples["act"] = (self._axes, form.memory), form.senses.signals
        else:
            self.examples["advance"] = self._wheels, form

    def _act(self, state: Any, first: Any) -> Any:
        result, _ = self._call("act", tree_map(self._random_like, state.senses.signals), state.memory)
        require_form(self._code, "act", (self._axes, first.memory), result)
        return state._replace(memory=result[1])

    def _advance(self, model: Model, state: Any, first: Any) -> Any:
        result = self._call("advance", model, state, self._random_reading())
        require_form(self._code, "advance", (self._wheels, first), result)
        return result[1]

    def _call(self, method: str, *arguments: Any) -> Any:
        with self._code.explaining():
            result = invoke(self._law, method, copied(arguments))
        self._code.require_unchanged(self._law, self.untouched)
        self.calls.append(Call(method, arguments, result))
        return result

    def _random_like(self, array: Array) -> Array:
        size = np.exp(self._rng.uniform(*np.log(SIZES)))
        return self._rng.uniform(-size, size, array.shape)

    def _random_reading(self) -> Reading:
        reading = tree_map(self._random_like, Reading.plain(self._axes, self._axes, self._wheels, self._wheels))
        return reading._replace(applied=reading.applied.clip(-1, 1), valid=1 + self._wheels)
