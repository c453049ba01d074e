"""The simulator's topics."""

import time

import numpy as np
from geometry_msgs.msg import PoseStamped
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from neurosat_ros.arrays import Floats
from neurosat_ros.msg import AttitudeRate, PointingSample, TrueState
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.lifecycle.placement import guided, relayed
from neurosat_ros.nodes.link.messages import rate_message, set_quaternion, stamped
from neurosat_ros.nodes.link.pointing_samples import pointing_message
from neurosat_ros.physics.environment import sky_of
from neurosat_ros.physics.signals import Nanos
from neurosat_ros.physics.state import State
from neurosat_ros.simulation.simulator import Simulator
from neurosat_ros.telemetry.schemas import SIMULATED


class StatePublisher:
    def __init__(self, node: GraphNode) -> None:
        publisher, self._joints = node.peers.publisher, node.scenario.satellite.joint_names
        listeners = ("pid_fallback", "recorder", *["neurocontroller"] * (not relayed(node.scenario)))
        self._setpoints = None if node.scenario.manual else publisher(AttitudeRate, "rate_setpoint", *listeners)
        self._wheels = publisher(JointState, "wheel_states", *listeners)
        self._rates = publisher(AttitudeRate, "rate", *listeners)
        self._pointing = publisher(PointingSample, "pointing", *listeners) if guided(node.scenario) else None
        self._sky = sky_of(node.scenario) if node.scenario.orbit else None
        self.epoch = 0  # the stamp of the first sample
        self._attitudes = publisher(PoseStamped, "attitude", "recorder")
        self._truths = publisher(TrueState, "true_state", "recorder")
        self._clocks = publisher(Clock, "clock", "recorder")
        # These are filled again for each sample.
        self._rate, self._pose, self._truth, self._clock = AttitudeRate(), PoseStamped(), TrueState(), Clock()
        self._states = JointState(name=self._joints)
        self._states.header.frame_id, self._pose.header.frame_id = SIMULATED, "inertial"

    def pointing(self, stamp: int, simulator: Simulator) -> None:
        if self._pointing:
            self._pointing.publish(stamped(pointing_message(simulator.measurement, simulator.request), stamp))

    def _placed(self, stamps: Nanos, states: State) -> State:
        """With the orbit's position and velocity, or else those that thrusters gave, or else zeros."""
        if self._sky:
            around = self._sky.at((stamps - self.epoch) / 1e9)
            return states._replace(position=around.position, velocity=around.velocity)
        if states.position is None:
            return states._replace(position=np.zeros_like(states.rate), velocity=np.zeros_like(states.rate))
        return states

    def setpoint(self, stamp: int, setpoint: Floats) -> None:
        if self._setpoints:
            self._setpoints.publish(rate_message(stamp, setpoint, self._rate))

    def wheels(self, stamp: int, speeds: Floats) -> None:
        self._states.velocity = speeds.tolist()
        self._wheels.publish(stamped(self._states, stamp))

    def rate(self, stamp: int, rate: Floats) -> float:
        """It completes a sample. Returns the steady time at which it was sent."""
        message, sent_at = rate_message(stamp, rate, self._rate), time.monotonic()
        self._rates.publish(message)
        return sent_at

    def attitude(self, stamp: int, state: State) -> None:
        pose = stamped(self._pose, stamp)
        place = pose.pose.position
        set_quaternion(pose.pose.orientation, state.attitude)
        if self._sky or state.position is not None:
            place.x, place.y, place.z = np.asarray(self._placed(np.array([stamp]), state.at(None)).position)[0].tolist()
        self._attitudes.publish(pose)
        self._clock.clock = pose.header.stamp
        self._clocks.publish(self._clock)

    def truth(self, stamps: Nanos, states: State) -> None:
        states, truth = self._placed(stamps, states), self._truth
        assert states.position is not None and states.velocity is not None
        for row, stamp in enumerate(stamps.tolist()):
            truth.quaternion[:], truth.rate[:] = states.attitude[row], states.rate[row]
            truth.position[:], truth.velocity[:] = states.position[row], states.velocity[row]
            truth.wheel_speeds = states.wheel_speeds[row].tolist()
            if states.deflections is not None:
                truth.deflections = states.deflections[row].tolist()
            self._truths.publish(stamped(truth, stamp))
