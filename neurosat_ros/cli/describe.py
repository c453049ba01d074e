"""`neurosat check` and `neurosat list`."""

import inspect
import re
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from neurosat_ros.arrays import Array
from neurosat_ros.cli.common import SiOption, WheelsOption, console
from neurosat_ros.cli.describe_structure import describe_structure
from neurosat_ros.control.actuation.envelope import about_axes
from neurosat_ros.errors import UserError, suggest
from neurosat_ros.spec.base import Block
from neurosat_ros.spec.campaign import Campaign, load_campaign
from neurosat_ros.spec.idealised import ideal_in_a_line
from neurosat_ros.spec.kinds import KINDS, find, presets_by_name
from neurosat_ros.spec.orbit import EARTH_RADIUS
from neurosat_ros.spec.presets import locate, preset_names
from neurosat_ros.spec.satellite import GRAVITY, Bearing, Satellite, Wheel, load_satellite
from neurosat_ros.spec.scenario import Scenario, load_scenario
from neurosat_ros.spec.shown import SI, USUAL, Shown
from neurosat_ros.spec.yaml_file import read_yaml

ORBIT_SHOWN = 10_800  # s
_UNDATED = "with no epoch there is neither a Sun nor a magnetic field"
FASTEST_USUAL = 2100  # rad/s, 20,000 rpm


def _numbers(values: Array) -> str:
    return ", ".join(f"{value + 0:.4g}" for value in values)


def _describe_wheel(name: str, wheel: Wheel, shown: Shown) -> list[str]:
    lines = [
        f"{name}: axis [{_numbers(np.round(wheel.axis, 3))}], {wheel.max_torque * 1e3:.4g} mN m, "
        f"{wheel.max_speed * shown.speed.size:,.0f} {shown.speed.name}, "
        f"momentum {wheel.inertia * wheel.max_speed * 1e3:.4g} mN m s" + "; out of use" * (not wheel.enabled)
    ]
    if wheel.max_speed > FASTEST_USUAL:
        lines.append(f"  That is very fast. A bare number is rad/s; for rpm write `{wheel.max_speed:g} rpm`.")
    if wheel.stall_torque and wheel.no_load_speed:
        left = wheel.stall_torque * (1 - wheel.max_speed / wheel.no_load_speed)
        lines.append(
            f"  Its motor stalls at {wheel.stall_torque * 1e3:.4g} mN m, has {left * 1e3:.4g} left at that speed, and "
            f"runs free at {wheel.no_load_speed * shown.speed.size:,.0f} {shown.speed.name}."
        )
    return lines


def _describe_bearing(craft: Satellite, bearing: Bearing, torque: float) -> list[str]:
    """`torque` is the wheels' about their weakest axis."""
    offset = np.array(bearing.offset)
    if bearing.axis:  # only a tilt of the table lets gravity turn it
        offset = np.cross(bearing.axis, offset)
    pull, free = craft.mass * GRAVITY * np.linalg.norm(offset), craft.free_axes
    lines = []
    if pull:
        when = "if the axis lies flat" if bearing.axis else "at the worst tilt"
        share = f", {pull / torque:.0%} of what the wheels give" if torque else ""
        lines.append(f"Gravity on the offset: {pull * 1e3:.3g} mN m {when}{share}")
    if bearing.drag:
        moment = np.linalg.eigvalsh(free.T @ craft.inertia @ free)[0]
        lines.append(f"Drag halves a free spin in {np.log(2) * moment / bearing.drag:,.1f} s")
    return lines


