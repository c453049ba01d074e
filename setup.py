"""The pip build. Where there are ROS wheels it drives CMakeLists.txt for the messages; elsewhere it is pure Python."""

import os
import platform
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

ROOT = Path(__file__).parent.resolve()
MARKER = "sys_platform == 'linux' and platform_machine == 'x86_64' and python_version < '3.15'"
HAS_WHEELS = sys.platform == "linux" and platform.machine() == "x86_64" and sys.version_info < (3, 15)
# With a distribution sourced, colcon builds the messages, and the wheels would clash with its libraries.
WITH_ROS = HAS_WHEELS and "ROS_DISTRO" not in os.environ
# A node's executable starts as a shell script, so that it finds the Python of its own prefix wherever pip has put it.
FIND_PYTHON = """#!/bin/sh\n''':'\nPATH="$(dirname "$0")/../../bin:$PATH" exec python3 "$0" "$@"\n'''\n"""


def requirements(text: str) -> list[str]:
    return [line for line in text.splitlines() if line and not line.startswith("#")]


TO_RUN, TO_BUILD = map(requirements, (ROOT / "ros-wheels.txt").read_text().split("# To build"))


class BuildWithConfig(build_py):
    """Put config/ inside the package, where spec/presets.py finds it under any prefix."""

    def run(self) -> None:
        super().run()
        if not self.editable_mode:
            shutil.copytree(ROOT / "config", Path(self.build_lib) / "neurosat_ros" / "config", dirs_exist_ok=True)


class WithMessages(Distribution):
    def has_ext_modules(self) -> bool:
        return True

    def has_data(self) -> bool:  # without it, an editable install leaves the data files out
        return True


class BuildMessages(build_ext):
    def run(self) -> None:
        spec = find_spec("ament_package")
        assert spec and spec.origin, "the build needs the wheels of ros-wheels.txt"
        packages, prefix = Path(spec.origin).parents[1], Path(spec.origin).parents[4]
        build = Path(self.build_temp).resolve() / "messages"
        shutil.rmtree(build, ignore_errors=True)  # a cache from an earlier build names a prefix that is gone
        stage = build / "stage"
        libraries = [prefix / "lib", *packages.glob("ros_*.libs")]
        environment = os.environ | {
            "AMENT_PREFIX_PATH": str(prefix),
            "CMAKE_PREFIX_PATH": str(prefix),
            "LD_LIBRARY_PATH": os.pathsep.join([*map(str, libraries), os.environ.get("LD_LIBRARY_PATH", "")]),
        }
        options = ["-DBUILD_TESTING=OFF", f"-DPython3_EXECUTABLE={sys.executable}", f"-DCMAKE_INSTALL_PREFIX={stage}"]
        subprocess.run(["cmake", "-G", "Ninja", "-S", ROOT, "-B", build, *options], env=environment, check=True)
        subprocess.run(["cmake", "--build", build, "--target", "install"], env=environment, check=True)

        (generated,) = stage.glob("**/*-packages/neurosat_ros")
        package = (ROOT if self.editable_mode else Path(self.build_lib)) / "neurosat_ros"
        shutil.copytree(generated / "msg", package / "msg", dirs_exist_ok=True)
        for extension in generated.glob("*.so"):
            shutil.copy(extension, package)
        for program in stage.glob("lib/neurosat_ros/*"):
            program.write_text(FIND_PYTHON + program.read_text().partition("\n")[2])
        # Libraries, launch files and the package index go where a ROS prefix has them.
        shared = (f"share/neurosat_ros/{part}" for part in ("package.xml", "config/**/*", "launch/*", "msg/*"))
        for pattern in ("lib/*.so", "lib/neurosat_ros/*", "share/ament_index/**/*", *shared):
            for file in filter(Path.is_file, stage.glob(pattern)):
                self.distribution.data_files.append(
                    (str(file.parent.relative_to(stage)), [os.path.relpath(file, ROOT)])
                )


if sys.maxsize < 2**32:
    sys.exit("neurosat_ros needs a 64-bit system and Python, as llvmlite is not built for 32 bits")

libraries = requirements((ROOT / "neurosat_ros" / "requirements.txt").read_text())
if WITH_ROS:
    setup(
        install_requires=[*libraries, *(f"{wheel}; {MARKER}" for wheel in TO_RUN)],
        setup_requires=[*TO_RUN, *TO_BUILD],
        distclass=WithMessages,
        cmdclass={"build_ext": BuildMessages, "build_py": BuildWithConfig},
        data_files=[("share/neurosat_ros", ["package.xml"])],
    )
else:
    setup(install_requires=libraries, cmdclass={"build_py": BuildWithConfig})
