"""A user's law in a file of its own, named as `my_law.py:MyLaw`. A model file can never name one."""

import hashlib
import inspect
import re
import sys
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import ModuleType

import numpy as np

from neurosat_ros.control.contract import Law
from neurosat_ros.control.models.model_file import ANY_SATELLITE, ModelFile
from neurosat_ros.control.models.users.code import import_failure
from neurosat_ros.control.models.users.law import guarded
from neurosat_ros.errors import UserError

_NAMED = re.compile(r"(.+\.py)(?::(\w*))?", re.IGNORECASE)


@lru_cache(32)
def _laws(path: str, code: bytes) -> dict[str, type[Law]]:
    """Those that the code defines. It may import its neighbours, as a script may."""
    module = ModuleType(f"own_law_{hashlib.sha256(code).hexdigest()[:12]}")
    module.__file__, sys.modules[module.__name__] = path, module
    sys.path.append(str(Path(path).parent))
    try:
        exec(compile(code, path, "exec"), vars(module))
    except Exception as error:
        raise UserError(import_failure(error, path)) from None
    classes = {name: x for name, x in vars(module).items() if isinstance(x, type) and x.__module__ == module.__name__}
    return {name: kind for name, kind in classes.items() if issubclass(kind, Law)}


@dataclass(frozen=True)
class OwnLaw(ModelFile):
    """It holds the code, so a worker on another machine needs no file."""

    path: str = ""
    code: bytes = b""
    class_name: str = ""

    @property
    def law(self) -> type[Law]:
        law = _laws(self.path, self.code)[self.class_name]
        law.name = vars(law).get("name", self.class_name)
        return guarded(law)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.code + self.class_name.encode()).hexdigest()[:12]


def own_law(source: str | Path) -> OwnLaw | None:
    """None if `source` is not of that form."""
    if not (named := _NAMED.fullmatch(str(source))):
        return None
    if not (path := Path(named[1]).expanduser().resolve()).is_file():
        raise UserError(f"controller '{named[1]}': no such file")
    if not (name := named[2]):  # nothing is run until the user has asked for a class of it
        raise UserError(
            f"controller '{source}' is Python code, and no model: name its class too, as in {named[1]}:MyLaw"
        )
    if name not in (laws := _laws(str(path), code := path.read_bytes())):
        has = f"it has {', '.join(laws)}" if laws else "derive one from control.methods.axis_law.AxisLaw"
        raise UserError(f"{named[1]}: has no subclass of Law named '{name}'; {has}")
    if inspect.isabstract(laws[name]):
        raise UserError(f"{source}: lacks the method {', '.join(sorted(laws[name].__abstractmethods__))}")
    weights = guarded(laws[name]).new_weights(np.random.default_rng(0))
    return OwnLaw(f"own-{name}", weights, ANY_SATELLITE, str(source), 0, path=str(path), code=code, class_name=name)
