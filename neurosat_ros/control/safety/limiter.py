"""The last stage before the wheels: whoever commands, a test for a runaway and the limits are kept."""

import numpy as np

from neurosat_ros.arrays import Array, clip, largest, times
from neurosat_ros.control.contract import Estimate, Reference
from neurosat_ros.control.guidance.governor import within_rate_limit
from neurosat_ros.control.rate_loop import Installation
from neurosat_ros.control.safety import drift
from neurosat_ros.control.safety.history import Sent, pending
from neurosat_ros.control.safety.limits import Bounds, Outlook, allow_for_failure, hold_rate, speed_bounds
from neurosat_ros.control.safety.monitor import Assessment, Monitor, RateEffect, Rules
from neurosat_ros.control.safety.status import Cause
from neurosat_ros.control.sensing.health import FAILED


def _outlook(
    effect: RateEffect,
    units: Installation,
    monitor: Monitor,
    assessment: Assessment,
    on_its_way: Sent,
    gain: Array,
    command: Array,
) -> Outlook:
    assert monitor.drift and on_its_way.push is not None and on_its_way.periods is not None
    friction = drift.friction(units.model, assessment.situation.speeds, gain * command)
    unforced = times(effect.from_axes, assessment.unforced) + monitor.drift.learnt
    holding = friction - times(effect.inverse, unforced)
    rate = times(effect.from_axes, monitor.swing.steadied(times(units.to_axes, monitor.rate)))
    return Outlook(
        rate=rate,
        mean_rate=times(effect.from_axes, monitor.swing.mean_rate),
        ahead=rate[..., None, :] + on_its_way.push + on_its_way.periods * monitor.drift.learnt[..., None, :],
        effect=effect.matrix * gain[..., None, :],
        inverse=effect.inverse,
        drift=unforced - times(effect.matrix, friction),
        holding=holding,
        under_way=on_its_way.torque[..., -1, :] - on_its_way.periods[..., -1, :] * holding,
    )


def limit(
    rules: Rules,
    units: Installation,
    monitor: Monitor,
    assessment: Assessment,
    estimate: Estimate,
    reference: Reference,
    command: Array,
) -> Array:
    """Commands are normalised torques."""
    model, speeds, ceiling = units.model, assessment.situation.speeds, assessment.ceiling

    # A wheel that pauses for a test still gets what friction takes, or it would push the body all the same.
    testing = assessment.cause == int(Cause.TESTING)
    idle = (testing & estimate.wheels_usable) * drift.friction(model, speeds, 0.0) / np.maximum(model.gain, FAILED)
    eased = (command - idle) * np.minimum(largest(ceiling) / np.maximum(largest(np.abs(command - idle)), 1e-9), 1)
    command = np.where(testing, idle + eased, command)

    on_its_way = pending(monitor.history)
    bounds = speed_bounds(model.top, speeds, on_its_way.torque, rules.braked)
    bounds = Bounds(clip(idle - ceiling, bounds.low, bounds.high), clip(idle + ceiling, bounds.low, bounds.high))
    command = clip(command, bounds.low, bounds.high)
    if rules.rate_effect is None:
        return command

    outlook = _outlook(rules.rate_effect, units, monitor, assessment, on_its_way, model.gain * estimate.health, command)
    error = within_rate_limit(reference.rate, units.governor.rate_limit) - monitor.rate
    command, rate_limit = allow_for_failure(command, model.spare, error, outlook, units.governor.rate_limit)
    return hold_rate(clip(command, bounds.low, bounds.high), bounds, outlook, rate_limit)
