"""`neurosat new`."""

import json
import os
import re
from pathlib import Path
from typing import Annotated

import typer

from neurosat_ros.cli.common import console
from neurosat_ros.errors import UserError, suggest
from neurosat_ros.files import write_output
from neurosat_ros.spec.kinds import KINDS, find
from neurosat_ros.spec.presets import CONFIG, preset_names
from neurosat_ros.spec.satellite import load_satellite

_HEAD = """# A {kind}, begun from the {name} preset. `neurosat check` shows what follows from it.
# A bare number is SI, and any number may carry a unit: 6000 rpm, 7 mNm, 2 deg/s, 50 ms.
"""


def _offers(kind: str, text: str) -> str:
    """The paragraphs of the kind's template whose key the file does not have yet, as comments."""
    template = CONFIG / "templates" / f"{kind}.yaml"
    paragraphs = template.read_text("utf-8").strip().split("\n\n") if template.exists() else []
    keys = re.compile(r"^\w+:", re.MULTILINE)
    lacking = [part for part in paragraphs if not set(keys.findall(part)) & set(keys.findall(text))]
    return "".join("\n" + re.sub(r"(?m)^", "# ", part).replace("# # ", "## ") + "\n" for part in lacking)


def new(
    file: Annotated[Path, typer.Argument(help="The YAML file to create.")],
    preset: Annotated[str, typer.Option("--from", help="A satellite, scenario, layout or campaign preset.")] = "6u",
    satellite: Annotated[str, typer.Option(help="Of a scenario: the satellite that flies it.")] = "",
) -> None:
    """Start a commented file of your own from a preset."""
    kinds, name = {name: kind for kind in KINDS for name in preset_names(kind)}, preset.lower()
    if name not in kinds:
        raise UserError(f"--from {preset}: no such preset; {suggest(preset, kinds)}")
    text = find(kinds[name], name).read_text("utf-8")
    if satellite:
        if kinds[name] != "scenario" or "true_satellite:" in text:
            raise UserError("--satellite needs a scenario that any satellite can fly, as in --from steps")
        load_satellite(satellite)
        named = satellite if satellite.lower() in kinds else os.path.relpath(find("satellite", satellite), file.parent)
        text = re.sub(r"(?m)^satellite:.*", lambda _: f"satellite: {json.dumps(named, ensure_ascii=False)}", text)
    write_output(file, (_HEAD.format(kind=kinds[name], name=name) + text + _offers(kinds[name], text)).encode(), "new")
    console.print(f"Wrote {file}. Edit it, then run: neurosat check {file}")
