"""What the commands share: the console, progress bars, and the options of a run."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer
from rich.console import Console

from neurosat_ros.spec.options import Options

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)

SatelliteOption = Annotated[str, typer.Option(help="A preset's name or a file.")]
WheelsOption = Annotated[str, typer.Option(help=Options.model_fields["wheels"].description)]
PeriodOption = Annotated[str, typer.Option(help="Of the controller, s.")]
SiOption = Annotated[bool, typer.Option("--si", help="Show rad/s and radians, not deg/s, degrees and rpm.")]
SeedOption = Annotated[int, typer.Option(min=0, max=2**31, help="Of all random numbers.")]


def read_period(text: str) -> float:
    return Options.read({"period": text}).period or 0.1


def run_options(*left_out: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command's `**given` an option for each field of `Options`, so that they cannot drift apart."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        parameters = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
        for name, field in Options.model_fields.items():
            if name not in left_out:
                flag = isinstance(field.default, bool)
                option: Any = typer.Option(help=field.description, show_default=False)
                annotation = Annotated[bool, option] if flag else Annotated[str, option]
                default = field.default if flag else ""
                parameters.append(
                    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
                )
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return command

    return decorate
