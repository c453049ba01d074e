"""A body as a vector of changes from the nominal one, each in units of how far it may plausibly be off."""

import numpy as np
from scipy.linalg import null_space

from neurosat_ros.arrays import Array, Floats
from neurosat_ros.spec.satellite import GRAVITY, Bearing, Satellite
from neurosat_ros.studies.identification.momentum import Body, imbalance
from neurosat_ros.studies.identification.windows import Windows

ENTRIES = {"xx": (0, 0), "yy": (1, 1), "zz": (2, 2), "xy": (0, 1), "xz": (0, 2), "yz": (1, 2)}
INERTIA, BIAS, EXTERNAL, SKEW, BEARING = (0, 1, 2, 3, 4, 5), (6, 7, 8), (9, 10, 11), (12,), (13, 14, 15, 16)
TILT = 0.5  # rad
BIASED = 0.02  # rad/s; a cheap gyro's
SLIMMEST = 1e-4  # of the trace: the margin that is kept from a flat body


def axis_of(wheel: int) -> tuple[int, ...]:
    return (17 + 2 * wheel, 18 + 2 * wheel)


def tensor(entries: Array) -> Array:
    return entries[[[0, 3, 4], [3, 1, 5], [4, 5, 2]]]


def entry_sizes(inertia: Floats) -> Floats:
    """What each of the six entries is large or small against."""
    return np.array([(inertia[row, row] * inertia[column, column]) ** 0.5 for row, column in ENTRIES.values()])


def physical(inertia: Floats) -> Floats:
    """The nearest that a body can have: its second moment of mass, tr(I) / 2 - I, is positive definite."""
    moments, directions = np.linalg.eigh(np.trace(inertia) / 2 * np.eye(3) - inertia)
    if moments[0] >= (least := SLIMMEST * np.abs(moments).sum()):
        return inertia
    second = (directions * np.maximum(moments, least)) @ directions.T
    return np.asarray(np.trace(second) * np.eye(3) - (second + second.T) / 2)


def nominal_body(satellite: Satellite) -> Body:
    inertia, rotors = np.array(satellite.inertia), satellite.per_wheel("inertia")
    bias, bearing = np.array(satellite.gyro.bias), satellite.bearing or Bearing()
    moment = satellite.mass * np.array(bearing.offset)
    return Body(inertia, satellite.axes, rotors, bias, np.zeros(3), 0.0, moment, bearing.drag, satellite.free_axes)


def rough_body(nominal: Body, windows: Windows) -> Body:
    """A start that needs no good guess: the balance is linear in the inertia, for each sense of the wheels' axes."""
    real, wheels = windows.real[..., None].astype(float), len(nominal.rotors)
    empty = nominal._replace(inertia=np.zeros((3, 3)), rotors=np.zeros(wheels), moment=np.zeros(3), drag=0.0)
    bodies = [empty._replace(inertia=tensor(unit)) for unit in np.eye(6)]
    bodies += [empty._replace(rotors=nominal.rotors * unit) for unit in np.eye(wheels)]
    bodies += [empty._replace(moment=unit[:3], drag=unit[3]) for unit in np.eye(4) if windows.down.any()]
    terms = np.array([(imbalance(body, windows, real) * real).ravel() for body in bodies]).T
    terms, loads = np.split(terms, [6 + wheels], axis=1)
    balancing = -np.linalg.pinv(loads) @ terms  # the bearing's figures that go best with each of the other terms
    terms = terms + loads @ balancing
    entries = np.array([nominal.inertia[place] for place in ENTRIES.values()])

    def solve(signs: Floats) -> tuple[float, Floats]:
        change = np.linalg.lstsq(terms[:, :6], -terms @ np.append(entries, signs), rcond=1e-3)[0]
        inertia = physical(tensor(entries + change))
        misfit = terms @ np.append([inertia[place] for place in ENTRIES.values()], signs)
        return float(misfit @ misfit), inertia

    signs = np.ones(wheels)
    for _ in range(wheels):
        best = min([-signs, *(signs * (1 - 2 * np.eye(wheels)))], key=lambda trial: solve(trial)[0])
        if not solve(best)[0] < 0.5 * solve(signs)[0]:
            break
        signs = best
    inertia = solve(signs)[1]
    if np.trace(inertia) < 10 * nominal.rotors.sum() and np.trace(inertia) < np.trace(nominal.inertia) / 10:
        return nominal  # with still wheels, no inertia at all balances best
    if loads.size:
        figures = balancing @ np.append([inertia[place] for place in ENTRIES.values()], signs)
        nominal = nominal._replace(moment=figures[:3], drag=figures[3])
    return nominal._replace(inertia=inertia, axes=nominal.axes * signs)


class Parameters:
    def __init__(self, nominal: Body, rough: Body, windows: Windows) -> None:
        self.origin = nominal._replace(axes=rough.axes, moment=rough.moment, drag=rough.drag)
        self._across = np.array([null_space(axis[None]) for axis in rough.axes.T])  # (wheels, 3, 2)
        sizes = np.maximum(entry_sizes(nominal.inertia), entry_sizes(rough.inertia))
        span = np.median(np.ptp(windows.times, axis=1))
        rate = np.percentile(np.linalg.norm(windows.rates, axis=-1), 90) + 1e-6
        torque = sizes.max() * rate / span
        others = np.repeat(
            [min(0.3 * rate, BIASED), torque, 0.1 * span, torque / GRAVITY, torque / rate], [3, 3, 1, 3, 1]
        )
        self.sizes = np.concatenate([sizes * [2, 2, 2, 0.5, 0.5, 0.5], others, [TILT] * 2 * len(nominal.rotors)])
        self.start = np.zeros(len(self.sizes))
        self.start[:6] = [(rough.inertia - nominal.inertia)[place] for place in ENTRIES.values()] / self.sizes[:6]

    def body(self, vector: Floats) -> Body:
        change, origin = vector * self.sizes, self.origin
        axes = origin.axes + np.einsum("wij,wj->iw", self._across, change[17:].reshape(-1, 2))
        inertia, bias = origin.inertia + tensor(change[:6]), origin.bias + change[6:9]
        bearing = origin.moment + change[13:16], origin.drag + change[16], origin.free
        return Body(
            inertia, axes / np.linalg.norm(axes, axis=0), origin.rotors, bias, change[9:12], change[12], *bearing
        )
