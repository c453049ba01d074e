"""Find the file that a user names, or say what they have named in its place."""

from importlib import import_module
from pathlib import Path

from neurosat_ros.errors import UserError
from neurosat_ros.spec.presets import locate, preset_names

KINDS = ("satellite", "scenario", "layout", "campaign")
_OTHER_FILES = {
    ".safetensors": "a controller's model",
    ".onnx": "a policy",
    ".py": "Python code",
    ".csv": "a table",
    ".mcap": "a bag",
}
_OPTIONS = {"layout": "wheels"}


def presets_by_name() -> dict[str, str]:
    """The kind of each. The controllers are only looked up, for a message: nothing here depends on them."""
    controllers = dict.fromkeys(import_module("neurosat_ros.control.models.registry").LAWS, "controller")
    return controllers | {name: kind for kind in KINDS for name in preset_names(kind)}


def find(kind: str, source: str | Path, folder: Path = Path()) -> Path:
    if not isinstance(source, str | Path):
        raise UserError(f"{kind}: give a preset's name or a path, not a {type(source).__name__}")
    try:
        path = locate(kind, source, folder)
    except UserError:
        if other := presets_by_name().get(str(source).lower()):
            option = _OPTIONS.get(other, other)
            raise UserError(
                f"'{source}' is a {other}, not a {kind}; give it as `{option}`, and for the {kind} a file or one of "
                + ", ".join(preset_names(kind))
            ) from None
        raise
    except (OSError, RuntimeError, ValueError) as error:
        raise UserError(f"{kind} {str(source)[:100]!r}: no such file ({getattr(error, 'strerror', error)})") from None
    if other := _OTHER_FILES.get(path.suffix.lower()):
        raise UserError(f"{path}: is {other}, not a {kind} file")
    return path
