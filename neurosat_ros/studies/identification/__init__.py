"""Fit a satellite to its telemetry."""

from neurosat_ros.studies.identification.fit import Identification, identify

__all__ = ["Identification", "identify"]