def _describe_satellite(craft: Satellite, shown: Shown) -> list[str]:
    free, each = craft.free_axes, craft.per_wheel
    inertia, about = free.T @ craft.inertia @ free, "x, y, z" if free.shape[1] == 3 else "its axis"
    moments = "principal moments" if len(inertia) == 3 else f"turns about [{_numbers(free[:, 0].round(3))}] alone, with"
    lines = [craft.name] if craft.name else []
    lines.append(f"Mass {craft.mass:g} kg; {moments} {_numbers(np.linalg.eigvalsh(inertia))} kg m^2")
    for name, wheel in zip(craft.joint_names, craft.wheels, strict=True):
        lines += _describe_wheel(name, wheel, shown)
    axes = free.T @ craft.axes * each("enabled")
    torques = about_axes(axes * each("max_torque")) if craft.wheels else np.zeros(1)
    if craft.wheels:
        held = axes * each("inertia") * each("max_speed")
        top = about_axes(np.linalg.solve(inertia, held)) * shown.rate.size
        lines += [
            f"Torque about {about}:   {_numbers(1e3 * torques)} mN m",
            f"Momentum about {about}: {_numbers(1e3 * about_axes(held))} mN m s",
            f"Top rate about {about}: {_numbers(top)} {shown.rate.name}, from rest",
            f"May fail, one at a time: {', '.join(craft.joint_names[n] for n in craft.spare_wheels) or 'no wheel'}",
        ]
    lines += describe_structure(craft, shown)
    if craft.bearing:
        lines += _describe_bearing(craft, craft.bearing, torques.min())
    if (blind := craft.blind_axis()) is not None:
        lines.append(f"Open loop only: the wheels cannot turn the body about [{_numbers(blind.round(2))}]")
    lines += _describe_sensors(craft)
    if craft.magnetorquers:
        strongest = max(coil.max_dipole for coil in craft.magnetorquers)
        lines.append(f"{len(craft.magnetorquers)} magnetorquers: up to {30 * strongest:.3g} µN m each, in 30 µT")
    if craft.size and not any(craft.center_of_mass):
        lines.append("Drag and sunlight do not turn it, as center_of_mass is at the middle of its box")
    return lines + [f"{len(craft.thrusters)} thrusters"] * bool(craft.thrusters)


def _describe_sensors(craft: Satellite) -> list[str]:
    sensors = ["a star tracker"] * bool(craft.star_tracker)
    sensors += [f"{len(craft.sun_sensors)} sun sensors"] * bool(craft.sun_sensors)
    sensors += ["a magnetometer"] * craft.has_magnetometer
    lines = [f"Attitude from {', '.join(sensors)}"]
    if not craft.has_attitude_sensor:
        lines = ["No star tracker or sun sensors, so a perfect tracker is simulated"]
    elif not (craft.star_tracker or craft.has_magnetometer):
        lines = [f"{lines[0]} alone, which cannot tell the turn about the Sun's direction; list a magnetometer"]
    origins = {"sun": "the Sun", "earth": "the Earth's limb"}
    return lines + [
        f"Keep-out cone '{cone.name}': {np.degrees(cone.angle):.3g} deg from {origins[cone.body]}"
        for cone in craft.keep_out
    ]


def _describe_orbit(scenario: Scenario) -> str:
    from neurosat_ros.physics.environment import sky_of

    sky, seconds = sky_of(scenario), np.arange(0, ORBIT_SHOWN, 10.0)
    around = sky.at(seconds)
    heights = (np.linalg.norm(around.position, axis=1) - EARTH_RADIUS) / 1e3
    pole = np.cross(around.position[0], around.velocity[0])
    tilt = np.degrees(np.arccos(pole[2] / np.linalg.norm(pole)))
    lit = f"sunlit for {around.sunlit.mean():.0%}, from {sky.epoch:%Y-%m-%d %H:%M:%S} UTC" if sky.epoch else _UNDATED
    return f"Orbit, in its first 3 h: {heights.min():,.0f} to {heights.max():,.0f} km high, at {tilt:.1f} deg; {lit}"


