"""`neurosat check` and `neurosat list`."""

import inspect
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from neurosat_ros.arrays import Floats
from neurosat_ros.cli.common import WheelsOption, console
from neurosat_ros.errors import UserError, suggest
from neurosat_ros.spec.campaign import load_campaign
from neurosat_ros.spec.presets import locate, preset_names
from neurosat_ros.spec.satellite import Satellite, load_satellite
from neurosat_ros.spec.scenario import Scenario, load_scenario
from neurosat_ros.spec.yaml_file import read_yaml

KINDS = ("satellite", "scenario", "layout", "campaign")
FASTEST_USUAL = 2100  # rad/s, 20,000 rpm


def _about_axes(effect: Floats) -> Floats:
    """The most that wheels within plus or minus one give about each body axis alone."""
    from scipy.optimize import linprog

    count, size = effect.shape[1], np.abs(effect).max()
    programs = [
        linprog(
            [0] * count + [-1],
            A_eq=np.column_stack([effect / size, -axis]),
            b_eq=np.zeros(3),
            bounds=[(-1, 1)] * count + [(0, None)],
        )
        for axis in np.eye(3)
    ]
    return size * np.array([program.x[-1] for program in programs])


def _numbers(values: Floats) -> str:
    return ", ".join(f"{value + 0:.4g}" for value in values)


def _describe_satellite(craft: Satellite) -> list[str]:
    from neurosat_ros.control.model import require_three_axes

    inertia, each = np.array(craft.inertia), craft.per_wheel
    lines = [f"Mass {craft.mass:g} kg; principal moments {_numbers(np.linalg.eigvalsh(inertia))} kg m^2"]
    for name, wheel in zip(craft.joint_names, craft.wheels, strict=True):
        lines.append(
            f"{name}: axis [{_numbers(np.round(wheel.axis, 3))}], {wheel.max_torque * 1e3:.4g} mN m, "
            f"{wheel.max_speed:.4g} rad/s ({wheel.max_speed * 30 / np.pi:,.0f} rpm), "
            f"momentum {wheel.inertia * wheel.max_speed * 1e3:.4g} mN m s"
        )
        if wheel.max_speed > FASTEST_USUAL:
            lines.append(f"  That is very fast. A bare number is rad/s; for rpm write `{wheel.max_speed:g} rpm`.")
    if craft.wheels:
        held = craft.axes * each("inertia") * each("max_speed")
        top = _about_axes(np.linalg.solve(inertia, held))
        lines += [
            f"Torque about x, y, z:   {_numbers(1e3 * _about_axes(craft.axes * each('max_torque')))} mN m",
            f"Momentum about x, y, z: {_numbers(1e3 * _about_axes(held))} mN m s",
            f"Top rate about x, y, z: {_numbers(top)} rad/s ({_numbers(np.degrees(top))} deg/s), from rest",
            f"May fail, one at a time: {', '.join(craft.joint_names[n] for n in craft.spare_wheels) or 'no wheel'}",
        ]
    try:
        require_three_axes(craft)
    except UserError as error:
        lines.append(f"Open loop only: {error}")
    return lines + [f"{len(craft.thrusters)} thrusters"] * bool(craft.thrusters)


def _describe_scenario(scenario: Scenario) -> list[str]:
    control = f"{'manual' if scenario.manual else len(scenario.schedule)} setpoints, every {scenario.period:g} s"
    control = f"open loop, {len(scenario.commands or ())} commands" if scenario.setpoints is None else control
    length = f"{scenario.duration:g} s" if scenario.duration else "until stopped"
    return [
        f"Scenario: {length}; {control}; {len(scenario.real_faults)} faults",
        *_describe_satellite(scenario.satellite),
    ]


def _kind_of(source: str) -> str:
    from neurosat_ros.control.registry import LAWS

    presets = dict.fromkeys(LAWS, "model") | {name: kind for kind in KINDS for name in preset_names(kind)}
    if source.lower() in presets:
        return presets[source.lower()]
    path = Path(source).expanduser()
    if not path.exists():
        raise UserError(f"{source}: no such file" + ("" if path.suffix else f" or preset; {suggest(source, presets)}"))
    if path.suffix.lower() in (".safetensors", ".pt", ".pth", ".pkl"):
        return "model"
    keys = read_yaml(path).keys()
    if keys & Scenario.model_fields.keys():
        return "scenario"
    return "campaign" if "suites" in keys else "layout" if keys == {"wheels"} else "satellite"


def check(
    file: Annotated[str, typer.Argument(help="A satellite, scenario, layout, campaign or model; or a preset's name.")],
    wheels: WheelsOption = "",
) -> None:
    """Validate a file, and show what follows from it."""
    from neurosat_ros.control.loading import load_model

    kind = _kind_of(file)
    if kind == "model":
        model = load_model(file)
        lines = [
            f"Model of method {model.method}, with {sum(array.size for array in model.weights.values()):,} numbers",
            f"Trained for: {model.coverage.plain()}",
            f"Made by: {model.command}",
        ]
    elif kind == "campaign":
        campaign = load_campaign(file)
        lines = [f"Campaign of {campaign.periods} periods an episode; suites: {', '.join(campaign.suites)}"]
    elif kind == "scenario":
        lines = _describe_scenario(load_scenario(file, wheels=wheels))
    elif kind == "layout":
        lines = ["A wheel layout. On the 6u preset:", *_describe_satellite(load_satellite("6u", file))]
    else:
        lines = _describe_satellite(load_satellite(file, wheels))
    console.print("\n".join(lines))


def list_presets() -> None:
    """List the presets and controllers."""
    from neurosat_ros.control.registry import LAWS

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
