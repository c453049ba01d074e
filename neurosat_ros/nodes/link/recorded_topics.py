"""The topics that a recording holds."""

from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, QuaternionStamped
from rclpy.qos import QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Empty, Float64MultiArray

from neurosat_ros.msg import (
    AttitudeRate,
    ControlSample,
    ControlStatus,
    PointingSample,
    TrueState,
    Unloading,
    WheelTorque,
)
from neurosat_ros.nodes.lifecycle.placement import guided, relayed
from neurosat_ros.nodes.link.messages import RELIABLE, SENSOR_LOG
from neurosat_ros.spec.options import Options
from neurosat_ros.spec.scenario import Scenario


class Recorded(NamedTuple):
    kind: Any
    qos: QoSProfile = RELIABLE
    timed: bool = True  # it begins with a stamp in the run's time


def recorded_topics(options: Options, scenario: Scenario) -> dict[str, Recorded]:
    plant, driver = options.plant, scenario.satellite.driver
    topics = {
        "rate_setpoint": Recorded(AttitudeRate, timed=not scenario.manual),
        "neural_torque": Recorded(WheelTorque),
        "wheel_torque": Recorded(WheelTorque),
        "status": Recorded(ControlStatus),
        "stop_request": Recorded(Empty, timed=False),
        "/diagnostics": Recorded(DiagnosticArray, timed=False),
    }
    if relayed(scenario):
        topics["sample"] = Recorded(ControlSample)
    if scenario.manual:
        topics["attitude_setpoint"] = Recorded(QuaternionStamped, timed=False)
    if plant != "hardware" and guided(scenario):
        topics["pointing"] = Recorded(PointingSample)
    if plant != "hardware" and any(scenario.unloaders):
        topics["unloading"] = Recorded(Unloading)
    if plant != "hardware":
        simulated = {"rate": AttitudeRate, "wheel_states": JointState, "true_state": TrueState}
        topics |= {
            name: Recorded(kind) for name, kind in (simulated | {"attitude": PoseStamped, "clock": Clock}).items()
        }
    if plant != "sim":
        topics[driver.states_topic] = Recorded(JointState, SENSOR_LOG, timed=False)
    if plant != "sim" and driver.command != "wheel_torque":
        topics[driver.command_topic] = Recorded(Float64MultiArray, timed=False)
    if plant == "hardware":
        topics[driver.rate_topic] = Recorded(Imu if driver.rate == "imu" else AttitudeRate, SENSOR_LOG, timed=False)
    return topics
