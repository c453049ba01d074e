"""The satellite file. All is SI, in the body frame."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from neurosat_ros.arrays import Floats
from neurosat_ros.spec import units as u
from neurosat_ros.spec.attitude_sensors import (
    MAX_SUN_SENSORS,
    AssumedMagnetometer,
    Magnetometer,
    StarTracker,
    SunSensor,
)
from neurosat_ros.spec.base import (
    UNTURNED,
    ZERO,
    Block,
    Direction,
    NonNegative,
    Positive,
    Quaternion,
    RosName,
    Triple,
    validate,
)
from neurosat_ros.spec.devices import Magnetorquer
from neurosat_ros.spec.keep_out import MAX_CONES, Cone
from neurosat_ros.spec.kinds import find
from neurosat_ros.spec.mass import check_inertia, mass_properties
from neurosat_ros.spec.shorthands import ENTRY_NAMES, MOTOR_LIMITS, inertia_tensor, laid_out, symmetric, wheel_figures
from neurosat_ros.spec.structure import MAX_MODES, StructuralMode
from neurosat_ros.spec.uncertainty import Uncertainty
from neurosat_ros.spec.yaml_file import TYPED_BYTES, read_yaml

MAX_WHEELS = 32
MAX_DELAY = 10.0  # s
GRAVITY = 9.80665  # m/s^2, on a bearing
OVERSPEED = 1.25  # of a wheel's top speed; a speed beyond is in a wrong unit
LEAST_HUB_SHARE = 0.01  # of the inertia about any axis, that rotors and modes must leave to the body itself
LARGEST_SCALE_ERROR = 0.5  # a gyro that is off by more has a percentage without its sign
_OF_SCENARIOS = ("satellite", "true_satellite", "duration", "period", "setpoints", "commands", "initial", "faults")


class Wheel(Block):
    axis: Direction
    max_torque: Positive[u.Torque]
    max_speed: Positive[u.Rate]  # relative to the body
    max_momentum: Positive[u.Momentum] | None = Field(None, exclude=True)  # at max_speed; stands in for it, or inertia
    inertia: Positive[u.Inertia]  # of the rotor, about its axis
    name: str | None = None  # of its joint
    gain: NonNegative[u.Number] = 1.0  # delivered over commanded torque
    coulomb_friction: NonNegative[u.Torque] = 0.0
    viscous_friction: NonNegative[u.Momentum] = 0.0  # N m per rad/s
    breakaway_friction: NonNegative[u.Torque] = 0.0  # holds a stopped wheel; at least the Coulomb friction
    lag: NonNegative[u.Time] = 0.0  # the motor's time constant
    delay: Annotated[u.Time, Field(ge=0, le=MAX_DELAY)] = 0.0  # from command to motor
    torque_resolution: NonNegative[u.Torque] = 0.0
    speed_noise: NonNegative[u.Rate] = 0.0  # standard deviation of a reading
    speed_resolution: NonNegative[u.Rate] = 0.0
    stall_torque: Positive[u.Torque] | None = None  # of a motor driven by PWM, at full duty
    no_load_speed: Positive[u.Rate] | None = None  # likewise
    dead_band: Annotated[u.Number, Field(ge=0, lt=1)] = 0.0  # the duty below which that motor gives nothing
    idle_speed: u.Rate = 0.0  # where control keeps it, as far as that leaves the body alone
    enabled: bool = True  # if not, it gets no torque
    idle_power: NonNegative[u.Power] = 0.0  # electrical, with no torque
    peak_power: Positive[u.Power] | None = None  # at full torque and speed
    static_imbalance: NonNegative[u.MassMoment] = 0.0
    dynamic_imbalance: NonNegative[u.Inertia] = 0.0
    position: Triple[u.Length] = ZERO  # in the frame of center_of_mass
    imbalance_direction: Direction | None = None  # of the heavy side at time 0; drawn by the seed unless given

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        return wheel_figures(data)

    def superseded(self, changes: Mapping[str, Any]) -> set[str]:
        derived = {
            limit
            for limit, (figure, _, share) in MOTOR_LIMITS.items()
            if changes.get(figure) is not None and getattr(self, limit) == share * (getattr(self, figure) or 0)
        }
        if "max_momentum" in changes:
            derived.add("max_speed" if "inertia" in changes else "inertia")
        return derived

    @property
    def fastest_reading(self) -> float:
        """rad/s"""
        return OVERSPEED * (self.no_load_speed or self.max_speed)

    @model_validator(mode="after")
    def _within_the_motor(self) -> "Wheel":
        if (self.stall_torque is None) != (self.no_load_speed is None):
            raise ValueError("give both stall_torque and no_load_speed, or neither")
        for limit, (figure, _, _) in MOTOR_LIMITS.items():
            if getattr(self, limit) > (getattr(self, figure) or np.inf):
                raise ValueError(f"{limit} exceeds {figure}, which the motor cannot; check the units")
        if abs(self.idle_speed) >= self.max_speed:
            raise ValueError("idle_speed must be below max_speed; a bare number is rad/s, so write rpm if it is that")
        if self.imbalance_direction and np.linalg.norm(np.cross(self.axis, self.imbalance_direction)) < 1e-3:
            raise ValueError("imbalance_direction lies along the axis; it must point across it, to the heavy side")
        return self


class Gyro(Block):
    noise_density: NonNegative[u.NoiseDensity] = 0.0  # angle random walk, rad/sqrt(s)
    noise: NonNegative[u.Rate] = 0.0  # standard deviation of a reading, whatever the period
    bias: Triple[u.Rate] = ZERO
    bias_walk: NonNegative[u.WalkDensity] = 0.0  # rad/s/sqrt(s)
    resolution: NonNegative[u.Rate] = 0.0
    range: Positive[u.Rate] | None = None
    period: Annotated[u.Period, Field(ge=1e-4)] | None = None  # between readings; the controller's unless given
    bandwidth: Positive[u.Frequency] | None = None  # Hz, of a first-order filter
    delay: Annotated[u.Time, Field(ge=0, le=MAX_DELAY)] = 0.0  # from the motion to its reading
    scale_error: Triple[u.Number] = ZERO  # one number serves all three axes
    misalignment: Triple[u.Angle] = ZERO  # the rotation vector that turns the body's axes into the gyro's

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        if isinstance(data.get("scale_error"), int | float | str):
            data["scale_error"] = [data["scale_error"]] * 3
        return data

    @model_validator(mode="after")
    def _plausible(self) -> "Gyro":
        worst = max(self.scale_error, key=abs)
        if abs(worst) >= LARGEST_SCALE_ERROR:
            raise ValueError(f"scale_error is a ratio below {LARGEST_SCALE_ERROR}; write `{worst:g} %` if it is that")
        if max(map(abs, self.misalignment)) > np.pi:
            raise ValueError("misalignment is in radians unless it has a unit, and at most half a turn")
        return self

    @property
    def lag(self) -> float:
        """The filter's time constant, s."""
        return 1 / (2 * np.pi * self.bandwidth) if self.bandwidth else 0.0

    def readings_in(self, period: float) -> int:
        """How many are averaged for one sample of a controller."""
        return max(round(period / self.period), 1) if self.period else 1

    def mean_noise(self, period: float) -> float:
        """The standard deviation of their mean, rad/s."""
        return float(np.hypot(self.noise / np.sqrt(self.readings_in(period)), self.noise_density / np.sqrt(period)))

    def white_noise(self, period: float) -> float:
        """That of the rate which a law is given: the mean, carried forward to its last reading. rad/s"""
        lead = (1 - 1 / self.readings_in(period)) / 2
        return self.mean_noise(period) * float(np.hypot(1 + lead, lead))


