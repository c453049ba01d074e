"""The topics that a recording holds."""

from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rclpy.qos import QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Imu, JointState, MagneticField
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
from neurosat_ros.nodes.fallback.setpoints import SETPOINT_TOPICS
from neurosat_ros.nodes.lifecycle.placement import guided, relayed, unloaders
from neurosat_ros.nodes.link.messages import RELIABLE, SENSOR_LOG
from neurosat_ros.spec.options import NodeOptions
from neurosat_ros.spec.scenario import Scenario


class Recorded(NamedTuple):
    kind: Any
    qos: QoSProfile = RELIABLE
    timed: bool = True  # it begins with a stamp in the run's time


def recorded_topics(options: NodeOptions, scenario: Scenario) -> dict[str, Recorded]:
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
        topics |= {name: Recorded(kind, timed=False) for name, kind in SETPOINT_TOPICS.items()}
    if options.shadow:  # what is on wheel_torque is then another controller's
        topics |= {"shadow_torque": Recorded(WheelTorque), "wheel_torque": Recorded(WheelTorque, SENSOR_LOG, False)}
    if plant != "hardware" and guided(scenario):
        topics["pointing"] = Recorded(PointingSample)
    if any(unloaders(scenario, plant)) and not options.shadow:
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
    if plant == "hardware" and scenario.satellite.magnetorquers:
        topics[driver.field_topic] = Recorded(MagneticField, SENSOR_LOG, timed=False)
        topics[driver.coil_topic] = Recorded(Float64MultiArray, timed=False)
    return topics
