"""network:=local, by the sockets that are really opened."""

import signal
import subprocess
import sys

import pytest
from bench_rig import HARDWARE, set_up

from helpers import neurosat
from neurosat_ros.nodes import network

REACHING_OUT = {"ROS_LOCALHOST_ONLY": "1", "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "ROS_STATIC_PEERS": "127.0.0.2"}


def test_every_node_listens_on_the_loopback_alone_whatever_the_environment_says(probe, monkeypatch):
    set_up(probe)
    for name, value in REACHING_OUT.items():
        monkeypatch.setenv(name, value)
    run = probe.flying(*HARDWARE)
    for name, node in run.nodes().items():
        assert {socket.laddr.ip for socket in node.net_connections()} == {"127.0.0.1"}, name
    assert "XMLPARSER" not in run.finish(signal.SIGINT)


def test_humble_gets_its_own_variable():
    assert network.environment("local", {"ROS_DISTRO": "humble"})["ROS_LOCALHOST_ONLY"] == "1"
    assert network.environment("ros", REACHING_OUT) == REACHING_OUT


@pytest.mark.parametrize("middleware", ["rmw_zenoh_cpp", "rmw_cyclonedds_cpp"])
def test_a_middleware_that_cannot_be_confined_is_refused(tmp_path, monkeypatch, middleware):
    monkeypatch.setenv("RMW_IMPLEMENTATION", middleware)
    assert "network:=ros" in neurosat("run", cwd=tmp_path, status=2)


def test_a_rejected_profile_is_refused(tmp_path):
    (tmp_path / "bad.xml").write_text("<dds><profiles><unknown/></profiles></dds>")
    code = """
from neurosat_ros.nodes import network
network.PROFILES = {version: (variable, "bad.xml") for version, (variable, _) in network.PROFILES.items()}
network.enter("local")
"""
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode and "did not accept the profile" in done.stderr and "network:=ros" in done.stderr
