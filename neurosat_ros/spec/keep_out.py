"""The cones around the Sun and the Earth that an axis of the body must stay out of."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from neurosat_ros.spec import units as u
from neurosat_ros.spec.attitude_sensors import at_most
from neurosat_ros.spec.base import Block, Direction, NonNegative

MAX_CONES = 8


class Cone(Block):
    name: Annotated[str, Field(min_length=1, max_length=60, pattern=r"^[^\x00-\x1f]*$")]
    axis: Direction  # of the body
    body: Literal["sun", "earth"]
    angle: Annotated[NonNegative[u.Angle], at_most(120)]  # from the Sun's centre, or from the Earth's limb

    @field_validator("body", mode="before")
    @classmethod
    def _any_case(cls, body: Any) -> Any:
        return body.lower() if isinstance(body, str) else body
