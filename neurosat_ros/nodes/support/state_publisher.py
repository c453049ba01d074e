"""The simulator's topics."""

import time

from geometry_msgs.msg import PoseStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from neurosat_ros.arrays import Floats
from neurosat_ros.msg import AttitudeRate, TrueState
from neurosat_ros.nodes.support.graph_node import GraphNode
from neurosat_ros.nodes.support.messages import rate_message, stamped, to_time
from neurosat_ros.nodes.support.placement import relayed
from neurosat_ros.physics.signals import Nanos
from neurosat_ros.physics.vehicle import POSITION, QUATERNION, RATE, SPEEDS, VELOCITY
from neurosat_ros.telemetry.schemas import SIMULATED


class StatePublisher:
    def __init__(self, node: GraphNode) -> None:
        publisher, self._joints = node.peers.publisher, node.scenario.satellite.joint_names
        listeners = ("pid_fallback", "recorder", *["neurocontroller"] * (not relayed(node.scenario)))
        self._setpoints = None if node.scenario.manual else publisher(AttitudeRate, "rate_setpoint", *listeners)
        self._wheels = publisher(JointState, "wheel_states", *listeners)
        self._rates = publisher(AttitudeRate, "rate", *listeners)
        self._attitudes = publisher(PoseStamped, "attitude", "recorder")
        self._truths = publisher(TrueState, "true_state", "recorder")
        self._clocks = publisher(Clock, "clock", "recorder")

    def sample(self, stamp: int, setpoint: Floats, rate: Floats, speeds: Floats) -> float:
        """Returns the steady time at which the rate was sent."""
        states, rate_sample = stamped(JointState(name=self._joints), stamp), rate_message(stamp, rate)
        states.header.frame_id, states.velocity = SIMULATED, speeds.tolist()
        if self._setpoints:
            self._setpoints.publish(rate_message(stamp, setpoint))
        self._wheels.publish(states)
        sent_at = time.monotonic()
        self._rates.publish(rate_sample)
        return sent_at

    def attitude(self, stamp: int, state: Floats) -> None:
        pose = stamped(PoseStamped(), stamp)
        turn, place = pose.pose.orientation, pose.pose.position
        turn.x, turn.y, turn.z, turn.w = state[QUATERNION].tolist()
        place.x, place.y, place.z = state[POSITION].tolist()
        pose.header.frame_id = "inertial"
        self._attitudes.publish(pose)
        self._clocks.publish(Clock(clock=to_time(stamp)))

    def truth(self, stamps: Nanos, states: Floats) -> None:
        for stamp, state in zip(stamps.tolist(), states, strict=True):
            truth = TrueState(quaternion=state[QUATERNION], rate=state[RATE], wheel_speeds=state[SPEEDS].tolist())
            truth.position, truth.velocity = state[POSITION], state[VELOCITY]
            self._truths.publish(stamped(truth, stamp))
