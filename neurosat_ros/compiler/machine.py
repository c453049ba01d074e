"""LLVM's text to machine code for this processor, and the folder where that is kept."""

import ctypes
import hashlib
from contextlib import suppress
from typing import Any

import llvmlite.binding as llvm
from platformdirs import user_cache_path

from neurosat_ros.compiler.llvm.kernels import Processor
from neurosat_ros.compiler.python_call import dispatch
from neurosat_ros.files import write_whole

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()
llvm.add_symbol("neurosat_python", ctypes.cast(dispatch, ctypes.c_void_p).value)
# Each of these passes costs seconds on long code, and gains nothing. The last is ARM's: it joins the blocks that were
# kept short on purpose, and choosing instructions then takes ten times as long.
_OPTIONS = "-disable-cgp", "-enable-misched=false", "-aarch64-enable-atomic-cfg-tidy=false"
for option in _OPTIONS:
    llvm.set_option("neurosat", option)

AVX512, AVX2, NEON = (
    Processor(width=8, registers=32),
    Processor(width=4, registers=16),
    Processor(width=2, registers=32),
)
_HOST = {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}
_TRIPLE = llvm.get_default_triple()
_IS_ARM = _TRIPLE.startswith(("aarch64", "arm64"))
PROCESSOR = NEON if _IS_ARM else AVX512 if "+avx512f" in _HOST["features"] else AVX2
TARGET = f"{llvm.llvm_version_info} {_HOST} {_OPTIONS}"  # all that decides the machine code, beside the text
CACHE = user_cache_path("neurosat_ros") / "compiled"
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


def target_machine(triple: str = _TRIPLE, **processor: str) -> Any:
    """This computer, unless another is given."""
    return llvm.Target.from_triple(triple).create_target_machine(**(processor or _HOST), opt=1, jit=True)


def assemble(text: str, target: Any = None) -> bytes:
    """An object file."""
    return (target or target_machine()).emit_object(llvm.parse_assembly(text))


def load(code: bytes) -> Any:
    """The function `run` of an object file, which takes one address."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    function: Any = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(engine.get_function_address("run"))
    function.engine = engine  # which owns the code
    return function
