"""Slews of a 6U with two hinged panels: the generated C points, and Basilisk (`pip install bsk`) is the satellite.

python benchmarks/hinged_panels.py [--mode neural pid] [--file silent stated]
"""

import argparse
import ctypes
import itertools
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from Basilisk.simulation import hingedRigidBodyStateEffector
from scipy.spatial.transform import Rotation

from neurosat_ros import load_satellite
from neurosat_ros.arrays import Floats
from neurosat_ros.control.safety.modes import State
from neurosat_ros.flight_code.files import flight_code
from neurosat_ros.spec.options import Mode
from neurosat_ros.spec.satellite import Satellite

sys.path.append(str(Path(__file__).parents[1] / "examples" / "basilisk"))
from basilisk_satellite import BasiliskSatellite

FREQUENCIES, SHARES, DAMPING = (0.3, 0.7, 1.5, 3.0), (0.2, 0.6), 0.005  # Hz with the hub held; of the inertia about x
HINGE, ARM, WIDTH = 0.1, 0.3, 0.2  # m: from the middle to a hinge, from there to its panel's middle, and across it
PERIOD, STEP, DURATION, SLEW_AT = 0.1, 0.01, 120.0, 5.0  # s
SLEW = Rotation.from_rotvec(np.radians(30) * np.array([0.9, 0.3, 0.316]))
SETTLED = np.radians(0.05)
TRACKER_NOISE = np.radians(20 / 3600)
RIGID = load_satellite("6u").replace(
    inertia=[0.42, 0.15, 0.45], star_tracker={"noise": float(TRACKER_NOISE)}, wheels={"lag": 0}
)


class Panels(NamedTuple):
    """Two plates along y, which flap about x."""

    frequency: float  # Hz
    share: float

    @property
    def mass(self) -> float:
        """Of each, kg."""
        coupling, about_hinge = ARM**2 / 3 + ARM * (HINGE + ARM), 4 / 3 * ARM**2  # for 1 kg
        return self.share * RIGID.inertia[0][0] * about_hinge / (2 * coupling**2)

    @property
    def moments(self) -> Floats:
        """Of each about its middle, kg m^2: along it, about the hinge's direction, and about its normal."""
        return self.mass * np.array([WIDTH**2 / 12, ARM**2 / 3, WIDTH**2 / 12 + ARM**2 / 3])


def basilisk_with(panels: Panels) -> tuple[BasiliskSatellite, list[object]]:
    """The whole satellite has the file's mass and inertia. Basilisk only borrows the panels, so they are given too."""
    plant, hinged = BasiliskSatellite(RIGID, STEP), []
    far = panels.mass * (HINGE + ARM) ** 2
    of_both = 2 * np.diag(panels.moments[[1, 0, 2]] + [far, 0, far])
    plant.body.hub.mHub = RIGID.mass - 2 * panels.mass
    plant.body.hub.IHubPntBc_B = (np.array(RIGID.inertia) - of_both).tolist()
    about_hinge, frequency = panels.moments[1] + panels.mass * ARM**2, 2 * np.pi * panels.frequency
    for side in (1.0, -1.0):
        panel = hingedRigidBodyStateEffector.HingedRigidBodyStateEffector()
        panel.mass, panel.d, panel.IPntS_S = panels.mass, ARM, np.diag(panels.moments).tolist()
        panel.k, panel.c = about_hinge * frequency**2, 2 * DAMPING * about_hinge * frequency
        panel.r_HB_B = [0.0, side * HINGE, 0.0]
        panel.dcm_HB = [[0.0, -side, 0.0], [side, 0.0, 0.0], [0.0, 0.0, 1.0]]  # it lies along its own -x
        plant.body.addStateEffector(panel)
        hinged.append(panel)
    plant.start()
    return plant, hinged


@cache
def built(satellite: Satellite, mode: Mode) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in flight_code(satellite, "6u", PERIOD, "neural", mode, page=False).items():
            Path(folder, name).write_text(text)
        subprocess.run(["cc", "-shared", "-fPIC", "neurosat.c", "-lm", "-o", "flight.so"], cwd=folder, check=True)
        return ctypes.CDLL(f"{folder}/flight.so")


def fly(code: ctypes.CDLL, panels: Panels) -> str:
    """A row of the table."""
    plant, _hinged = basilisk_with(panels)
    wheel, rng = RIGID.wheels[0], np.random.default_rng(0)
    state = (ctypes.c_int * 100_000)()  # more than it needs; it begins with the status, and that with the `State`
    code.neurosat_pointing_init(state)
    errors, torques, commanders, stopped = [], [], set(), False
    for time in np.arange(0, DURATION, PERIOD):
        attitude = Rotation.from_mrp(plant.body.scStateOutMsg.read().sigma_BN)
        target = SLEW if time >= SLEW_AT else Rotation.identity()
        given = [
            target.as_quat(),
            np.zeros(3),
            (attitude * Rotation.from_rotvec(rng.normal(0, TRACKER_NOISE, 3))).as_quat(),
            rng.normal(plant.rate, RIGID.gyro.white_noise(PERIOD)),
            rng.normal(plant.wheel_speeds, wheel.speed_noise),
            np.zeros(4),  # for the torques
        ]
        arrays = [each.astype(np.float32) for each in given]
        commanders.add(code.neurosat_pointing_step(state, *(each.ctypes for each in arrays)))
        stopped |= state[0] != State.CONTROL
        plant.run_until(time + wheel.delay)
        plant.command(arrays[-1].tolist())
        plant.run_until(time + PERIOD)
        errors.append((target.inv() * attitude).magnitude())
        torques.append(arrays[-1] / wheel.max_torque)

    last = round(20 / PERIOD)
    settled = (np.flatnonzero(np.array(errors) > SETTLED)[-1] + 1) * PERIOD - SLEW_AT
    hold = np.degrees(np.sqrt(np.mean(np.square(errors[-last:])))) * 3600
    events = "stopped" if stopped else "handed over" if len(commanders) > 1 else "none"
    settling = f"{settled:.0f}" if settled < DURATION - SLEW_AT - last * PERIOD else "never"
    return f"{settling} | {hold:.0f} | {np.std(torques[-last:], axis=0).max():.3f} | {events}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", nargs="+", default=["neural", "pid"])
    parser.add_argument("--file", nargs="+", default=["silent", "stated"])
    given = parser.parse_args()
    print("| Mode | File | Hz | Share | Within 0.05°, s | Then, arcsec | Torque's swing | Events |")
    print("|---" * 8 + "|")
    for mode, file, frequency, share in itertools.product(given.mode, given.file, FREQUENCIES, SHARES):
        modes = [{"frequency": frequency, "damping": DAMPING, "axis": [1, 0, 0], "share": share}]
        code = built(RIGID.replace(modes=modes) if file == "stated" else RIGID, mode)
        print(f"| {mode} | {file} | {frequency:g} | {share:.0%} | {fly(code, Panels(frequency, share))} |", flush=True)


if __name__ == "__main__":
    main()
