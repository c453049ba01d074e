"""What every block of a user's file shares: unknown keys are refused, and an error says where it is."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from neurosat_ros.errors import UserError, suggest
from neurosat_ros.spec.units import Number

T = TypeVar("T")
B = TypeVar("B", bound="Block")
Triple = tuple[T, T, T]
Positive = Annotated[T, Field(ge=1e-12)]
NonNegative = Annotated[T, Field(ge=0)]
Count = Annotated[int, Field(ge=0), BeforeValidator(str)]  # as text, so that "3" is a count and `true` is not
ZERO = (0.0, 0.0, 0.0)
QUATERNION_ROUNDING = 0.02  # of its length, which two digits keep within


def normalised(vector: tuple[float, ...]) -> tuple[float, ...]:
    length = math.hypot(*vector)
    if length < 1e-12:
        raise ValueError("must not be zero")
    # Dividing again would move the last bit, and a file that we wrote must read back exactly.
    return vector if abs(length - 1) < 1e-15 else tuple(part / length for part in vector)


def _rotation(quaternion: tuple[float, ...], info: ValidationInfo) -> tuple[float, ...]:
    """In a file, four numbers of another length are something else, such as an axis and an angle.

    [0, 0, 1, 1] is a usual shorthand, and a program may draw any four numbers.
    """
    typed = (info.context or {}).get("typed")
    length = math.hypot(*quaternion)
    if typed and abs(length - 1) > QUATERNION_ROUNDING and len({abs(part) for part in quaternion if part}) > 1:
        raise ValueError(
            f"has the length {length:.3g}, and a quaternion x, y, z, w has 1; "
            "a turn by the angle a about z is [0, 0, sin(a/2), cos(a/2)]"
        )
    return normalised(quaternion)


def ros_name(name: str) -> str:
    if not re.fullmatch(r"(/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*)?/?", name, re.ASCII) or len(name) > 120:
        raise ValueError(f"'{name}' is no ROS name: use letters, digits and _, and begin each part with a letter")
    return name.rstrip("/")


Direction = Annotated[Triple[Number], AfterValidator(normalised)]
Quaternion = Annotated[tuple[Number, Number, Number, Number], AfterValidator(_rotation)]  # x, y, z, w
UNTURNED = (0.0, 0.0, 0.0, 1.0)
RosName = Annotated[str, AfterValidator(ros_name)]


class Block(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True)
    ADVICE: ClassVar[dict[str, str]] = {}  # on keys that are unknown here, but no slip of the finger

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = cls.model_fields
        for key in (data := cls.gather(data)):
            if key not in known:
                advice = "write a decimal point, and no separator" if str(key)[:1].isdigit() else cls.ADVICE.get(key)
                raise ValueError(f"unknown key '{key}'; {advice or suggest(str(key), known)}")
        return cls.expand({key: value for key, value in data.items() if value is not None})

    @classmethod
    def gather(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Move keys that may also stand one level up into their block."""
        return data

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        """Rewrite the shorthands that this block allows. A key with nothing after it counts as left out."""
        return data

    def plain(self) -> dict[str, Any]:
        """The block as it would stand in a file, in SI numbers."""
        return self.model_dump(mode="json", exclude_defaults=True)

    def replace(self: B, **changes: Any) -> B:
        """A validated copy with other values, given as in a file. None leaves a key out.

        A dict in place of a block changes only the keys that it names; in place of a list of blocks, those of each.
        """
        try:
            return self.model_validate(self.changed(changes))
        except ValidationError as error:
            raise UserError(_describe(error.errors()[0])) from None

    def changed(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """What `replace` validates."""
        fields = type(self).model_fields
        gone = self.superseded(changes)
        data = {key: value for key, value in self if not fields[key].exclude and key not in gone}
        return data | {key: _merged(data.get(key), _as_typed(value)) for key, value in changes.items()}

    def superseded(self, changes: Mapping[str, Any]) -> set[str]:
        """The keys that follow from those changed, and must be worked out again."""
        return set()


def _as_typed(value: Any) -> Any:
    """Arrays and tuples as the lists that a file would give."""
    if isinstance(value, dict):
        return {key: _as_typed(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_as_typed(part) for part in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def _merged(old: Any, new: Any) -> Any:
    if not isinstance(new, dict) or new.keys() & {"file", "layout"}:
        return new
    if isinstance(old, tuple) and old and isinstance(old[0], Block):
        return [block.changed(new) for block in old]
    return old.changed(new) if isinstance(old, Block) else new


def _describe(error: Any) -> str:
    place, message = list(error["loc"]), error["msg"].removeprefix("Value error, ")
    if error["type"] == "missing":
        message = "is missing"
        if isinstance(place[-1], int):
            message = f"has too few values ({len(error['input'])})"
            place.pop()
    elif error["type"] == "too_long":
        message = f"has more than {error['ctx']['max_length']} values"
        split = error["ctx"]["max_length"] <= 4 and not any(isinstance(part, float) for part in error["input"])
        message += "; a decimal mark must be a point" * split
    elif error["type"] == "tuple_type":
        message = "must be a list, such as [1, 2, 3]"
    elif error["type"] == "model_type":
        message = "must be a block of `key: value` lines"
    elif error["type"] == "greater_than_equal" and error["ctx"]["ge"] == 1e-12:
        message = "must be positive"
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place).lstrip(".")
    return f"{where}: " * bool(where) + message.replace("Input should", "must")


def validate(kind: type[B], data: Any, source: str | Path, **context: Any) -> B:
    """The context may say that the data were `typed` into a file, have been `flown` already, and lie in a `folder`."""
    try:
        return kind.model_validate(data, context=context)
    except ValidationError as error:
        raise UserError(f"{source}: {_describe(error.errors()[0])}") from None
