import numpy as np
import polars as pl
import pytest

from helpers import ROOT, neurosat
from neurosat_ros import load_scenario, simulate

DATA = ROOT / "test/data/basilisk"
RIGID_CASES = sorted(path.name for path in DATA.glob("0[1-5]*"))
QUATERNION, RATE, SPEEDS = ["qx", "qy", "qz", "qw"], ["wx", "wy", "wz"], ["wheel_0", "wheel_1", "wheel_2"]


def miss(ours, case, columns=None):
    """The largest difference from Basilisk. A quaternion's sign does not count."""
    theirs = pl.read_csv(DATA / case / "expected.csv")
    sign = np.sign((ours[QUATERNION].to_numpy() * theirs[QUATERNION].to_numpy()).sum(axis=1))
    ours = ours.with_columns(pl.col(QUATERNION) * sign)
    return np.abs(ours[columns or theirs.columns].to_numpy() - theirs[columns or theirs.columns].to_numpy()).max()


@pytest.mark.parametrize("case", RIGID_CASES)
def test_a_rigid_body_matches_basilisk(case):
    ours = simulate(load_scenario(DATA / case / "case.yaml")).table
    assert ours.drop("^outside_.$").columns == pl.read_csv(DATA / case / "expected.csv").columns
    assert miss(ours, case) < 1e-8


@pytest.mark.parametrize(("case", "more"), [("06_wings", ["mode_0"]), ("07_imbalance", [])])
def test_bending_and_jitter_match_basilisk(case, more, tmp_path):
    neurosat("simulate", DATA / case / "case.yaml", "--csv", "out.csv", cwd=tmp_path)
    ours = pl.read_csv(tmp_path / "out.csv")
    assert ours.columns == ["time", *QUATERNION, *RATE, *SPEEDS, *more]
    plain = {"modes": [], "wheels": {"static_imbalance": 0, "dynamic_imbalance": 0}}
    rigid = simulate(load_scenario(DATA / case / "case.yaml").replace(satellite=plain)).table
    for columns in (QUATERNION, RATE, SPEEDS):
        assert miss(ours, case, columns) < 0.001 * miss(rigid, case, columns)
