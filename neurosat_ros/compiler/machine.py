"""LLVM's text to machine code for this processor, and the folder where that is kept."""

import ctypes
import hashlib
from contextlib import suppress
from typing import Any

import llvmlite.binding as llvm
from platformdirs import user_cache_path

from neurosat_ros.compiler.python_call import dispatch
from neurosat_ros.files import write_whole

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()
llvm.add_symbol("neurosat_python", ctypes.cast(dispatch, ctypes.c_void_p).value)
for option in ("-disable-cgp", "-enable-misched=false"):  # each costs seconds on long code, and gains nothing
    llvm.set_option("neurosat", option)
_PROCESSOR = {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}
TARGET = f"{llvm.llvm_version_info} {_PROCESSOR}"  # all that decides the machine code, beside the text
CACHE = user_cache_path("neurosat_ros") / "compiled"
LANES = 8 if "+avx512f" in _PROCESSOR["features"] else 4
_CHECKSUM = 32  # bytes


def key_of(text: str) -> str:
    return hashlib.sha256(f"{TARGET} {text}".encode()).hexdigest()[:32]


def read_cache(key: str) -> bytes | None:
    """None for a file that is missing or damaged. LLVM would abort on a damaged one."""
    with suppress(OSError):
        stored = (CACHE / key).read_bytes()
        if hashlib.sha256(stored[_CHECKSUM:]).digest() == stored[:_CHECKSUM]:
            return stored[_CHECKSUM:]
    return None


def write_cache(key: str, data: bytes) -> None:
    with suppress(OSError):  # without a cache, each start compiles again
        write_whole(CACHE / key, hashlib.sha256(data).digest() + data)


def _target_machine() -> Any:
    return llvm.Target.from_default_triple().create_target_machine(**_PROCESSOR, opt=1, jit=True)


def assemble(text: str) -> bytes:
    """An object file."""
    return _target_machine().emit_object(llvm.parse_assembly(text))


def load(code: bytes) -> Any:
    """The function `run` of an object file, which takes one address."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    function: Any = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(engine.get_function_address("run"))
    function.engine = engine  # which owns the code
    return function
