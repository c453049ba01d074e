"""The options of a run: the same for the launch files, `neurosat run`, `neurosat simulate` and each node."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from neurosat_ros.errors import UserError, suggest
from neurosat_ros.spec.base import Block, RosName, validate
from neurosat_ros.spec.satellite import Satellite
from neurosat_ros.spec.scenario import Interval, Period, Scenario, load_scenario
from neurosat_ros.spec.units import to_si

Mode = Literal["neural", "hybrid", "pid"]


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
    record: str = Field("", description="The folder to create for the recording. [runs/DATE-TIME]")
    namespace: RosName = Field("", description="A ROS namespace, which holds one satellite.")
    plot: bool = Field(False, description="Whether to open rqt_plot.")
    learn: bool = Field(False, description="Whether to adapt the controller in flight. It needs the train extra.")
    network: Literal["local", "ros"] = Field(
        "local", description="local (this machine only) or ros (your own DDS settings)."
    )

    @field_validator("mode", "plant", "network", mode="before")
    @classmethod
    def _any_case(cls, word: Any) -> Any:
        return word.strip().lower() if isinstance(word, str) else word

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
        return self

    @classmethod
    def read(cls, given: dict[str, Any]) -> "Options":
        """An empty text counts as left out."""
        return validate(cls, {key: value for key, value in given.items() if value != ""}, "options")

    def load_scenario(self) -> Scenario:
        name = self.scenario or ("manual" if self.plant == "hardware" else "demo")
        return load_scenario(name, self.satellite, self.wheels, self.period, self.duration)

    def real_joints(self, satellite: Satellite) -> list[str]:
        """The wheels that a driver runs, in the satellite file's order."""
        names = satellite.joint_names
        chosen = self.real_wheels.strip("[] ").replace(",", " ").split() or names
        for name in chosen:
            if name not in names:
                raise UserError(f"real_wheels: the satellite has no wheel '{name}'; {suggest(name, names)}")
        return [name for name in names if name in chosen and self.plant != "sim"]
