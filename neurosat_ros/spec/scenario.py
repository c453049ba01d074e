"""The scenario file: a satellite, what is asked of it, and what befalls it."""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar

from pydantic import Field, ValidationInfo, field_validator, model_validator

from neurosat_ros.errors import UserError
from neurosat_ros.spec import units as u
from neurosat_ros.spec.base import UNTURNED, ZERO, Block, Count, Quaternion, Triple, validate
from neurosat_ros.spec.element_set import age_in_words, check_in_orbit
from neurosat_ros.spec.epoch import Epoch
from neurosat_ros.spec.kinds import find
from neurosat_ros.spec.orbit import Environment, Orbit
from neurosat_ros.spec.pointing import Point
from neurosat_ros.spec.requirements import Dispersions, Requirement
from neurosat_ros.spec.satellite import Satellite, load_satellite, with_layout
from neurosat_ros.spec.setpoint_file import SetpointFile
from neurosat_ros.spec.shorthands import ENTRY_NAMES
from neurosat_ros.spec.sky_needs import EPOCH_ADVICE, ORBIT_ADVICE, unmet_need
from neurosat_ros.spec.yaml_file import read_yaml
from neurosat_ros.units import SERIAL_DAYS

MAX_DURATION = 1e6  # s
DEFAULT_PERIOD = 0.1  # s

Q = TypeVar("Q")
Instant = Annotated[u.Time, Field(ge=0, le=MAX_DURATION)]
Interval = Annotated[u.Time, Field(ge=1e-6, le=MAX_DURATION)]
Cycle = Annotated[u.Period, Field(ge=1e-6, le=MAX_DURATION)]
Period = Annotated[u.Period, Field(ge=1e-3, le=100)]


class Sine(Block, Generic[Q]):
    amplitude: Triple[Q]
    period: Triple[Cycle]  # one number serves all three axes
    phase: Triple[u.Phase] = ZERO

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        return {
            key: [value] * 3 if key != "amplitude" and isinstance(value, int | float | str) else value
            for key, value in data.items()
        }


# Named here, so that worker processes can find them when a scenario is sent to them.
RateSine = Sine[u.Rate]
TorqueSine = Sine[u.Torque]


class Pulse(Block):
    amplitude: Triple[u.Rate]
    width: Interval
    period: Cycle | None = None  # one pulse unless given


class Setpoint(Block):
    """From `time` on: `rate`, reached over `ramp` seconds from the entry before, plus a sine and pulses.

    Or, in place of all that, a fixed `attitude`, a moving target to `point` at, `spin_down` or `detumble`.
    """

    time: Instant
    rate: Triple[u.Rate] = ZERO
    ramp: Instant = 0.0
    sine: Sine[u.Rate] | None = None
    pulse: Pulse | None = None
    attitude: Quaternion | None = None
    point: Point | None = None
    spin_down: bool = False  # bring the wheels to rest, and let the body take their momentum
    detumble: bool = False  # slow the body by its coils alone; the wheels keep their speeds

    @model_validator(mode="after")
    def _one_kind(self) -> "Setpoint":
        turning = any(self.rate) or self.ramp or self.sine or self.pulse
        if bool(self.attitude) + bool(self.point) + bool(turning) + self.spin_down + self.detumble > 1:
            raise ValueError(
                "give one of attitude, point, rate, spin_down and detumble; only a rate takes ramp, sine and pulse"
            )
        return self

    @property
    def free_axis(self) -> tuple[float, float, float] | None:
        """The axis that is pointed, if no secondary one fixes the roll about it."""
        return self.point.axis if self.point and not self.point.secondary else None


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
    kind: Literal[
        "dead",
        "weak",
        "stalled",
        "speed_spike",
        "gyro_dropout",
        "tracker_dropout",
        "sun_sensor_dropout",
        "magnetometer_dropout",
    ]
    wheel: Count | Literal["spare"] | None = None  # spare: the last wheel that the layout can lose, if any
    duration: Interval | None = None  # to the end unless given; a spike lasts one sample
    factor: Annotated[u.Number, Field(ge=0, le=1)] | None = None  # weak: the share of torque left
    size: u.Rate | None = None  # speed_spike: the error of the reading
    sensor: Count | None = None  # sun_sensor_dropout: which one, from 0; all unless given

    @field_validator("wheel", mode="before")
    @classmethod
    def _number_or_spare(cls, wheel: Any) -> Any:
        if wheel not in ("spare", None) and not str(wheel).isdecimal():
            raise ValueError("must be a wheel's number, counted from 0, or the word 'spare'")
        return wheel

    @model_validator(mode="after")
    def _complete(self) -> "Fault":
        needs = {
            "wheel": not self.kind.endswith("_dropout"),
            "factor": self.kind == "weak",
            "size": self.kind == "speed_spike",
        }
        for key, needed in needs.items():
            if needed != (getattr(self, key) is not None):
                raise ValueError(f"a '{self.kind}' fault {'needs' if needed else 'takes no'} '{key}'")
        if self.sensor is not None and self.kind != "sun_sensor_dropout":
            raise ValueError(f"a '{self.kind}' fault takes no 'sensor'")
        return self


