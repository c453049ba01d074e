"""What a scenario's flights must achieve, and how they differ from one another."""

from typing import Annotated, Any, Literal

from pydantic import Field, SerializerFunctionWrapHandler, field_validator, model_serializer, model_validator

from neurosat_ros.spec import units as u
from neurosat_ros.spec.attitude_sensors import FieldError, at_most
from neurosat_ros.spec.base import Block, Direction, NonNegative, Positive
from neurosat_ros.spec.shorthands import number

ERROR_UNITS = {
    "attitude": "rad",
    "knowledge": "rad",
    "keep_out": "rad",
    "rate": "rad/s",
    "wheel_speed": "rad/s",
    "momentum": "N m s",
}
_AXES = {"x": [1, 0, 0], "y": [0, 1, 0], "z": [0, 0, 1]}
_BOUNDS = ("wheel_speed", "momentum", "keep_out")  # limits of the hardware, which hold at every instant
SMALLEST_LIMIT = 1e-12

Share = Annotated[u.Number, Field(ge=0)]
Misalignment = Annotated[NonNegative[u.Angle], at_most(15)]


class Requirement(Block):
    """The size of an index of an error stays within `limit` with that probability, as in ECSS-E-ST-60-10C."""

    name: str
    error: Literal["attitude", "rate", "knowledge", "keep_out", "wheel_speed", "momentum"]
    index: Literal["ape", "mpe", "rpe", "settling"] = "ape"
    limit: NonNegative[float]  # in the error's unit; of settling, s; of keep_out, zero
    probability: Annotated[u.Number, Field(gt=0)] = 0.95  # of keep_out, 1 unless given
    # What the probability is over: all instants of all episodes, each episode's worst, or the worst episode's.
    interpretation: Literal["mixed", "ensemble", "temporal"] | None = None
    window: Positive[u.Time] | None = None  # of mpe and rpe
    band: Positive[float] | None = None  # of settling, in the error's unit
    axis: Direction | None = None  # of the body: only the part about it counts
    across: Direction | None = None  # of the body: the part about it does not count
    cone: str | None = None  # of keep_out: the name of one of the satellite's; all of them unless given
    after: NonNegative[u.Time] = 0.0
    before: Positive[u.Time] | None = None

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        data |= {key: str(data[key]).lower() for key in ("error", "index", "interpretation") if key in data}
        if data.get("error") == "keep_out":
            data = {"limit": 0, "probability": 1} | data
        if unit := ERROR_UNITS.get(data.get("error", "")):
            units = {"limit": "s" if data.get("index") == "settling" else unit, "band": unit}
            data |= {key: number(data, key, own) for key, own in units.items() if key in data}
        return data

    @model_serializer(mode="wrap")
    def _with_probability(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A `keep_out` that was written without its 95% would be read back with 100%."""
        data: dict[str, Any] = serialise(self)
        return data | {"probability": self.probability} if self.error == "keep_out" else data

    @field_validator("axis", "across", mode="before")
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
        if self.axis and self.across:
            raise ValueError("give `axis` or `across`, not both")
        if self.before is not None and self.before <= self.after:
            raise ValueError("`before` must be later than `after`")
        return self

    @model_validator(mode="after")
    def _suits_its_error(self) -> "Requirement":
        plain = self.index == "ape" and not self.axis and not self.across
        if self.error == "wheel_speed" and not plain:
            raise ValueError("wheel_speed is that of the fastest wheel, and takes no index or axis")
        if self.error == "keep_out" and (self.limit or not plain):
            raise ValueError("keep_out takes no limit, index or axis: the satellite's cone gives its axis and angle")
        if self.error != "keep_out" and self.cone is not None:
            raise ValueError("only `error: keep_out` takes a cone")
        if self.error != "keep_out" and self.limit < SMALLEST_LIMIT:
            raise ValueError("limit: must be positive")
        return self

    @property
    def unit(self) -> str:
        return "s" if self.index == "settling" else ERROR_UNITS[self.error]

    @property
    def over(self) -> str:
        """The interpretation. A settling time is one number an episode."""
        if self.index == "settling":
            return "ensemble"
        return self.interpretation or ("ensemble" if self.error in _BOUNDS else "mixed")

    @property
    def in_every_episode(self) -> bool:
        """Whether one episode that fails is a miss."""
        return self.over == "temporal" or self.probability == 1


_LARGEST_SHARES = {
    **dict.fromkeys(("inertia", "mode_frequency", "gyro_bandwidth"), 0.9),
    **dict.fromkeys(("wheel_gain", "friction", "mode_damping", "mode_coupling", "imbalance"), 1),
    **dict.fromkeys(("sensor_noise", "air_density"), 1),
    "gyro_scale_error": 0.2,
}
_LARGEST_ANGLE = 0.8  # rad; a larger one is in degrees
FIRST_DISPERSIONS = (  # all that 0.2.0 had. It stored `dispersions: none` as a zero for each
    *("inertia", "wheel_gain", "wheel_axis", "friction", "delay", "lag", "gyro_bias"),
    *("initial_attitude", "initial_rate", "initial_wheel_speed", "external_torque", "bearing_offset"),
)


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
    mode_frequency: Share | None = None
    mode_damping: Share | None = None
    mode_coupling: Share | None = None
    imbalance: Share | None = None  # of each wheel's static and dynamic one
    gyro_bandwidth: Share | None = None
    gyro_delay: NonNegative[u.Time] | None = None
    gyro_scale_error: Share | None = None  # about each axis
    gyro_misalignment: NonNegative[u.Angle] | None = None  # likewise
    tracker_misalignment: Misalignment | None = None  # likewise
    sun_sensor_misalignment: Misalignment | None = None  # likewise, of each
    magnetometer_bias: NonNegative[FieldError] | None = None  # along each axis
    sensor_noise: Share | None = None  # of each attitude sensor's
    residual_dipole: NonNegative[u.Dipole] | None = None  # along each axis
    center_of_mass: NonNegative[u.Length] | None = None  # likewise
    air_density: Share | None = None

    @model_validator(mode="before")
    @classmethod
    def _none_at_all(cls, data: Any) -> Any:
        none = data is False or data in ("none", dict.fromkeys(FIRST_DISPERSIONS, 0))
        return dict.fromkeys(cls.model_fields, 0) if none else data

    @model_validator(mode="after")
    def _in_range(self) -> "Dispersions":
        for key, most in _LARGEST_SHARES.items():
            if (share := getattr(self, key) or 0) > most:
                raise ValueError(f"{key} is a share of at most {most:g}; write `{share:g} %` if it is that")
        for key in ("wheel_axis", "gyro_misalignment"):
            if (angle := getattr(self, key) or 0) > _LARGEST_ANGLE:
                raise ValueError(f"{key} is in radians unless it has a unit; write `{angle:g} deg`")
        return self
