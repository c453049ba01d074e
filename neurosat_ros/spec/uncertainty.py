"""How well a satellite's figures are known: standard deviations, in the figures' own units.

None, or a key that is left out, says that nothing was measured.
"""

from neurosat_ros.spec import units as u
from neurosat_ros.spec.base import Block, NonNegative, Triple


class WheelUncertainty(Block):
    axis: NonNegative[u.Angle] | None = None  # across the axis, in the direction that is known worst
    gain: NonNegative[u.Number] | None = None
    coulomb_friction: NonNegative[u.Torque] | None = None
    viscous_friction: NonNegative[u.Momentum] | None = None
    lag: NonNegative[u.Time] | None = None
    delay: NonNegative[u.Time] | None = None


class Uncertainty(Block):
    inertia: Triple[Triple[NonNegative[u.Inertia] | None]] | None = None  # if the rotors' inertia is exact
    gyro_bias: Triple[NonNegative[u.Rate]] | None = None
    wheels: tuple[WheelUncertainty, ...] = ()  # one for each wheel, or none
    offset: Triple[NonNegative[u.Length] | None] | None = None  # of a bearing
    drag: NonNegative[u.Momentum] | None = None
