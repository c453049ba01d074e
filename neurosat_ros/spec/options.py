"""The options of a run: the same for the launch files, `neurosat run`, `neurosat simulate` and each node."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, field_validator, model_validator

from neurosat_ros.errors import UserError, suggest
from neurosat_ros.spec.base import Block, RosName, validate
from neurosat_ros.spec.presets import preset_names
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import MAX_DURATION, Interval, Period, Scenario, load_scenario
from neurosat_ros.spec.units import Number, Time
from neurosat_ros.units import to_si

Mode = Literal["neural", "hybrid", "pid"]
AUTHORITY = 0.25  # of each wheel's full torque: the network's share in hybrid mode
NO_RECORD = "false"
_SWITCH = dict.fromkeys(("false", "no", "off"), NO_RECORD) | dict.fromkeys(("true", "yes", "on"), "")
Chosen = TypeVar("Chosen", bound="Options")


def _named(text: str, satellite: Satellite, option: str) -> list[str]:
    names, chosen = satellite.joint_names, text.strip("[] ").replace(",", " ").split()
    for name in chosen:
        if name not in names:
            raise UserError(f"{option}: the satellite has no wheel '{name}'; {suggest(name, names)}")
    return [name for name in names if name in chosen]


class Options(Block):
    satellite: str = Field("", description="A preset's name or a file; it replaces the scenario's satellite.")
    scenario: str = Field("", description="A preset's name or a file. `manual` waits for rate_setpoint. [demo]")
    controller: str = Field("neural", description="What the neurocontroller flies: a name or a model file.")
    wheels: str = Field(
        "", description="orthogonal, pyramid, tetrahedral, skew, six or a file; it replaces the layout."
    )
    mode: Mode = Field("neural", description="Who commands: neural, hybrid or pid.")
    plant: Literal["sim", "wheels", "hardware"] = Field(
        "sim", description="sim; wheels (real wheels, a simulated body); or hardware (real wheels and gyro)."
    )
    real_wheels: str = Field("", description="With plant wheels: the real joints, between commas. [all]")
    speed: float | Literal["max"] = Field(1.0, description="A multiple of real time, or max for lock-step.")
    period: Annotated[Period | None, Field(description="Of the controller, s; it overrides the scenario's.")] = None
    duration: Annotated[Interval | None, Field(description="Of the run, s; it overrides the scenario's.")] = None
    record: str = Field("", description="The folder to create for the recording, or false for none. [runs/DATE-TIME]")
    namespace: RosName = Field("", description="A ROS namespace, which holds one satellite.")
    plot: bool = Field(False, description="Whether to open rqt_plot.")
    learn: bool = Field(False, description="Whether to adapt the controller in flight.")
    network: Literal["local", "ros"] = Field(
        "local", description="local (this machine only) or ros (your own DDS settings)."
    )

    @field_validator("mode", "plant", "network", mode="before")
    @classmethod
    def _any_case(cls, word: Any) -> Any:
        return word.strip().lower() if isinstance(word, str) else word

    @field_validator("real_wheels", "disabled_wheels", check_fields=False, mode="before")
    @classmethod
    def _list_or_text(cls, names: Any) -> Any:
        return ",".join(map(str, names)) if isinstance(names, list) else names

    @field_validator("record", mode="before")
    @classmethod
    def _folder_or_switch(cls, value: Any) -> Any:
        """Many launch files have a switch named `record`, and it reaches the files that they include."""
        return _SWITCH.get(str(value).strip().lower(), value)

    @field_validator("speed", mode="before")
    @classmethod
    def _multiple_or_max(cls, value: Any) -> Any:
        if str(value).strip().lower() == "max":
            return "max"
        multiple = to_si(value.removesuffix("x") if isinstance(value, str) else value, "")
        if multiple <= 0:
            raise ValueError("must be a positive multiple of real time, or max")
        return multiple

    @model_validator(mode="after")
    def _real_time(self) -> "Options":
        if self.plant != "sim" and self.speed != 1:
            raise ValueError(f"speed must be 1 with plant {self.plant}: real wheels keep real time")
        if self.real_wheels and self.plant != "wheels":
            raise ValueError("real_wheels needs plant wheels")
        if self.learn and not self.records:
            raise ValueError("learn keeps its models with the recording, so record cannot be false")
        return self

    @property
    def records(self) -> bool:
        return self.record != NO_RECORD

    @property
    def record_folder(self) -> Path | None:
        """If one is named."""
        return Path(self.record).expanduser() if self.record and self.records else None

    @classmethod
    def read(cls: type[Chosen], given: dict[str, Any]) -> Chosen:
        """An empty text counts as left out."""
        return validate(cls, {key: value for key, value in given.items() if value != ""}, "options")

    def load_scenario(self) -> Scenario:
        name = self.scenario or ("manual" if self.plant == "hardware" else "demo")
        if self.plant != "sim" and not self.satellite and name.lower() in preset_names("scenario"):
            raise UserError(
                f"plant {self.plant} drives real wheels, so name their satellite: give `satellite` your file, "
                "as its limits decide how hard they are driven"
            )
        scenario = load_scenario(name, self.satellite, self.wheels, self.period, self.duration)
        if self.plant != "hardware":
            scenario.require_sky(name)
        return scenario

    def real_joints(self, satellite: Satellite) -> list[str]:
        """The wheels that a driver runs, in the satellite file's order."""
        chosen = _named(self.real_wheels, satellite, "real_wheels") or satellite.joint_names
        return chosen if self.plant != "sim" else []


