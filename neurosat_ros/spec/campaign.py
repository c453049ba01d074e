"""The campaign file: how the episodes of a Monte Carlo study differ from the satellite file, and what they ask.

Most sizes are relative to the satellite and the period (see `control.model`), so one file serves any satellite. They
add to what the satellite file states. A span is [least, most], or one number; each episode draws from it.
"""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from neurosat_ros.spec import units as u
from neurosat_ros.spec.base import Block, NonNegative, Positive, validate
from neurosat_ros.spec.presets import locate
from neurosat_ros.spec.yaml_file import read_yaml

LARGEST_SHARE = 0.7  # of a drawn mode; several such must leave the hub some inertia


def _pair(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if not 0 <= span[0] <= span[1] <= 1e5:
        raise ValueError("must be [least, most], from 0 to 100000")
    return span


def _above_zero(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] == 0:
        raise ValueError("must be positive")
    return span


def _below_one(span: tuple[float, float]) -> tuple[float, float]:
    if span[1] > LARGEST_SHARE:
        raise ValueError(f"must be at most {LARGEST_SHARE}")
    return span


Span = Annotated[tuple[u.Number, u.Number], BeforeValidator(_pair), AfterValidator(_ordered)]
RateSpan = Annotated[tuple[u.Rate, u.Rate], BeforeValidator(_pair), AfterValidator(_ordered)]
PositiveSpan = Annotated[Span, AfterValidator(_above_zero)]
ShareSpan = Annotated[Span, AfterValidator(_below_one)]
Share = Annotated[u.Number, Field(ge=0, le=1)]
Shape = Literal["steps", "ramps", "sine", "pulses", "steady", "pass"]
NONE = (0.0, 0.0)


class Suite(Block):
    family: Literal["ideal", "real", "flexible"] = "ideal"  # what training draws if it is given no satellite
    # The true satellite
    inertia_scale: PositiveSpan = (1.0, 1.0)  # factor on the whole tensor
    inertia_shape: Annotated[u.Number, Field(ge=0, le=0.5)] = 0.0  # largest strain of the mass distribution
    axis_tilt: Annotated[u.Angle, Field(ge=0, le=1)] = 0.0  # largest, of each wheel
    wheel_gain: Span = (1.0, 1.0)
    friction_scale: PositiveSpan = (1.0, 1.0)  # factor on each wheel's stated friction
    coulomb_friction: Span = NONE  # of full torque
    viscous_friction: Span = NONE  # of full torque, at full speed
    breakaway_friction: Span = NONE  # of full torque
    lag: Span = NONE  # periods
    delay: Span = NONE  # periods
    gyro_noise: Span = NONE  # reaches
    gyro_bias: NonNegative[u.Number] = 0.0  # standard deviation, in units of that noise
    speed_noise: Span = NONE  # ticks
    gyro_lag: Span = NONE  # periods: the time constant of its filter
    imbalance: Span = NONE  # reaches of jitter that each wheel makes at full speed
    frequency_scale: PositiveSpan = (1.0, 1.0)  # factor on each stated mode's frequency
    damping_scale: Span = (1.0, 1.0)  # and on its damping
    unstated_modes: Annotated[int, Field(ge=0, le=4)] = 0  # how many the true satellite has beyond its file's
    mode_period: PositiveSpan = (1.5, 60.0)  # periods of a swing of each, with the hub held
    mode_share: ShareSpan = (0.03, 0.45)  # of the inertia that the hub still has about the mode's axis
    mode_damping: ShareSpan = (0.003, 0.02)
    # What it starts with and meets
    stored_momentum: Span = NONE  # of what the wheels hold in every direction
    idle_speed: Share = 0.0  # largest speed in the wheels' null space, of the limit
    disturbance: Span = NONE  # of full torque: a constant, and a sine as large
    orbital_torque: Span = NONE  # rad/s^2, as a torque over the median moment of inertia: a constant
    cyclic_torque: Span = NONE  # the same: a sine of 150 to 500 periods
    tumble: Span = (
        NONE  # the body's momentum at the start, of what the wheels hold, or can take in a third of an episode
    )
    dead_wheel: Share = 0.0  # chances an episode; wheels die or stall only where one is spare
    weak_wheel: Share = 0.0
    stalled_wheel: Share = 0.0
    speed_spikes: Annotated[u.Number, Field(ge=0, le=0.05)] = 0.0  # chance a sample and wheel
    # What is asked
    shapes: Annotated[tuple[Shape, ...], Field(min_length=1)] = ("steps", "ramps", "sine")
    size: PositiveSpan = (0.7, 7.0)  # reaches
    rate: RateSpan | None = None  # the size as a true rate, in place of that
    momentum_used: Positive[u.Number] = 0.22  # caps the size, as a share of what the wheels hold
    hold: PositiveSpan = (32.0, 95.0)  # periods between corners
    sine_period: PositiveSpan = (36.0, 350.0)  # periods

    @model_validator(mode="after")
    def _one_disturbance(self) -> "Suite":
        if self.disturbance[1] and (self.orbital_torque[1] or self.cyclic_torque[1]):
            raise ValueError("give `disturbance`, or `orbital_torque` and `cyclic_torque`, not both")
        return self


class Campaign(Block):
    periods: Annotated[int, Field(ge=100, le=100_000)] = 300  # the length of an episode
    suites: Annotated[dict[str, Suite], Field(min_length=1, max_length=100)]


def load_campaign(source: str | Path) -> Campaign:
    path = locate("campaign", source)
    return validate(Campaign, read_yaml(path), path)
