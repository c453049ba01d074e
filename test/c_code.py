"""Flight code, written and built for a test."""

import ctypes
import subprocess
from functools import cache

from neurosat_ros.flight_code.files import flight_code

STRICT = ["cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic"]


def write(folder, satellite, controller, period=0.1, mode="neural", name="test"):
    for file, text in flight_code(satellite, name, period, controller, mode, page=False).items():
        (folder / file).write_text(text)
    return folder


@cache
def built(folder):
    subprocess.run([*STRICT, "-shared", "-fPIC", "neurosat.c", "-lm", "-o", "built.so"], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "built.so"))


def address(array):
    return array.ctypes.data_as(ctypes.c_void_p)