class NodeOptions(Options):
    """With those that only a ROS graph has. Each is a launch argument, and a parameter of every node."""

    authority: Annotated[Number, Field(ge=0, le=1)] = Field(
        AUTHORITY, description="The network's share of each wheel's torque in hybrid mode, 0 to 1."
    )
    setpoint_timeout: Annotated[Time, Field(ge=0, le=MAX_DURATION)] = Field(
        0.0, description="After this long without a rate_setpoint the body is brought to rest, s. 0 holds it for ever."
    )
    disabled_wheels: str = Field("", description="The joints that are out of use and get no torque, between commas.")
    spin_down: bool = Field(False, description="Whether to bring the wheels to rest, in place of holding the setpoint.")
    detumble: bool = Field(False, description="Whether the coils alone slow the body; the wheels keep their speeds.")
    shadow: bool = Field(
        False, description="With plant hardware: command nothing, and publish what would be commanded on shadow_torque."
    )
    use_sim_time: bool = Field(False, description="With plant hardware: take the time from /clock.")

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        """A ROS parameter cannot be empty, so the number zero leaves these to the scenario."""
        return {key: x for key, x in data.items() if key not in ("period", "duration") or x != 0}

    def load_scenario(self) -> Scenario:
        scenario = super().load_scenario()
        if scenario.setpoints is None:
            raise UserError(f"scenario '{self.scenario}' has no setpoints; fly an open loop with `neurosat simulate`")
        if self.plant == "hardware" and not scenario.manual:
            raise UserError("plant hardware is armed only by a setpoint that you publish: use scenario manual")
        if self.plant == "hardware" and scenario.satellite.max_tilt and scenario.satellite.driver.rate != "imu":
            raise UserError("bearing.max_tilt needs the attitude, which only an Imu gives: set driver.rate: imu")
        if self.shadow and self.plant != "hardware":
            raise UserError("shadow watches a bench or a bag that another controller flies: give plant hardware")
        if self.shadow and self.learn:
            raise UserError("learn needs our own commands, and in shadow there are none")
        self.check_detumble(scenario)
        self.real_joints(scenario.satellite)
        self.enabled_wheels(scenario.satellite)
        return scenario

    def check_detumble(self, scenario: Scenario) -> None:
        has_coils = scenario.satellite.magnetorquers if self.plant == "hardware" else scenario.unloaders[0]
        if self.detumble and not has_coils:
            raise UserError("detumble needs magnetorquers, and in a simulation an orbit with an epoch")

    def enabled_wheels(self, satellite: Satellite) -> list[bool]:
        """Those that neither the file nor `disabled_wheels` takes out of use."""
        disabled = _named(self.disabled_wheels, satellite, "disabled_wheels")
        flags = [
            w.enabled and name not in disabled for w, name in zip(satellite.wheels, satellite.joint_names, strict=True)
        ]
        wheels = tuple(w.model_copy(update={"enabled": flag}) for w, flag in zip(satellite.wheels, flags, strict=True))
        if disabled and satellite.model_copy(update={"wheels": wheels}).blind_axis() is not None:
            raise UserError(
                f"disabled_wheels: without {', '.join(disabled)} the rest cannot turn the body about every axis"
            )
        return flags