class Control(Block):
    bandwidth: Positive[u.Frequency] | None = None  # Hz; a ceiling for every law


class Thruster(Block):
    position: Triple[u.Length]
    direction: Direction  # of the force on the satellite
    max_force: Positive[u.Force]


class MassPoint(Block):
    mass: Positive[u.Mass]
    position: Triple[u.Length]


class Bearing(Block):
    """An air bearing or a table. The satellite's `inertia` is then about its pivot, and gravity along inertial -z."""

    axis: Direction | None = None  # it turns about this alone; about all three if left out
    offset: Triple[u.Length] = ZERO  # of the centre of mass from the pivot
    drag: NonNegative[u.Momentum] = 0.0  # N m per rad/s
    max_tilt: Positive[u.Angle] | None = None  # of the body's z axis from the vertical, at the hard stop

    @field_validator("max_tilt")
    @classmethod
    def _less_than_upside_down(cls, tilt: float | None) -> float | None:
        if tilt and tilt > np.pi / 2 + 1e-9:
            raise ValueError("must be at most 90 deg; a bare number is in rad")
        return tilt


class Driver(Block):
    """How real wheels and a real gyro are reached. Topics are relative to the namespace."""

    command: Literal["wheel_torque", "effort", "velocity", "duty"] = "wheel_torque"  # the others: Float64MultiArray
    command_topic: RosName = "commands"  # of those others
    states_topic: RosName = "wheel_states"
    rate: Literal["attitude_rate", "imu"] = "attitude_rate"
    rate_topic: RosName = "rate"
    field_topic: RosName = "imu/mag"  # of a MagneticField, for a satellite with magnetorquers
    coil_topic: RosName = "coil_commands"  # of a Float64MultiArray, A m^2 for each of those
    mounting: Quaternion = UNTURNED  # takes the gyro's and the magnetometer's vectors to the body's
    timeout: Positive[u.Time] | None = None  # after which a reading or a command is stale
    resume: bool = False  # real wheels go on by themselves after a restart or a long silence
    holds_last_command: bool | None = None  # only a note: every real driver gets a watchdog

    @model_validator(mode="after")
    def _coils_apart(self) -> "Driver":
        """Dipoles on the wheels' topic would be taken for torques."""
        topics = [self.command_topic, self.states_topic, self.rate_topic, self.field_topic, self.coil_topic]
        names = [topic.strip("/") for topic in topics]
        for key, name in zip(("field_topic", "coil_topic"), names[-2:], strict=True):
            if not name or names.count(name) > 1:
                raise ValueError(f"{key} needs a topic of its own")
        return self

    def stale_after(self, period: float) -> float:
        return self.timeout or max(3 * period, 0.15)


