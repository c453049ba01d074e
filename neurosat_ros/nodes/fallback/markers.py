"""The body and its target, for RViz or Foxglove."""

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from neurosat_ros.nodes.fallback.pointing import Pointing
from neurosat_ros.nodes.lifecycle.graph_node import GraphNode
from neurosat_ros.nodes.link.clock import STEADY
from neurosat_ros.nodes.link.messages import NEWEST, set_quaternion
from neurosat_ros.spec.satellite import Satellite

REFRESH = 0.1  # s


def _marker(name: str, number: int, kind: int) -> Marker:
    marker = Marker(ns=name, id=number, type=kind)
    marker.header.frame_id = "inertial"  # and no stamp, which a viewer takes for now
    return marker


def _axes(name: str, length: float, width: float, opacity: float) -> Marker:
    """Red, green and blue, as is usual for x, y and z."""
    marker = _marker(name, 0, Marker.LINE_LIST)
    marker.scale.x, marker.color.a = width, opacity
    for x, y, z in np.eye(3).tolist():
        marker.points += [Point(), Point(x=length * x, y=length * y, z=length * z)]
        marker.colors += [ColorRGBA(r=x, g=y, b=z, a=opacity)] * 2
    return marker


def _box(craft: Satellite) -> Marker:
    """A metre long, in the shape of its `size`, or of the even box that has its inertia."""
    moments, marker = np.diag(craft.inertia), _marker("body", 1, Marker.CUBE)
    sides = np.array(craft.size or np.sqrt(np.maximum(moments.sum() - 2 * moments, 0.01 * moments.max())))
    marker.scale.x, marker.scale.y, marker.scale.z = (sides / sides.max()).tolist()
    marker.color = ColorRGBA(r=0.7, g=0.7, b=0.75, a=1.0)
    return marker


class Markers:
    """They are sent only while somebody listens."""

    def __init__(self, node: GraphNode, pointing: Pointing) -> None:
        self._pointing, self._publisher = pointing, node.create_publisher(MarkerArray, "markers", NEWEST)
        self._markers = [_box(node.scenario.satellite), _axes("body", 1.0, 0.03, 1.0), _axes("target", 1.5, 0.015, 0.5)]
        node.create_timer(REFRESH, self._publish, clock=STEADY)

    def _publish(self) -> None:
        if self._publisher.get_subscription_count():
            body = self._pointing.attitude
            for marker, attitude in zip(self._markers, (body, body, self._pointing.target), strict=True):
                known = np.isfinite(attitude).all()
                marker.action = Marker.ADD if known else Marker.DELETE
                set_quaternion(marker.pose.orientation, attitude if known else np.eye(4)[3])
            self._publisher.publish(MarkerArray(markers=self._markers))
