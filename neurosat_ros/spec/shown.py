"""The units in which figures are shown to people. Files are always SI."""

import math
from typing import NamedTuple


class Unit(NamedTuple):
    name: str
    size: float  # of the SI unit, in this one


class Shown(NamedTuple):
    angle: Unit
    rate: Unit  # of the body
    speed: Unit  # of a wheel


ARCSECONDS = Unit("arcsec", 648_000 / math.pi)
FINE = math.radians(0.05)  # a smaller angle is shown in arcseconds
USUAL = Shown(Unit("deg", 180 / math.pi), Unit("deg/s", 180 / math.pi), Unit("rpm", 30 / math.pi))
SI = Shown(Unit("rad", 1.0), Unit("rad/s", 1.0), Unit("rad/s", 1.0))