def _describe_requirements(scenario: Scenario, shown: Shown) -> list[str]:
    if not (scenario.requirements and scenario.schedule):
        return []
    from neurosat_ros.studies.monte_carlo.requirements import words
    from neurosat_ros.studies.monte_carlo.requirements.dispersion import spread_in_words
    from neurosat_ros.studies.monte_carlo.requirements.study import Verification

    Verification(scenario=scenario, episodes=1, seed=0, mode="neural", controllers={}).check()
    lines = []
    for need in scenario.requirements:
        unit, size = words.unit_of(need, shown)
        lines.append(f"  {need.name}: at most {words.figure(need.limit * size)} {unit}: {words.in_words(need, shown)}")
    return ["Requirements:", *lines, f"Dispersed: {spread_in_words(scenario)}"]


def _describe_scenario(scenario: Scenario, shown: Shown) -> list[str]:
    control = f"{'manual' if scenario.manual else len(scenario.schedule)} setpoints, every {scenario.period:g} s"
    control = f"open loop, {len(scenario.commands or ())} commands" if scenario.setpoints is None else control
    length = f"{scenario.duration:g} s" if scenario.duration else "until stopped"
    return [
        f"Scenario: {length}; {control}; {len(scenario.real_faults)} faults",
        *([_describe_orbit(scenario)] if scenario.orbit else []),
        *filter(None, [scenario.stale_orbit]),
        *_describe_requirements(scenario, shown),
        *_describe_satellite(scenario.satellite, shown),
        ideal_in_a_line(scenario),
    ]


def _kind_of(source: str) -> str:
    presets, path = presets_by_name(), Path(source)
    if source.lower() in presets:
        return presets[source.lower()]
    if path.suffix.lower() in (".safetensors", ".onnx", ".pt", ".pth", ".pkl") or re.search(r"\.py(:\w+)?$", source):
        return "controller"
    if not (path.suffix or path.exists() or source.startswith("~")):
        raise UserError(f"{source}: no such file or preset; {suggest(source, presets)}")
    keys = read_yaml(find("input", path)).keys()
    if keys == {"wheels"}:
        return "layout"
    blocks: dict[str, type[Block]] = {"satellite": Satellite, "scenario": Scenario, "campaign": Campaign}
    return max(blocks, key=lambda kind: len(keys & blocks[kind].model_fields.keys()))


def check(
    file: Annotated[str, typer.Argument(help="A satellite, scenario, layout, campaign or model; or a preset's name.")],
    wheels: WheelsOption = "",
    si: SiOption = False,
) -> None:
    """Validate a file, and show what follows from it."""
    kind, shown = _kind_of(file), SI if si else USUAL
    if kind == "controller":
        from neurosat_ros.control.models.loading import load_model
        from neurosat_ros.control.models.policy_file import PolicyFile

        model = load_model(file)
        lines = [
            f"Model of method {model.method}, with {sum(array.size for array in model.weights.values()):,} numbers",
            f"Trained for: {model.coverage.plain()}",
            f"Made by: {model.command}",
        ]
        if isinstance(model, PolicyFile):
            lines = [model.in_words()]
    elif kind == "campaign":
        campaign = load_campaign(file)
        lines = [f"Campaign of {campaign.periods} periods an episode; suites: {', '.join(campaign.suites)}"]
    elif kind == "scenario":
        lines = _describe_scenario(load_scenario(file, wheels=wheels), shown)
    elif kind == "layout":
        lines = ["A wheel layout. On the 6u preset:", *_describe_satellite(load_satellite("6u", file), shown)]
    else:
        craft = load_satellite(file, wheels)
        lines = [*_describe_satellite(craft, shown), ideal_in_a_line(craft)]
    console.print("\n".join(lines))


def list_presets() -> None:
    """List the presets and controllers."""
    from neurosat_ros.control.models.registry import LAWS

    for kind in KINDS:
        console.print(f"{kind.capitalize()}s", style="bold")
        for name in preset_names(kind):
            console.print(f"  {name:24}{locate(kind, name).read_text().splitlines()[0].removeprefix('# ')}")
    console.print("Controllers", style="bold")
    for name in LAWS:
        try:
            summary = (inspect.getdoc(inspect.getmodule(LAWS[name])) or "").partition("\n")[0]
        except UserError as error:
            summary = str(error)
        console.print(f"  {name:24}{summary}")
