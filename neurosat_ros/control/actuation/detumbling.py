"""Slow a tumble with the magnetometer and the coils alone: the B-dot law (Markley and Crassidis, section 7.5.1).

    m = -k (dB/dt) / |B|^2

In a tumble dB/dt = B x w, so the torque m x B is the part of -k w across the field, and only ever takes energy away. A
constant bias of the magnetometer drops out. The body ends up turning with the field, at some 0.1 to 0.3 deg/s.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, dot
from neurosat_ros.control.actuation.unloading import LEAST_FIELD, Coils, coil_shares
from neurosat_ros.spec.satellite import Satellite

DAMPING = 0.005  # 1/s: k over the largest moment of inertia. More only locks the body to the field the sooner
SMOOTHING = 0.5  # s, of dB/dt. At 60 deg/s it is then 28 deg late, which costs a ninth of the damping


class BDot(NamedTuple):
    gain: Array  # (1,) N m s
    period: Array  # (1,) s

    @classmethod
    def of(cls, satellite: Satellite, period: float) -> "BDot":
        return cls(DAMPING * np.linalg.eigvalsh(satellite.inertia)[-1:], np.array([period]))


class FieldTrend(NamedTuple):
    field: Array  # (3,) T, the last reading; zero if there was none
    slope: Array  # (3,) T/s


def start_trend(batch: int) -> FieldTrend:
    return FieldTrend(np.zeros((batch, 3)), np.zeros((batch, 3)))


def follow_field(law: BDot, last: FieldTrend, field: Array) -> FieldTrend:
    """`field` is zero where there is no reading. The slope then starts from nothing."""
    both = (dot(field, field) > LEAST_FIELD**2) & (dot(last.field, last.field) > LEAST_FIELD**2)
    slope = (SMOOTHING * last.slope + field - last.field) / (SMOOTHING + law.period)
    return FieldTrend(field, np.where(both[..., None], slope, 0.0))


def detumble(law: BDot, coils: Coils, trend: FieldTrend) -> Array:
    """(coils,): shares of each one's dipole."""
    return coil_shares(coils, -law.gain * trend.slope / (dot(trend.field, trend.field)[..., None] + LEAST_FIELD**2))
