import pytest
from c_code import write

from helpers import craft
from neurosat_ros import load_satellite


@pytest.fixture(scope="session")
def neural(tmp_path_factory):
    return write(tmp_path_factory.mktemp("neural"), load_satellite("3u-coils"), "neural")


@pytest.fixture(scope="session")
def pid(tmp_path_factory):
    return write(tmp_path_factory.mktemp("pid"), craft(max_rate=0.2), "pid")