class Initial(Block):
    quaternion: Quaternion = UNTURNED
    rate: Triple[u.Rate] = ZERO
    wheel_speeds: tuple[u.Rate, ...] = ()


class Scenario(Block):
    ADVICE: ClassVar[dict[str, str]] = {
        **dict.fromkeys(
            ("mass", "inertia", "wheels", "gyro"), "it belongs to a satellite, and this is read as a scenario"
        ),
        **dict.fromkeys(("rate", "frequency", "loop_rate"), "give the loop's rate as `period: 10 Hz`"),
    }

    satellite: Satellite  # what the controller is told
    true_satellite: Satellite | None = None  # what is simulated, if it differs
    duration: Interval | None = None  # only a manual scenario may leave it out
    period: Period = DEFAULT_PERIOD  # of the controller
    sample_period: Cycle | None = None  # of the output
    step: Interval | None = None  # the integrator's longest
    seed: Count = 0
    initial: Initial = Initial()
    external_torque: Triple[u.Torque] = ZERO
    disturbances: tuple[Disturbance, ...] = ()
    commands: tuple[Command, ...] | None = None
    setpoints: tuple[Setpoint, ...] | Literal["manual"] | None = None
    faults: tuple[Fault, ...] = ()
    name: str | None = None  # for titles
    epoch: Epoch | None = None  # of time zero; an element set's own unless given
    orbit: Orbit | None = None
    environment: Environment = Environment()
    requirements: Annotated[tuple[Requirement, ...], Field(max_length=100)] = ()
    dispersions: Dispersions = Dispersions()

    @field_validator("setpoints", mode="before")
    @classmethod
    def _entries_or_manual(cls, value: Any, info: ValidationInfo) -> Any:
        """Check the entries here, since an error from a union would name its members rather than the place."""
        if isinstance(value, dict) and "file" in value:
            table = SetpointFile.model_validate(value | {"file": str(value["file"])})
            value = table.entries((info.context or {}).get("folder", Path()))
        if isinstance(value, list):
            return [validate(Setpoint, entry, f"entry {n}", **(info.context or {})) for n, entry in enumerate(value)]
        if value not in ("manual", None) and not isinstance(value, tuple):
            raise ValueError("must be a list of entries, {file: NAME.csv}, or the word 'manual'")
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
        if len({need.name for need in self.requirements}) < len(self.requirements):
            raise ValueError("two requirements have the same name")
        if (slowest := max(self.satellite.gyro.period or 0, self.truth.gyro.period or 0)) > 1.01 * self.period:
            raise ValueError(
                f"gyro.period is {slowest:g} s, which is longer than the controller's period of {self.period:g} s; "
                "if that is its rate, write it with Hz"
            )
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

    @model_validator(mode="after")
    def _plausible(self, info: ValidationInfo) -> "Scenario":
        """Signs of a wrong unit. A recording's scenario has been flown as it is, and must open."""
        if (info.context or {}).get("flown"):
            return self
        for n, (speed, wheel) in enumerate(zip(self.initial.wheel_speeds, self.truth.wheels, strict=False)):
            if abs(speed) > wheel.fastest_reading:
                raise ValueError(
                    f"initial.wheel_speeds[{n}]: {speed:g} rad/s is far above max_speed ({wheel.max_speed:.4g}); "
                    f"a bare number is rad/s, so write `{speed:g} rpm` if it is that"
                )
        for key, entries in (("setpoints", self.schedule), ("commands", self.commands)):
            if entries and max(SERIAL_DAYS[0], self.duration or 0) < entries[0].time < SERIAL_DAYS[1]:
                raise ValueError(
                    f"{key}: begin at {entries[0].time:g} s, after the end; if these are a spreadsheet's day numbers, "
                    "give seconds from the start"
                )
        if self.orbit and self.orbit.element_set:
            check_in_orbit(self.orbit.element_set, self.epoch or self.orbit.own_epoch, self.duration or 0)
        return self

    @model_validator(mode="after")
    def _has_a_sky(self) -> "Scenario":
        if self.orbit and self.orbit.local_time is not None and not self.epoch:
            raise ValueError(f"orbit.local_time: needs {EPOCH_ADVICE}")
        for n, entry in enumerate(self.schedule):
            if entry.point and not self.orbit:
                raise ValueError(f"setpoints[{n}].point: needs {ORBIT_ADVICE}")
            if entry.point and entry.point.needs_epoch and not self.dated:
                raise ValueError(f"setpoints[{n}].point: the Sun and a station need {EPOCH_ADVICE}")
            if entry.detumble and not self.satellite.magnetorquers:
                raise ValueError(f"setpoints[{n}].detumble: needs magnetorquers, and the satellite has none")
            if entry.detumble and not self.dated:
                raise ValueError(f"setpoints[{n}].detumble: the Earth's field needs {ORBIT_ADVICE}, and {EPOCH_ADVICE}")
        for key in ("magnetorquers", "thrusters"):
            told, true = (len(getattr(each, key)) for each in (self.satellite, self.truth))
            if told and told != true and (self.points or (self.orbit and self.setpoints is not None)):
                raise ValueError(f"true_satellite has {true} {key}, and satellite {told}")
        return self

    @model_validator(mode="after")
    def _same_sensors(self) -> "Scenario":
        told = [sensor.kind for sensor in self.satellite.sun_sensors]
        if told and told != [sensor.kind for sensor in self.truth.sun_sensors]:
            raise ValueError("true_satellite must have as many sun_sensors as satellite, and of the same kinds")
        for n, fault in enumerate(self.faults):
            if fault.kind == "sun_sensor_dropout" and (fault.sensor or 0) >= len(told):
                raise ValueError(f"faults[{n}]: no such sun sensor; the satellite has {len(told)}, counted from 0")
        return self

    def require_sky(self, source: object = "the scenario") -> None:
        """Refuse to simulate cones and sensors that need a Sun or an Earth which this scenario lacks."""
        for craft in (self.satellite, self.truth):
            if cause := unmet_need(craft, bool(self.orbit), self.dated):
                raise UserError(f"{source}: {cause}")

    @property
    def dated(self) -> bool:
        """Whether the Sun and the magnetic field are known."""
        return bool(self.orbit and (self.epoch or self.orbit.element_set))

    @property
    def stale_orbit(self) -> str | None:
        """A warning, if the orbit is an element set of another time than the epoch."""
        elements = self.orbit.element_set if self.orbit else None
        age = elements and self.epoch and age_in_words(elements, self.epoch)
        return f"The orbit may be far off: {age}." if age else None

    @property
    def unloaders(self) -> tuple[bool, bool]:
        """Whether coils may unload the wheels, and whether thrusters may."""
        craft = self.satellite
        return bool(craft.magnetorquers and self.dated), bool(craft.thrusters and (self.orbit or self.points))

    @property
    def needs_outer_loop(self) -> bool:
        """Whether it points, has coils or thrusters to unload with in orbit, or minds its attitude on a bearing."""
        craft = self.satellite
        weighs = craft.bearing and any(craft.bearing.offset) and craft.driver.rate == "imu"
        return bool(self.points or any(self.unloaders) or weighs or craft.max_tilt)

    @property
    def points(self) -> bool:
        """Whether any setpoint asks for an attitude."""
        return any(entry.attitude or entry.point for entry in self.schedule)

    def plain(self) -> dict[str, Any]:
        """What the true satellite lacks is stated, as its block would otherwise take that from `satellite`."""
        data = super().plain()
        if "true_satellite" in data:
            data["true_satellite"] = dict.fromkeys(data["satellite"]) | data["true_satellite"]
        return data

    def changed(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """A satellite may also be a name or a file. A dict for `true_satellite` starts from what is simulated."""
        given = dict(changes)
        for key in given.keys() & {"satellite", "true_satellite"}:
            if isinstance(given[key], str | Path):
                given[key] = load_satellite(given[key])
        if self.true_satellite and isinstance(given.get("satellite"), Satellite) and "true_satellite" not in given:
            _check_same_body(self.satellite, given["satellite"])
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
    def setpoint_changes(self) -> list[float]:
        """The times of the entries that do more than repeat the one before, as the rows of a profile often do."""
        aims = [(each.rate, each.attitude, each.point, each.spin_down, each.detumble) for each in self.schedule]
        moving = [bool(each.sine or each.pulse) for each in self.schedule]
        return [
            each.time
            for n, each in enumerate(self.schedule)
            if not n or aims[n] != aims[n - 1] or moving[n] or moving[n - 1]
        ]

    @property
    def real_faults(self) -> list[Fault]:
        """The faults, with `spare` turned into a wheel's number, or dropped where the layout has no spare."""
        spare = self.truth.spare_wheels[-1:] if any(fault.wheel == "spare" for fault in self.faults) else []
        return [
            fault.model_copy(update={"wheel": spare[0]}) if fault.wheel == "spare" else fault
            for fault in self.faults
            if spare or fault.wheel != "spare"
        ]


def _check_same_body(old: Satellite, new: Satellite) -> None:
    """Where a scenario has a `true_satellite`, another `satellite` changes only what the controller is told."""

    def hardware(craft: Satellite) -> list[Any]:
        shape = [] if new.uncertainty else [craft.inertia, craft.axes.tolist()]  # a fit is of the same body
        return [craft.mass, *((wheel.max_torque, wheel.max_speed, wheel.inertia) for wheel in craft.wheels), *shape]

    if hardware(old) != hardware(new):
        raise UserError(
            "the scenario has a true_satellite, which would be flown in place of the satellite that is given; "
            "name that in a copy of the scenario, and edit or remove its true_satellite"
        )


def _satellite(entry: Any, scenario: Path, key: str, base: dict[str, Any], flown: bool = False) -> Satellite:
    """A name, a path from the scenario's folder, or a block, which takes the keys that it lacks from `base`."""
    if isinstance(entry, Satellite):
        return entry
    if isinstance(entry, dict):
        replaced = {"mass", "inertia", "center_of_mass"} if "mass_points" in entry else set()
        replaced |= {"inertia"} if any(str(name).capitalize() in ENTRY_NAMES for name in entry) else set()
        kept = {name: value for name, value in base.items() if name not in replaced}
        return validate(Satellite, kept | entry, f"{scenario}: {key}", typed=True, flown=flown)
    if not isinstance(entry, str):
        raise UserError(f"{scenario}: {key}: give a preset's name, a path or a block")
    return load_satellite(find("satellite", entry, scenario.parent))


def load_scenario(
    source: str | Path,
    satellite: str | Path | Satellite | None = None,
    wheels: str | Path | None = None,
    period: float | None = None,
    duration: float | None = None,
) -> Scenario:
    """Read a scenario from a preset's name or a file. The other arguments override what it says."""
    path = find("scenario", source)
    data = read_yaml(path) | {key: x for key, x in (("period", period), ("duration", duration)) if x is not None}
    if satellite:
        told = load_satellite(satellite)
        if data.get("true_satellite") is not None and data.get("satellite") is not None:
            whole = not isinstance(truth := data["true_satellite"], dict) or truth.keys() - {"gyro", "bearing"}
            if whole:
                _check_same_body(_satellite(data["satellite"], path, "satellite", {}), told)
        data["satellite"] = told
    recorded = path.name == "scenario.yaml" and (path.parent / "options.yaml").exists()
    base: dict[str, Any] = {}
    for key in ("satellite", "true_satellite"):
        if data.get(key) is not None:
            craft = _satellite(data[key], path, key, base, recorded)
            base, data[key] = craft.plain(), with_layout(craft, wheels) if wheels else craft
    scenario = validate(Scenario, data, path, folder=path.parent, typed=True, flown=recorded)
    if not (recorded or scenario.manual):  # a manual one may be flown on hardware, which has its own sky
        scenario.require_sky(path)
    return scenario
