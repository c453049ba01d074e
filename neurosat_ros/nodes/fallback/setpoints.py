"""The topics on which users steer a manual run."""

from collections.abc import Callable
from typing import Any

import numpy as np
from geometry_msgs.msg import QuaternionStamped, Twist

from neurosat_ros.arrays import Floats
from neurosat_ros.control.contract import readable
from neurosat_ros.msg import AttitudeRate
from neurosat_ros.nodes.fallback.steering import NO_ATTITUDE
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.lifecycle.placement import reads_attitude
from neurosat_ros.nodes.link.messages import NEWEST, quaternion_of, vector_of

SETPOINT_TOPICS = {"rate_setpoint": AttitudeRate, "twist_setpoint": Twist, "attitude_setpoint": QuaternionStamped}


def hear_setpoints(
    node: GraphNode, follow: Callable[[Floats, Floats, int], None], ignore: Callable[[str], None] = lambda why: None
) -> None:
    """`follow` gets a rate, an attitude or NaN, and the time at which it was sent. `ignore` gets a reason."""
    can_point = reads_attitude(node.scenario, node.options.plant)

    def on_setpoint(message: Any, info: Any) -> None:
        sent = info["source_timestamp"]
        if not isinstance(message, QuaternionStamped):
            rate = vector_of(message.angular if isinstance(message, Twist) else message)
            if readable(rate):
                follow(rate, NO_ATTITUDE, sent)
            else:
                ignore("a setpoint that is not finite")
        elif not can_point:
            ignore("attitude_setpoint: only an Imu gives the attitude, so set driver.rate: imu")
        elif np.isnan(attitude := quaternion_of(message.quaternion)).any():
            ignore("an attitude_setpoint that is zero or not finite")
        else:
            follow(np.zeros(3), attitude, sent)

    for topic, kind in SETPOINT_TOPICS.items():
        node.create_subscription(kind, topic, on_setpoint, NEWEST)
