"""LLVM's text to machine code for this processor. The result is kept on disk, under a hash of that text."""

import ctypes
import hashlib
from contextlib import suppress
from typing import Any

import llvmlite.binding as llvm
from platformdirs import user_cache_path

from neurosat_ros.files import write_whole

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()
for option in ("-disable-cgp", "-enable-misched=false"):  # each costs seconds on long code, and gains nothing
    llvm.set_option("neurosat", option)
_PROCESSOR = {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}
CACHE = user_cache_path("neurosat_ros") / "compiled"
LANES = 8 if "+avx512f" in _PROCESSOR["features"] else 4


def machine_code(text: str) -> Any:
    """The function `run` of the text, which takes one address."""
    machine = llvm.Target.from_default_triple().create_target_machine(**_PROCESSOR, opt=1, jit=True)
    key = hashlib.sha256(f"{llvm.llvm_version_info} {_PROCESSOR} {text}".encode()).hexdigest()[:32]
    path, stored = CACHE / key, b""
    with suppress(OSError):
        stored = path.read_bytes()
    if hashlib.sha256(code := stored[32:]).digest() != stored[:32]:  # LLVM would abort on a damaged file
        code = machine.emit_object(llvm.parse_assembly(text))
        with suppress(OSError):  # without a cache, each start compiles again
            write_whole(path, hashlib.sha256(code).digest() + code)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    function: Any = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(engine.get_function_address("run"))
    function.engine = engine  # which owns the code
    return function
