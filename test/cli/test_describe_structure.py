from helpers import craft
from neurosat_ros.cli.describe_structure import describe_structure
from neurosat_ros.spec.shown import USUAL


def test_check_says_how_a_satellite_rings_and_what_looks_wrong():
    mode = {"frequency": 2, "axis": [0, 1, 0], "share": 0.75}
    said = "\n".join(
        describe_structure(craft(modes=[mode], wheel={"static_imbalance": 1e-6, "dynamic_imbalance": 1e-8}), USUAL)
    )
    assert "no damping, 75% of the inertia about [0, 1, 0]" in said
    assert "rings at 4 Hz" in said and "at 240 rpm" in said and "give each wheel its `position`" in said
    assert "write `g mm`" in "".join(describe_structure(craft(wheel={"dynamic_imbalance": 20}), USUAL))
    assert describe_structure(craft(), USUAL) == []
