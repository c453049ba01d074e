import numpy as np
import pytest

from helpers import ROOT, neurosat, read_csv

CASES = sorted(path.parent for path in (ROOT / "test/data/basilisk").glob("*/case.yaml"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_simulate_matches_basilisk(case, tmp_path):
    neurosat("simulate", case / "case.yaml", "--csv", "out.csv", cwd=tmp_path)
    ours, theirs = read_csv(tmp_path / "out.csv"), read_csv(case / "expected.csv")
    assert ours.dtype.names == theirs.dtype.names
    ours, theirs = np.array(ours.tolist()), np.array(theirs.tolist())
    ours[:, 1:5] *= np.sign((ours[:, 1:5] * theirs[:, 1:5]).sum(axis=1))[:, None]
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-8)
