"""What `prepare` gives, as the topic `sample`, and back."""

from typing import Any

import numpy as np

from neurosat_ros.control.contract import Request
from neurosat_ros.control.cycle import Prepared
from neurosat_ros.control.runtime.stepper import fill
from neurosat_ros.msg import ControlSample


def set_fields(message: Any, source: Any) -> Any:
    """Give each field of a message what a named tuple of arrays has by that name, if it has it."""
    for name, kind in message.get_fields_and_field_types().items():
        if (values := getattr(source, name, None)) is None:
            continue
        if kind == "boolean":
            setattr(message, name, bool(values[0]))
        elif kind.startswith("sequence"):
            setattr(message, name, (values > 0 if "boolean" in kind else values).tolist())
        else:
            getattr(message, name)[:] = values
    return message


def sample_message(prepared: Prepared, request: Request) -> ControlSample:
    estimate, reference = prepared
    message = ControlSample(guided=estimate.attitude is not None, asked=bool(np.isfinite(reference.rate[0])))
    set_fields(message, reference)
    set_fields(message.estimate, estimate)
    message.setpoint[:] = reference.rate if message.asked else 0
    message.rate[:] = estimate.measurement.rate
    message.wheel_speeds = estimate.measurement.wheel_speeds.tolist()
    if message.guided:
        message.attitude[:] = estimate.attitude
        rolled = reference.target is not None
        message.target[:] = reference.target if rolled else request.attitude
        message.target_rate[:] = np.nan_to_num(np.asarray(reference.target_rate if rolled else request.rate))
    return message


def read_sample(message: ControlSample, views: Prepared) -> None:
    fill(views.estimate, message.estimate)
    fill(views.estimate.measurement, message)
    fill(views.reference, message)
    views.reference.rate[:] = message.setpoint if message.asked else np.nan
