"""Find a file from a preset's name or a path."""

from pathlib import Path

from neurosat_ros.errors import UserError, suggest

_PACKAGE = Path(__file__).parents[1]
# pip and colcon put a copy of config/ inside the package. In a checkout it lies beside it.
CONFIG = _PACKAGE / "config" if (_PACKAGE / "config").is_dir() else _PACKAGE.parent / "config"


def preset_names(kind: str) -> list[str]:
    """`kind` is satellite, scenario, layout or campaign."""
    return sorted(path.stem for path in (CONFIG / f"{kind}s").glob("*.yaml"))


def locate(kind: str, source: str | Path, folder: Path = Path()) -> Path:
    """A bare word that names a preset is that preset; anything else is a path from `folder`."""
    names = preset_names(kind)
    if isinstance(source, str) and source.lower() in names:
        return CONFIG / f"{kind}s" / f"{source.lower()}.yaml"
    path = folder / Path(source).expanduser()
    if not path.exists():
        hint = "" if path.suffix or len(Path(source).parts) > 1 else f" or preset; {suggest(str(source), names)}"
        raise UserError(f"{kind} '{path}': no such file{hint}")
    return path
