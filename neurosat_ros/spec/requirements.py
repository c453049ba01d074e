"""What a scenario's flights must achieve, and how they differ from one another."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from neurosat_ros.spec import units as u
from neurosat_ros.spec.base import Block, Direction, NonNegative, Positive
from neurosat_ros.spec.shorthands import number

ERROR_UNITS = {"attitude": "rad", "rate": "rad/s", "wheel_speed": "rad/s"}
_AXES = {"x": [1, 0, 0], "y": [0, 1, 0], "z": [0, 0, 1]}

Share = Annotated[u.Number, Field(ge=0)]


class Requirement(Block):
    """The size of an index of an error stays within `limit` with that probability, as in ECSS-E-ST-60-10C."""

    name: str
    error: Literal["attitude", "rate", "wheel_speed"]
    index: Literal["ape", "mpe", "rpe", "settling"] = "ape"
    limit: Positive[float]  # in the error's unit; of settling, s
    probability: Annotated[u.Number, Field(gt=0)] = 0.95
    # What the probability is over: all instants of all episodes, each episode's worst, or the worst episode's.
    interpretation: Literal["mixed", "ensemble", "temporal"] | None = None
    window: Positive[u.Time] | None = None  # of mpe and rpe
    band: Positive[float] | None = None  # of settling, in the error's unit
    axis: Direction | None = None  # of the body; the whole vector's length unless given
    after: NonNegative[u.Time] = 0.0
    before: Positive[u.Time] | None = None

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        data |= {key: str(data[key]).lower() for key in ("error", "index", "interpretation") if key in data}
        if unit := ERROR_UNITS.get(data.get("error", "")):
            units = {"limit": "s" if data.get("index") == "settling" else unit, "band": unit}
            data |= {key: number(data, key, own) for key, own in units.items() if key in data}
        return data

    @field_validator("axis", mode="before")
    @classmethod
    def _by_letter(cls, axis: Any) -> Any:
        if isinstance(axis, str | int) and str(axis).lower() not in _AXES:
            raise ValueError("must be x, y, z or a vector")
        return _AXES[axis.lower()] if isinstance(axis, str) else axis

    @model_validator(mode="after")
    def _complete(self) -> "Requirement":
        for key, needed in (("window", self.index in ("mpe", "rpe")), ("band", self.index == "settling")):
            if needed != (getattr(self, key) is not None):
                raise ValueError(f"the index {self.index} {'needs' if needed else 'takes no'} '{key}'")
        if self.probability > 1:
            raise ValueError(f"probability must be at most 1; write `{self.probability:g} %` if it is that")
        if self.error == "wheel_speed" and (self.index != "ape" or self.axis):
            raise ValueError("wheel_speed is that of the fastest wheel, and takes no index or axis")
        if self.before is not None and self.before <= self.after:
            raise ValueError("`before` must be later than `after`")
        return self

    @property
    def unit(self) -> str:
        return "s" if self.index == "settling" else ERROR_UNITS[self.error]

    @property
    def over(self) -> str:
        """The interpretation. A settling time is one number an episode, and a wheel's limit holds at every instant."""
        if self.index == "settling":
            return "ensemble"
        return self.interpretation or ("ensemble" if self.error == "wheel_speed" else "mixed")

    def within(self, start: float, end: float) -> "Requirement | None":
        """Narrowed to that time, if enough of it is left."""
        after, before = max(self.after, start), min(self.before or end, end)
        fits = before > after and before - after >= (self.window or 0)
        return self.model_copy(update={"after": after, "before": before}) if fits else None


class Dispersions(Block):
    """Each figure is drawn evenly within plus or minus so much. What is left out follows the satellite's
    `uncertainty` or, where that is silent, `USUAL`."""

    inertia: Share | None = None  # of each moment
    wheel_gain: Share | None = None
    wheel_axis: Annotated[u.Angle, Field(ge=0)] | None = None
    friction: Share | None = None
    delay: NonNegative[u.Time] | None = None
    lag: NonNegative[u.Time] | None = None
    gyro_bias: NonNegative[u.Rate] | None = None  # about each axis
    initial_attitude: NonNegative[u.Angle] | None = None  # likewise
    initial_rate: NonNegative[u.Rate] | None = None  # likewise
    initial_wheel_speed: NonNegative[u.Rate] | None = None
    external_torque: NonNegative[u.Torque] | None = None  # about each axis
    bearing_offset: NonNegative[u.Length] | None = None  # along each axis

    @model_validator(mode="before")
    @classmethod
    def _none_at_all(cls, data: Any) -> Any:
        return dict.fromkeys(cls.model_fields, 0) if data is False or data == "none" else data

    @model_validator(mode="after")
    def _in_range(self) -> "Dispersions":
        for key, most in (("inertia", 0.9), ("wheel_gain", 1), ("friction", 1)):
            if (share := getattr(self, key) or 0) > most:
                raise ValueError(f"{key} is a share of at most {most:g}; write `{share:g} %` if it is that")
        if (self.wheel_axis or 0) > 0.8:
            raise ValueError(f"wheel_axis is in radians unless it has a unit; write `{self.wheel_axis:g} deg`")
        return self
