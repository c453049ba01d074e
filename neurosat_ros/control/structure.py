"""What a satellite file's modes and gyro filter mean for a law, in a model's units.

With the hub free, a mode of frequency w adds  r s / (s^2 + w^2)  to the rigid body's  1 / s  from acceleration to rate.
A lone mode with a share m of the inertia has the residue r = m / (1 - m), and w is 1 / sqrt(1 - m) of the file's.
"""

from typing import NamedTuple

import numpy as np

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.spec.satellite import Satellite

SHAPING_LAGS = 4  # see `guidance.shaping`
SPARED_RESIDUE = 0.025  # shaping makes every mode answer a step like one that is this weak
IN_REACH = 0.4  # rad a period; feedback holds the hub against a slower mode, so that more of it can be left
LEAST_SHAPING = 0.5  # periods, if a mode can be felt at all: its stated frequency may be too high
FELT = 0.003  # reaches by which a mode swings after a step of full torque; less is lost in any gyro's noise


class Structure(NamedTuple):
    """Of each principal axis's strongest mode. All is zero for a rigid satellite with a prompt gyro."""

    frequency: Array  # (3,) rad a period, with the hub free
    residue: Array  # (3,)
    shaping: Array  # (1,) periods; the time constant that spares every mode
    gyro_latency: Array  # (1,) periods of the gyro's filter and delay

    @classmethod
    def of(cls, satellite: Satellite, period: float, axes: Floats, moments: Floats) -> "Structure":
        """`axes` are the principal ones, as columns, and zero where a bearing holds the body."""
        gyro_latency = np.array([satellite.gyro.lag + satellite.gyro.delay]) / period
        if not satellite.modes:
            return cls(np.zeros(3), np.zeros(3), np.zeros(1), gyro_latency)

        from scipy.linalg import eigh  # a tenth of a second, which a rigid satellite is spared

        couplings = axes.T @ satellite.mode_couplings / np.sqrt(moments)[:, None]
        held = 2 * np.pi * period * satellite.mode_frequencies
        squares, shapes = eigh(np.diag(held**2), np.eye(len(held)) - couplings.T @ couplings)
        frequencies = np.sqrt(np.maximum(squares, held.min() ** 2))
        residues = (couplings @ shapes) ** 2  # (3, modes)
        swings = residues / frequencies
        strongest = (residues / np.maximum(frequencies, 1)).argmax(axis=1)
        felt = swings[np.arange(3), strongest] > FELT

        excess = np.maximum(residues.sum(axis=0) / (SPARED_RESIDUE * (1 + (IN_REACH / frequencies) ** 2)), 1)
        needed = np.sqrt(excess ** (2 / SHAPING_LAGS) - 1) / frequencies
        needed = np.maximum(needed, LEAST_SHAPING)
        shaping = np.max(needed * (swings.sum(axis=0) > FELT), keepdims=True)
        return cls(felt * frequencies[strongest], felt * residues[np.arange(3), strongest], shaping, gyro_latency)
