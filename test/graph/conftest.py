"""Real processes, watched by a node in the test's own process. Each test has a namespace of its own.

They mostly wait, so `make test` runs several at once, each worker in a ROS domain of its own.
"""

import os
import signal
import subprocess
import threading
import time
import uuid
from collections import defaultdict
from contextlib import suppress

import numpy as np
import psutil
import pytest

from helpers import NEUROSAT
from neurosat_ros.nodes import network
from neurosat_ros.nodes.launcher.graph import outcome
from neurosat_ros.nodes.lifecycle.placement import command

rclpy = pytest.importorskip("rclpy", reason="there is no ROS on this platform")

from diagnostic_msgs.msg import DiagnosticArray  # noqa: E402
from rcl_interfaces.srv import GetParameters, SetParameters  # noqa: E402
from rclpy.executors import SingleThreadedExecutor  # noqa: E402
from rclpy.parameter import Parameter, parameter_value_to_python  # noqa: E402
from rclpy.signals import SignalHandlerOptions  # noqa: E402

from neurosat_ros.msg import AttitudeRate, ControlStatus, WheelTorque  # noqa: E402
from neurosat_ros.nodes.link.messages import LATCHED  # noqa: E402
from neurosat_ros.telemetry.schemas import stamp_of  # noqa: E402

FIRST_DOMAIN = 71  # away from those that people choose


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


class Run:
    def __init__(self, command, folder, environment):
        self.log = folder / f"{uuid.uuid4().hex}.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, cwd=folder, env=os.environ | environment, stdout=log, stderr=log, start_new_session=True
            )
        self.seen = set()

    def nodes(self):
        found = {}
        with suppress(psutil.Error):
            for child in psutil.Process(self.process.pid).children():
                self.seen.add(child)
                with suppress(psutil.Error):
                    if child.status() != psutil.STATUS_ZOMBIE:
                        found[child.name()] = child
        return found

    def finish(self, number=None, status=0):
        """End it as a terminal would, and check that nothing is left."""
        self.nodes()
        if number:
            os.killpg(self.process.pid, number)
        returned, output = self.process.wait(120), self.log.read_text()
        assert outcome(returned) == status and "Traceback" not in output and "QoS" not in output, output
        assert not [child for child in self.seen if child.is_running()]
        return output

    def kill(self):
        self.nodes()
        self.process.kill()
        for child in self.seen:
            with suppress(psutil.Error):
                child.kill()
        self.process.wait()


class Probe:
    wait_for = staticmethod(wait_for)

    def __init__(self, folder, namespace=None):
        self.folder, self.namespace, self.runs = folder, namespace or f"t{uuid.uuid4().hex[:8]}", []
        self.node = rclpy.create_node("probe", namespace=self.namespace)
        self.torques, self.rates, self.statuses = [], [], defaultdict(list)
        self.node.create_subscription(WheelTorque, "wheel_torque", self._on_torque, 400)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 400)
        self.control, self.frames, self._setpoints = ControlStatus(), set(), {}
        self.node.create_subscription(ControlStatus, "status", lambda m: setattr(self, "control", m), LATCHED)
        self._executor, self._spinning = SingleThreadedExecutor(), True
        self._executor.add_node(self.node)
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()

    def _spin(self):
        while self._spinning:
            self._executor.spin_once(0.05)

    def _on_torque(self, message):
        self.torques.append((time.monotonic(), stamp_of(message), np.array(message.torque)))
        self.frames.add(message.header.frame_id)

    def _on_diagnostics(self, message):
        for status in message.status:
            if status.name.startswith(f"/{self.namespace}/"):
                values = {pair.key: pair.value for pair in status.values}
                self.statuses[values["role"]].append(values | {"level": status.level[0], "message": status.message})

    def watch_rates(self, qos=10):
        self.node.create_subscription(AttitudeRate, "rate", lambda m: self.rates.append([m.x, m.y, m.z]), qos)

    def status(self, key, role="pid_fallback"):
        return self.statuses[role][-1].get(key) if self.statuses[role] else None

    def start(self, *words, **environment):
        self.runs.append(Run([*map(str, words)], self.folder, environment))
        return self.runs[-1]

    def alone(self, role, *arguments):
        return self.start(*command(role), "-r", f"__ns:=/{self.namespace}", *arguments)

    def neurosat(self, *words, status=0):
        return self.start(*NEUROSAT, *words, "--namespace", self.namespace).finish(status=status)

    def restart(self, run, role, number=signal.SIGKILL):
        old = run.nodes()[role]
        old.send_signal(number)
        wait_for(lambda: self.status("process", role) != str(old.pid) and self.status("state", role) == "ready")

    def get(self, name, node="pid_fallback"):
        return parameter_value_to_python(self.call(GetParameters, f"{node}/get_parameters", names=[name]).values[0])

    def set(self, name, value, node="pid_fallback"):
        request = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, f"{node}/set_parameters", parameters=request).results[0]

    def run(self, *options, record="bag"):
        return self.start(*NEUROSAT, "run", "--namespace", self.namespace, "--record", record, *options)

    def flying(self, *options, **keys):
        run = self.run(*options, **keys)
        wait_for(lambda: self.status("in_command") or run.process.poll() is not None)
        assert run.process.poll() is None, run.log.read_text()
        return run

    def ask(self, x, y, z, topic="rate_setpoint", listeners=3):
        if topic not in self._setpoints:
            self._setpoints[topic] = self.node.create_publisher(AttitudeRate, topic, 10)
            wait_for(lambda: self._setpoints[topic].get_subscription_count() >= listeners)
        self._setpoints[topic].publish(AttitudeRate(x=float(x), y=float(y), z=float(z)))

    def call(self, kind, name, **fields):
        client = self.node.create_client(kind, name)
        assert client.wait_for_service(20)
        future = client.call_async(kind.Request(**fields))
        wait_for(future.done, 20)
        return future.result()

    def close(self):
        for run in self.runs:
            run.kill()
        self._spinning = False
        self._thread.join()
        self.node.destroy_node()


@pytest.fixture(scope="session", autouse=True)
def ros():
    if worker := os.environ.get("PYTEST_XDIST_WORKER"):  # or each process would discover those of all tests
        os.environ["ROS_DOMAIN_ID"] = str(FIRST_DOMAIN + int(worker.removeprefix("gw")))
    network.enter("local")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # children inherit an ignored one from a background job
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.shutdown()


@pytest.fixture
def new_probe(tmp_path):
    probes = []
    yield lambda *namespace: probes.append(Probe(tmp_path, *namespace)) or probes[-1]
    for each in probes:
        each.close()


@pytest.fixture
def probe(new_probe):
    return new_probe()
