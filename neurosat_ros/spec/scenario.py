"""The scenario file: a satellite, what is asked of it, and what befalls it."""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import Field, field_validator, model_validator

from neurosat_ros.errors import UserError
from neurosat_ros.spec import units as u
from neurosat_ros.spec.base import UNTURNED, ZERO, Block, Count, Quaternion, Triple, validate
from neurosat_ros.spec.presets import locate
from neurosat_ros.spec.satellite import Satellite, load_satellite, with_layout
from neurosat_ros.spec.yaml_file import read_yaml

MAX_DURATION = 1e6  # s
DEFAULT_PERIOD = 0.1  # s

Q = TypeVar("Q")
Instant = Annotated[u.Time, Field(ge=0, le=MAX_DURATION)]
Interval = Annotated[u.Time, Field(ge=1e-6, le=MAX_DURATION)]
Period = Annotated[u.Time, Field(ge=1e-3, le=100)]


class Sine(Block, Generic[Q]):
    amplitude: Triple[Q]
    period: Triple[Interval]  # one number serves all three axes
    phase: Triple[u.Angle] = ZERO

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        return {
            key: [value] * 3 if key != "amplitude" and isinstance(value, int | float | str) else value
            for key, value in data.items()
        }


class Pulse(Block):
    amplitude: Triple[u.Rate]
    width: Interval
    period: Interval | None = None  # one pulse unless given


class Setpoint(Block):
    """From `time` on: `rate`, reached over `ramp` seconds from the entry before, plus a sine and pulses."""

    time: Instant
    rate: Triple[u.Rate] = ZERO
    ramp: Instant = 0.0
    sine: Sine[u.Rate] | None = None
    pulse: Pulse | None = None


class Disturbance(Block):
    """An external torque, shaped as a setpoint is."""

    time: Instant
    torque: Triple[u.Torque] = ZERO
    ramp: Instant = 0.0
    sine: Sine[u.Torque] | None = None


class Command(Block):
    """Holds until the next. What it leaves out is zero."""

    time: Instant
    wheel_torques: tuple[u.Torque, ...] = ()
    thruster_forces: tuple[u.Force, ...] = ()


class Fault(Block):
    time: Instant
    kind: Literal["dead", "weak", "stalled", "speed_spike", "gyro_dropout"]
    wheel: Count | Literal["spare"] | None = None  # spare: the last wheel that the layout can lose, if any
    duration: Interval | None = None  # to the end unless given; a spike lasts one sample
    factor: Annotated[u.Number, Field(ge=0, le=1)] | None = None  # weak: the share of torque left
    size: u.Rate | None = None  # speed_spike: the error of the reading

    @field_validator("wheel", mode="before")
    @classmethod
    def _number_or_spare(cls, wheel: Any) -> Any:
        if wheel not in ("spare", None) and not str(wheel).isdecimal():
            raise ValueError("must be a wheel's number, counted from 0, or the word 'spare'")
        return wheel

    @model_validator(mode="after")
    def _complete(self) -> "Fault":
        needs = {
            "wheel": self.kind != "gyro_dropout",
            "factor": self.kind == "weak",
            "size": self.kind == "speed_spike",
        }
        for key, needed in needs.items():
            if needed != (getattr(self, key) is not None):
                raise ValueError(f"a '{self.kind}' fault {'needs' if needed else 'takes no'} '{key}'")
        return self


class Initial(Block):
    quaternion: Quaternion = UNTURNED
    rate: Triple[u.Rate] = ZERO
    wheel_speeds: tuple[u.Rate, ...] = ()


