"""All the code and data that some objects can reach, as they are in memory now, and a hash of them.

From a function it follows the globals that its code names, its defaults and its closure; from a class, its attributes
and bases; and from any other object, what pickle would store. A library's functions and classes count by their names
and its version. So an edited source, a patched constant and a counter that was raised all change the fingerprint.
"""

import copyreg
import enum
import hashlib
import sys
import sysconfig
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any

import numpy as np

PACKAGE = __name__.partition(".")[0]
_PLAIN = {type(None), bool, int, float, complex, str, bytes, slice, range, type(...), type(NotImplemented)}
_OF_A_NAMED_TUPLE = {"__new__", "_make", "_replace", "__replace__", "__repr__", "_asdict", "__getnewargs__"}
_DEEPEST_MODULE = 4  # dots in a name such as `np.random.mtrand.normal`
# Code that uses one of these may reach any attribute of a module.
_BY_NAME = {"getattr", "vars", "globals", "eval", "exec", "import_module", "resolve_name"}


def package_of(module: object) -> str:
    return (module if isinstance(module, str) else "builtins").partition(".")[0]


@cache
def is_library(package: str) -> bool:
    """Whether it belongs to Python or was installed, as opposed to lying in a folder where it may be edited."""
    path = getattr(sys.modules.get(package), "__file__", None) or ""
    in_python = path.startswith(sysconfig.get_path("stdlib")) or (not path and package in sys.stdlib_module_names)
    generated = package.startswith(("namedtuple_", "_cython_"))
    return in_python or generated or "site-packages" in path or "dist-packages" in path


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """The code itself, and that of the functions and comprehensions in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def _version(module: object) -> object:
    return vars(sys.modules.get(package_of(module), sys)).get("__version__")


@cache
def _sources() -> str:
    return _hash(b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py"))))


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


class Fingerprint:
    """The code of `package` is entered even where it is installed as a library.

    For a user's package, ours counts as a library, and the variables that their code names in a library's modules are
    read too, such as the generator behind `np.random.normal`.
    """

    def __init__(self, roots: Any, package: str = PACKAGE) -> None:
        self.variables: dict[tuple[str, str], str] = {}  # (owner, name) of each global and attribute, to its value
        self.functions: list[FunctionType] = []  # those that were entered
        self.packages: set[str] = set()  # those that were entered
        self.complete = True  # whether all that was reached could be read
        self._package = package
        self._labels: dict[int, str] = {}
        self._alive: list[Any] = []  # so that no id is used twice
        self._waiting: deque[Any] = deque()
        self._lines = [self._describe(roots)]
        while self._waiting:  # a queue, as chains of calls are longer than Python's stack allows
            item = self._waiting.popleft()
            (self._enter_class if isinstance(item, type) else self._enter_function)(item)

    @property
    def digest(self) -> str:
        return _hash(repr((sys.version, self._lines, self.variables)).encode())

    def changed_since(self, earlier: "Fingerprint") -> str | None:
        """The name of a global or an attribute that has another value, or is new or gone."""
        for key in [*self.variables, *earlier.variables]:
            if self.variables.get(key) != earlier.variables.get(key):
                return key[1]
        return None if self._lines == earlier._lines else "a default argument or a closure"

    def _enters(self, module: str | None) -> bool:
        package = package_of(module)
        if package != self._package and (package == PACKAGE or is_library(package)):
            return False
        self.packages.add(package)
        return True

    def _label(self, value: Any, name: str) -> str:
        self._alive.append(value)
        self._labels[id(value)] = f"{name}#{len(self._labels)}"
        return self._labels[id(value)]

    def _describe_all(self, values: Iterable[Any]) -> str:
        return ",".join(map(self._describe, values))

    def _describe(self, value: Any) -> str:
        kind = type(value)
        if kind in _PLAIN or isinstance(value, np.generic | np.dtype):
            return repr(value)
        if id(value) in self._labels:
            return self._labels[id(value)]
        if kind is tuple or (isinstance(value, tuple) and hasattr(value, "_fields")):
            return f"{self._describe(kind)}({self._describe_all(value)})"
        if kind in (set, frozenset):
            return f"{{{self._describe_all(sorted(value, key=repr))}}}"
        if kind is np.ndarray and not value.dtype.hasobject:
            return f"array({value.dtype},{value.shape},{_hash(value.tobytes())})"
        if kind is CodeType:
            return self._describe_code(value)
        if isinstance(value, type | FunctionType):
            return self._describe_definition(value)
        if isinstance(value, ModuleType):
            return self._describe_module(value, None)
        if kind is MethodType:
            return f"method({self._describe_all((value.__func__, value.__self__))})"
        if kind is BuiltinFunctionType:
            return f"builtin({value.__name__},{self._describe(value.__self__)})"
        return self._describe_object(value, self._label(value, kind.__name__))

    def _describe_code(self, code: CodeType) -> str:
        arguments = code.co_argcount, code.co_kwonlyargcount, code.co_flags, code.co_varnames, code.co_freevars
        instructions = _hash(code.co_code + getattr(code, "co_exceptiontable", b""))
        return f"code({code.co_name},{arguments},{code.co_names},{instructions},{self._describe_all(code.co_consts)})"

    def _describe_definition(self, value: Any) -> str:
        is_function = isinstance(value, FunctionType)
        module = value.__globals__.get("__name__") if is_function else value.__module__
        name = f"{module}.{value.__qualname__}"
        if self._enters(module):
            self._waiting.append(value)
            return self._label(value, name)
        label = self._label(value, f"{name} {_version(module)}")
        return f"{label}({self._describe((_closure(value), value.__defaults__))})" if is_function else label

    def _describe_module(self, module: ModuleType, names: Collection[str] | None, depth: int = 0) -> str:
        """Only the attributes in `names` count, if they are given."""
        entered = self._enters(module.__name__)
        if names is None and entered and id(module) not in self._labels:
            self._label(module, module.__name__)
            names = [name for name in vars(module) if not name.startswith("__")]
        if depth < _DEEPEST_MODULE and (entered or PACKAGE not in (self._package, package_of(module.__name__))):
            self._record(module.__name__, vars(module), names or (), depth + 1)
        return f"{module.__name__} {_version(module.__name__)}"

    def _describe_object(self, value: Any, label: str) -> str:
        kind = type(value)
        if value is sys.modules:
            self.complete = False
            return label
        if kind in (list, deque):
            return f"{label}[{self._describe_all(value)}]"
        if kind in (dict, MappingProxyType):
            return f"{label}[{self._describe_all(list(value.items()))}]"
        if isinstance(value, property):
            return f"{label}({self._describe_all((value.fget, value.fset))})"
        if isinstance(value, cached_property):
            return f"{label}({self._describe(value.func)})"
        if isinstance(value, enum.Enum):
            return f"{label}({self._describe_all((kind, value.name, value.value))})"
        if isinstance(value, np.ufunc):
            return f"{label}({value.__name__})"
        if hasattr(kind, "__get__") and hasattr(value, "__wrapped__"):  # a class method, or a function with a cache
            return f"{label}({self._describe(value.__wrapped__)})"
        if hasattr(value, "__dict__") and self._enters(kind.__module__):
            names = [name for name in vars(value) if not isinstance(getattr(kind, name, None), cached_property)]
            self._record(label, vars(value), names)
            if kind.__basicsize__ <= Fingerprint.__basicsize__ and not kind.__itemsize__:  # it holds nothing else
                return f"{label}({self._describe(kind)})"
        try:
            recipe = copyreg.dispatch_table[kind](value) if kind in copyreg.dispatch_table else value.__reduce_ex__(4)
        except Exception:  # such as an open file. Whatever it is, nothing more can be said of it
            self.complete = False
            return label
        if isinstance(recipe, str):
            return f"{label}({recipe})"
        return f"{label}({self._describe_all(list(x) if isinstance(x, Iterator) else x for x in recipe)})"

    def _record(self, owner: str, values: Mapping[str, Any], names: Collection[str], depth: int = 0) -> None:
        for name in names:
            if name not in values:
                continue
            if isinstance(values[name], ModuleType):
                known = None if _BY_NAME.intersection(names) and self._enters(values[name].__name__) else names
                self.variables[owner, name] = self._describe_module(values[name], known, depth)
            elif (owner, name) not in self.variables:
                self.variables[owner, name] = self._describe(values[name])

    def _enter_function(self, function: FunctionType) -> None:
        self.functions.append(function)
        label = self._labels[id(function)]
        names = dict.fromkeys(name for code in nested_code(function.__code__) for name in code.co_names)
        if self._package == PACKAGE and any(name.partition(".")[0] == PACKAGE for name in names):
            self._lines.append(_sources())  # an import inside the function, of a module that may not be in memory yet
        self._record(function.__globals__.get("__name__", label), function.__globals__, names)
        self._record(label, cells := _closure(function), cells)
        self._record(label, vars(function), [name for name in vars(function) if not name.startswith("__")])
        self._lines.append(self._describe_all((function.__code__, function.__defaults__, function.__kwdefaults__)))

    def _enter_class(self, kind: type) -> None:
        self._lines.append(self._describe(kind.__bases__))
        names = [
            name
            for name, value in vars(kind).items()
            if isinstance(value, FunctionType | staticmethod | classmethod) or not name.startswith(("__", "_abc_"))
        ]
        if issubclass(kind, tuple) and "_field_defaults" in names:  # the rest follows from its fields and defaults
            names = [name for name in names if name not in _OF_A_NAMED_TUPLE and name not in vars(kind)["_fields"]]
        self._record(self._labels[id(kind)], vars(kind), names)


def _closure(function: FunctionType) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            found[name] = cell.cell_contents
        except ValueError:  # not yet assigned
            continue
    return found
