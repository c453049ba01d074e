"""The topic `pointing`: the parts of a sample that are not the rate, the wheels' speeds or the rate setpoint."""

import numpy as np

from neurosat_ros.arrays import tree_map
from neurosat_ros.control.contract import Measurement, Request
from neurosat_ros.msg import PointingSample
from neurosat_ros.nodes.link.relay import set_fields

_VECTORS = ("attitude", "field", "model_sun", "model_field", "position")  # of a `Measurement`, and NaN if missing
_READINGS = (*_VECTORS, "sun_directions", "sun_cosines")


def pointing_message(measurement: Measurement, request: Request) -> PointingSample:
    """Of a batch of one."""
    measurement, request = tree_map(lambda array: array[0], (measurement, request))
    message = PointingSample()
    for name in (*_VECTORS, "free_axis"):
        getattr(message, name)[:] = np.nan
    set_fields(message, request._replace(attitude=None))
    set_fields(message, measurement)
    message.target[:] = request.attitude
    message.target_acceleration[:] = request.acceleration
    return message


def with_pointing(measurement: Measurement, request: Request, message: PointingSample) -> tuple[Measurement, Request]:
    readings = {name: getattr(message, name) for name in _READINGS}
    request = request._replace(
        acceleration=message.target_acceleration,
        attitude=message.target,
        spin_down=message.spin_down,
        detumble=message.detumble,
        free_axis=message.free_axis,
    )
    return measurement._replace(**{name: values for name, values in readings.items() if len(values)}), request
