"""`neurosat steer`, `arm`, `stop` and `status`: operate a graph that is running."""

import math
import re
from collections.abc import Iterable
from typing import Annotated, Any

import numpy as np
import typer

from neurosat_ros.cli.common import SiOption, console
from neurosat_ros.control.safety.modes import State
from neurosat_ros.errors import UserError
from neurosat_ros.spec.base import normalised
from neurosat_ros.spec.options import Options
from neurosat_ros.spec.shown import SI, USUAL, Unit
from neurosat_ros.units import to_si

Namespace = Annotated[str, typer.Option(help="That of the run.", show_default=False)]
Network = Annotated[str, typer.Option(help=Options.model_fields["network"].description)]
Wait = Annotated[float, typer.Option(min=0, help="For an answer, s.")]
WAIT = 10.0
QUATERNION = Unit("(x, y, z, w)", 1.0)
_QUANTITY = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)((?:\S*\s+(?![-+.\d]))*\S*)")  # and its unit
NEGATIVE_NUMBERS = {"ignore_unknown_options": True}  # or -1 would be taken for an option


def _connected(namespace: str, network: str, wait: float) -> Any:
    from neurosat_ros.nodes.remote import connected

    options = Options.read({"namespace": namespace, "network": network})
    return connected(options.namespace, options.network, wait)


def read_rate(words: list[str]) -> list[float]:
    """Three rates. A unit that follows the last alone is that of all three."""
    text = " ".join(words).strip("[]() ")
    if "," in text and text.count(",") != 2:
        raise UserError(f"'{text}': write a decimal point, and commas only between the three rates")
    pairs = _QUANTITY.findall(text.replace(",", " ").replace("]", " ") + " ")
    if len(pairs) != 3 or not _QUANTITY.match(text + " "):
        raise UserError(f"'{text}': give three rates, about x, y and z, such as: 0 0 1 deg/s")
    units = [unit.strip() for _, unit in pairs]
    units = units[2:] * 3 if not any(units[:2]) else units
    if any(units) and any(float(number) and not unit for (number, _), unit in zip(pairs, units, strict=True)):
        raise UserError(f"'{text}': give a unit after each rate, or only after the last")
    try:
        return [to_si(f"{number} {unit}".strip(), "rad/s") for (number, _), unit in zip(pairs, units, strict=True)]
    except ValueError as error:
        raise UserError(f"rate: {error}") from None


def read_attitude(words: list[str]) -> tuple[float, ...]:
    text = " ".join(words).strip("[]() ")
    if len(parts := text.replace(",", " ").split()) != 4 or text.count(",") not in (0, 3):
        raise UserError(f"'{text}': give the four numbers of a quaternion, x y z w, such as: 0 0 0.7071 0.7071")
    try:
        return normalised(tuple(to_si(part, "") for part in parts))
    except ValueError as error:
        raise UserError(f"attitude: {error}") from None


def _shown(values: Iterable[float], unit: Unit) -> str:
    return f"[{', '.join('-' if math.isnan(x) else f'{x * unit.size + 0:.4g}' for x in values)}] {unit.name}"


def steer(
    rate: Annotated[list[str], typer.Argument(help="About x, y and z, such as: 0 0 1 deg/s. Without a unit, rad/s.")],
    attitude: Annotated[bool, typer.Option("--attitude", help="The numbers are a quaternion: x y z w.")] = False,
    namespace: Namespace = "",
    network: Network = "local",
    wait: Wait = WAIT,
) -> None:
    """Give a running graph a rate or an attitude to hold. Its scenario must be manual."""
    setpoint = np.array(read_attitude(rate) if attitude else read_rate(rate))
    with _connected(namespace, network, wait) as remote:
        remote.steer(setpoint)
        console.print(f"Setpoint: {_shown(setpoint, QUATERNION if attitude else USUAL.rate)}")


def arm(namespace: Namespace = "", network: Network = "local", wait: Wait = WAIT) -> None:
    """Undo a stop, after which control begins at the next setpoint; or take back a sensor that was out."""
    with _connected(namespace, network, wait) as remote:
        console.print(remote.arm())


def stop(namespace: Namespace = "", network: Network = "local", wait: Wait = WAIT) -> None:
    """Zero the torque of a running graph, until it is armed."""
    with _connected(namespace, network, wait) as remote:
        console.print(remote.stop())


def status(namespace: Namespace = "", network: Network = "local", wait: Wait = WAIT, si: SiOption = False) -> None:
    """Show a running graph's state, who is in command, and why."""
    units = SI if si else USUAL
    with _connected(namespace, network, wait) as remote:
        now = remote.status()
        setpoint = "none" if np.isnan(now.setpoint).all() else _shown(now.setpoint, units.rate)
        if np.isfinite(now.attitude_setpoint).all():
            off = f"{now.pointing_error * units.angle.size:.3g} {units.angle.name} off"
            setpoint = f"{_shown(now.attitude_setpoint, QUATERNION)}, " + (off if now.pointing_error >= 0 else "unread")
        console.print(f"State:      {State(now.state).name.lower()}")
        console.print(f"In command: {now.commander} ({now.reason})")
        console.print(f"Mode:       {now.mode}" + ", in shadow: nothing is commanded" * now.shadow)
        console.print(f"Setpoint:   {setpoint}" + ", out of reach" * now.setpoint_limited)
        console.print(f"Rate:       {_shown(now.rate, units.rate)}")
        wheels = zip(now.wheel_names, now.wheel_speeds, now.wheel_health, now.wheel_enabled, strict=True)
        for name, speed, health, enabled in wheels:
            turning = "no reading" if math.isnan(speed) else f"{speed * units.speed.size:.0f} {units.speed.name}"
            console.print(f"{name + ':':11} {turning}, " + (f"health {health:.0%}" if enabled else "out of use"))