class Satellite(Block):
    ADVICE: ClassVar[dict[str, str]] = {
        **dict.fromkeys(_OF_SCENARIOS, "it belongs in a scenario file, and this is read as a satellite file"),
        **dict.fromkeys(("layout", "tilt"), "it belongs under `wheels`, with one wheel's figures"),
    }

    name: str | None = None  # for titles
    mass_points: tuple[MassPoint, ...] = Field((), exclude=True)  # stand in for the next three
    mass: Positive[u.Mass]
    # Of the whole satellite with its wheels locked, about the centre of mass.
    inertia: Annotated[Triple[Triple[u.Inertia]], AfterValidator(symmetric)]
    center_of_mass: Triple[u.Length] = ZERO  # in the frame of the thrusters' positions
    wheels: Annotated[tuple[Wheel, ...], Field(max_length=MAX_WHEELS)] = ()
    thrusters: tuple[Thruster, ...] = ()
    modes: Annotated[tuple[StructuralMode, ...], Field(max_length=MAX_MODES)] = ()
    gyro: Gyro = Gyro()
    control: Control = Control()
    max_rate: Positive[u.Rate] | None = None  # the size of the body rate that control must stay within
    driver: Driver = Driver()
    uncertainty: Uncertainty | None = None  # written by `neurosat identify`
    bearing: Bearing | None = None
    star_tracker: StarTracker | None = None
    sun_sensors: Annotated[tuple[SunSensor, ...], Field(max_length=MAX_SUN_SENSORS)] = ()
    magnetometer: Magnetometer = AssumedMagnetometer()
    keep_out: Annotated[tuple[Cone, ...], Field(max_length=MAX_CONES)] = ()
    magnetorquers: Annotated[tuple[Magnetorquer, ...], Field(max_length=MAX_WHEELS)] = ()
    residual_dipole: Triple[u.Dipole] = ZERO
    size: Triple[Positive[u.Length]] | None = None  # a box around the origin of center_of_mass, for drag and sunlight

    @classmethod
    def gather(cls, data: dict[str, Any]) -> dict[str, Any]:
        entries = {key: value for key, value in data.items() if str(key).capitalize() in ENTRY_NAMES}
        if entries and data.get("inertia") is not None:
            raise ValueError(f"give inertia or {min(entries)}, not both")
        return {key: x for key, x in data.items() if key not in entries} | {"inertia": entries} if entries else data

    @classmethod
    def expand(cls, data: dict[str, Any]) -> dict[str, Any]:
        points, inertia = data.get("mass_points"), data.get("inertia")
        if points and isinstance(points, list):
            if given := data.keys() & {"mass", "inertia", "center_of_mass"}:
                raise ValueError(f"give mass_points or {min(given)}, not both")
            parsed = [validate(MassPoint, point, f"mass_points[{n}]") for n, point in enumerate(points)]
            mass, centre, tensor = mass_properties(
                np.array([point.mass for point in parsed]), np.array([point.position for point in parsed])
            )
            data |= {"mass": mass, "center_of_mass": centre.tolist(), "inertia": tensor.tolist()}
        elif inertia is not None:
            bearing = data.get("bearing") or {}
            one_axis = bool(bearing.get("axis") if isinstance(bearing, dict) else getattr(bearing, "axis", None))
            data["inertia"] = inertia_tensor(inertia, one_axis)
        if isinstance(data.get("wheels"), dict):
            data["wheels"] = laid_out(data["wheels"])
        return data

    def superseded(self, changes: Mapping[str, Any]) -> set[str]:
        return {"mass", "inertia", "center_of_mass"} if "mass_points" in changes else set()

    def changed(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """`wheels` may also be a layout's name or file, or a layout with a tilt."""
        if isinstance(layout := changes.get("wheels"), str | Path):
            return with_layout(self, layout).changed({key: x for key, x in changes.items() if key != "wheels"})
        if isinstance(layout, dict) and "layout" in layout and self.wheels:
            first = self.wheels[0].changed({key: x for key, x in layout.items() if key not in ("layout", "tilt")})
            wheels = first | {"imbalance_direction": None} | layout | {"axis": None, "name": layout.get("name")}
            changes = {"uncertainty": None, **changes, "wheels": wheels}
        return super().changed(changes)

    @field_validator("modes")
    @classmethod
    def _by_coupling(cls, modes: tuple[StructuralMode, ...], info: ValidationInfo) -> tuple[StructuralMode, ...]:
        inertia = np.array(info.data.get("inertia", np.zeros((3, 3))))
        if np.linalg.eigvalsh(inertia + inertia.T)[0] <= 0:  # it is refused by its own message
            return modes
        return tuple(mode.coupled_to(inertia) for mode in modes)

    @model_validator(mode="after")
    def _physical(self) -> "Satellite":
        inertia = np.array(self.inertia)
        check_inertia(inertia)
        rotors = (self.axes * self.per_wheel("inertia")) @ self.axes.T
        available = (1 - LEAST_HUB_SHARE) * inertia - rotors
        if np.linalg.eigvalsh(available)[0] <= 0:
            raise ValueError("the rotors' inertia exceeds the satellite's, which must include them; check the units")
        if self.modes and np.linalg.eigvalsh(available - self.mode_couplings @ self.mode_couplings.T)[0] <= 0:
            taken = np.linalg.eigvalsh(self.mode_couplings.T @ np.linalg.solve(inertia, self.mode_couplings))[-1]
            raise ValueError(
                f"modes: they take {taken:.0%} of the inertia about one axis, and leave the hub none; "
                "`inertia` is that of the whole satellite with its panels, and a coupling is in sqrt(kg) m"
            )
        if len(set(self.joint_names)) < len(self.wheels):
            raise ValueError("two wheels have the same name")
        if len(set(self.cone_names)) < len(self.keep_out):
            raise ValueError("two keep_out cones have the same name")
        if self.uncertainty and len(self.uncertainty.wheels) not in (0, len(self.wheels)):
            raise ValueError(f"uncertainty.wheels: give one entry for each of the {len(self.wheels)} wheels, or none")
        if self.driver.command == "duty" and any(wheel.stall_torque is None for wheel in self.wheels):
            raise ValueError("driver.command is duty, so each wheel needs its stall_torque and no_load_speed")
        return self

    def identity(self) -> dict[str, Any]:
        """What a digest is taken of: `plain`, less the ideal sensors that are assumed whether listed or not."""
        assumed = () if self.sun_sensors else ("star_tracker", "magnetometer")
        return {key: value for key, value in self.plain().items() if key not in assumed or value}

    @property
    def has_attitude_sensor(self) -> bool:
        """If the file lists none, a perfect star tracker is assumed, and no verdict on the attitude can be given."""
        return bool(self.star_tracker or self.sun_sensors)

    @property
    def has_tracker(self) -> bool:
        """Whether readings of the whole attitude come: from the tracker that is listed, or one that is assumed."""
        return bool(self.star_tracker or not self.sun_sensors)

    @property
    def has_magnetometer(self) -> bool:
        """Whether the file lists one."""
        return not isinstance(self.magnetometer, AssumedMagnetometer)

    @property
    def tracker(self) -> StarTracker:
        """The one that is listed, or else a perfect one."""
        return self.star_tracker or StarTracker()

    @property
    def axes(self) -> Floats:
        """(3, wheels)"""
        return self.per_wheel("axis").reshape(-1, 3).T

    @property
    def mode_frequencies(self) -> Floats:
        """(modes,) Hz, with the hub held."""
        return np.array([mode.frequency for mode in self.modes], float)

    @property
    def mode_dampings(self) -> Floats:
        """(modes,) ratios."""
        return np.array([mode.damping for mode in self.modes], float)

    @property
    def mode_couplings(self) -> Floats:
        """(3, modes) sqrt(kg) m"""
        return np.array([mode.coupling for mode in self.modes], float).reshape(-1, 3).T

    @property
    def unbalanced(self) -> bool:
        return any(wheel.static_imbalance or wheel.dynamic_imbalance for wheel in self.wheels)

    @property
    def joint_names(self) -> list[str]:
        return [wheel.name or f"wheel_{index}" for index, wheel in enumerate(self.wheels)]

    @property
    def cone_names(self) -> list[str]:
        return [cone.name for cone in self.keep_out]

    @property
    def rate_limit(self) -> float:
        """A gyro at the end of its range would blind the controller, so that is a limit too."""
        return min(self.max_rate or np.inf, self.gyro.range or np.inf)

    @property
    def free_axes(self) -> Floats:
        """(3, 1 or 3): orthonormal axes about which the body can turn."""
        return np.array([self.bearing.axis]).T if self.bearing and self.bearing.axis else np.eye(3)

    def per_wheel(self, key: str) -> Floats:
        return np.array([getattr(wheel, key) for wheel in self.wheels], float)

    @property
    def max_tilt(self) -> float | None:
        return self.bearing.max_tilt if self.bearing else None

    def blind_axis(self, without: int | None = None) -> Floats | None:
        """A free axis about which the enabled wheels, less one if it is given, cannot turn the body."""
        used = [index for index, wheel in enumerate(self.wheels) if wheel.enabled and index != without]
        axes = self.free_axes.T @ self.axes[:, used]
        strengths, directions = np.linalg.eigh(axes @ axes.T)
        weakest = self.free_axes @ directions[:, 0]
        return weakest * np.sign(weakest[np.abs(weakest).argmax()]) if strengths[0] < 1e-4 else None

    @property
    def spare_wheels(self) -> list[int]:
        """The wheels of which any one may fail."""
        return [n for n, wheel in enumerate(self.wheels) if wheel.enabled and self.blind_axis(without=n) is None]


class Layout(Block):
    wheels: Annotated[tuple[dict[str, Any], ...], Field(max_length=MAX_WHEELS)]


def with_layout(satellite: Satellite, layout: str | Path) -> Satellite:
    """Replace the wheels. A layout's wheel that gives only an axis (and a name) is a copy of the satellite's first."""
    path = find("layout", layout)
    not_copied = dict.fromkeys(("name", "enabled", "imbalance_direction"))
    template = satellite.wheels[0].plain() | not_copied if satellite.wheels else {}
    wheels = validate(Layout, read_yaml(path, TYPED_BYTES), path).wheels
    filled = [template | wheel if wheel.keys() <= {"axis", "name"} else wheel for wheel in wheels]
    data: dict[str, Any] = satellite.plain() | {"wheels": filled}
    data.get("uncertainty", {}).pop("wheels", None)  # it was measured on the old ones
    return validate(Satellite, data, path)


def load_satellite(source: str | Path | Satellite, wheels: str | Path | None = None) -> Satellite:
    """Read a satellite from a preset's name or a file; `wheels` names a layout to replace its own."""
    if isinstance(source, Satellite):
        satellite = source
    else:
        path = find("satellite", source)
        satellite = validate(Satellite, read_yaml(path, TYPED_BYTES), path, typed=True)
    return with_layout(satellite, wheels) if wheels else satellite