class Scenario(Block):
    satellite: Satellite  # what the controller is told
    true_satellite: Satellite | None = None  # what is simulated, if it differs
    duration: Interval | None = None  # only a manual scenario may leave it out
    period: Period = DEFAULT_PERIOD  # of the controller
    sample_period: Interval | None = None  # of the output
    step: Interval | None = None  # the integrator's longest
    seed: Count = 0
    initial: Initial = Initial()
    external_torque: Triple[u.Torque] = ZERO
    disturbances: tuple[Disturbance, ...] = ()
    commands: tuple[Command, ...] | None = None
    setpoints: tuple[Setpoint, ...] | Literal["manual"] | None = None
    faults: tuple[Fault, ...] = ()

    @field_validator("setpoints", mode="before")
    @classmethod
    def _entries_or_manual(cls, value: Any) -> Any:
        """Check the entries here, since an error from a union would name its members rather than the place."""
        if isinstance(value, list):
            return [validate(Setpoint, entry, f"entry {index}") for index, entry in enumerate(value)]
        if value not in ("manual", None) and not isinstance(value, tuple):
            raise ValueError("must be a list of entries, or the word 'manual'")
        return value

    @field_validator("setpoints", "commands", "disturbances")
    @classmethod
    def _in_order(cls, entries: Any) -> Any:
        for before, after in pairwise(entries if isinstance(entries, tuple) else ()):
            if after.time <= before.time:
                raise ValueError(f"times must increase, but {after.time:g} s follows {before.time:g} s")
        return entries

    @model_validator(mode="after")
    def _consistent(self) -> "Scenario":
        if self.commands is not None and self.setpoints is not None:
            raise ValueError("give commands (open loop) or setpoints (closed loop), not both")
        if self.duration is None and not self.manual:
            raise ValueError("duration: is missing")
        wheels = len(self.satellite.wheels)
        if len(self.truth.wheels) != wheels:
            raise ValueError(f"true_satellite has {len(self.truth.wheels)} wheels, and satellite {wheels}")
        lists = [("initial.wheel_speeds", self.initial.wheel_speeds, wheels, "wheels")]
        for n, command in enumerate(self.commands or ()):
            lists.append((f"commands[{n}].wheel_torques", command.wheel_torques, wheels, "wheels"))
            lists.append(
                (f"commands[{n}].thruster_forces", command.thruster_forces, len(self.truth.thrusters), "thrusters")
            )
        for key, values, count, things in lists:
            if values and len(values) != count:
                raise ValueError(f"{key}: has {len(values)} values, and the satellite has {count} {things}")
        for n, fault in enumerate(self.faults):
            if isinstance(fault.wheel, int) and fault.wheel >= wheels:
                raise ValueError(f"faults[{n}].wheel: no wheel {fault.wheel}; the {wheels} wheels count from 0")
        return self

    def changed(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """A satellite may also be a name or a file. A dict for `true_satellite` starts from what is simulated."""
        given = dict(changes)
        for key in given.keys() & {"satellite", "true_satellite"}:
            if isinstance(given[key], str | Path):
                given[key] = load_satellite(given[key])
        data = super().changed(given)
        if isinstance(given.get("true_satellite"), dict) and not self.true_satellite:
            told = validate(Satellite, data["satellite"], "satellite")
            data["true_satellite"] = told.changed(given["true_satellite"])
        return data

    @property
    def truth(self) -> Satellite:
        return self.true_satellite or self.satellite

    @property
    def manual(self) -> bool:
        return self.setpoints == "manual"

    @property
    def schedule(self) -> tuple[Setpoint, ...]:
        return self.setpoints if isinstance(self.setpoints, tuple) else ()

    @property
    def real_faults(self) -> list[Fault]:
        """The faults, with `spare` turned into a wheel's number, or dropped where the layout has no spare."""
        spare = self.truth.spare_wheels[-1:] if any(fault.wheel == "spare" for fault in self.faults) else []
        return [
            fault.model_copy(update={"wheel": spare[0]}) if fault.wheel == "spare" else fault
            for fault in self.faults
            if spare or fault.wheel != "spare"
        ]


def _satellite(entry: Any, scenario: Path, key: str, base: dict[str, Any]) -> Satellite:
    """A name, a path from the scenario's folder, or a block, which takes the keys that it lacks from `base`."""
    if isinstance(entry, dict):
        replaced = {"mass", "inertia", "center_of_mass"} if "mass_points" in entry else set()
        return validate(Satellite, {k: v for k, v in base.items() if k not in replaced} | entry, f"{scenario}: {key}")
    if not isinstance(entry, str):
        raise UserError(f"{scenario}: {key}: give a preset's name, a path or a block")
    path = locate("satellite", entry, scenario.parent)
    return validate(Satellite, read_yaml(path), path)


def load_scenario(
    source: str | Path,
    satellite: str | Path | None = None,
    wheels: str | Path | None = None,
    period: float | None = None,
    duration: float | None = None,
) -> Scenario:
    """Read a scenario from a preset's name or a file. The other arguments override what it says."""
    path = locate("scenario", source)
    data = read_yaml(path) | {key: x for key, x in (("period", period), ("duration", duration)) if x is not None}
    if satellite:
        data["satellite"] = str(locate("satellite", satellite).resolve())
    base: dict[str, Any] = {}
    for key in ("satellite", "true_satellite"):
        if data.get(key) is not None:
            craft = _satellite(data[key], path, key, base)
            base, data[key] = craft.plain(), with_layout(craft, wheels) if wheels else craft
    return validate(Scenario, data, path)
