import math

import numpy as np
import pytest

from neurosat_ros.errors import UserError
from neurosat_ros.spec.satellite import Satellite, load_satellite

RIGID = load_satellite("6u")


@pytest.mark.parametrize("written", [2, "2", "2 Hz", "2hz", "2000 mHz", f"{4 * math.pi} rad/s", "120 rpm"])
def test_a_frequency_is_in_hertz_however_it_is_written(written):
    mode = {"frequency": written, "coupling": ["0.1 sqrt(kg) m", "10 √kg cm", 0]}
    craft = RIGID.replace(modes=[mode], gyro={"bandwidth": written}, control={"bandwidth": written})
    assert [*craft.mode_frequencies, craft.gyro.bandwidth, craft.control.bandwidth] == pytest.approx([2, 2, 2])
    assert craft.mode_couplings[:, 0] == pytest.approx([0.1, 0.1, 0])


def test_a_share_becomes_a_coupling_and_reads_back():
    craft = RIGID.replace(modes=[{"frequency": 3, "damping": "1 %", "axis": [0, 3, 4], "share": "20 %"}])
    coupling = craft.mode_couplings[:, 0]
    assert coupling @ np.linalg.solve(craft.inertia, coupling) == pytest.approx(0.2)
    assert coupling / np.linalg.norm(coupling) == pytest.approx([0, 0.6, 0.8])
    assert Satellite.model_validate(craft.plain()) == craft
    assert craft.replace(modes={"frequency": 4}).mode_couplings[:, 0].tolist() == coupling.tolist()


def test_imbalance_and_gyro_errors_take_data_sheet_units():
    craft = RIGID.replace(
        wheels={"static_imbalance": "1 g mm", "dynamic_imbalance": "20 g mm^2"},
        gyro={"scale_error": "500 ppm", "delay": "5 ms", "misalignment": ["0.1 deg", 0, 0]},
    )
    assert (craft.wheels[0].static_imbalance, craft.wheels[0].dynamic_imbalance) == pytest.approx((1e-6, 2e-8))
    assert craft.gyro.scale_error == pytest.approx([5e-4] * 3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"modes": [{"frequency": 1, "axis": [1, 0, 0], "share": 0.6}] * 2}, "120% of the inertia.*hub none"),
        ({"modes": [{"frequency": 1, "coupling": [5, 0, 0]}]}, "leave the hub none"),
        ({"modes": [{"frequency": 1, "axis": [1, 0, 0], "share": 20}]}, "write `20 %`"),
        ({"modes": [{"frequency": 1, "damping": 2, "coupling": [0.1, 0, 0]}]}, "write `2 %`"),
        ({"modes": [{"frequency": 1, "axis": [1, 0, 0]}]}, "both axis and share"),
        ({"modes": [{"frequency": 1, "coupling": [0.1, 0, 0], "share": 0.1}]}, "either coupling"),
        ({"modes": [{"frequency": "2 s", "coupling": [0.1, 0, 0]}]}, "not a frequency"),
        ({"modes": [{"frequency": 1, "axis": [1, 0, 0], "share": 0.1}], "inertia": [0, 1, 1]}, "positive definite"),
        ({"gyro": {"scale_error": 0.5}}, "write `0.5 %`"),
        ({"gyro": {"bandwidth": 0}}, "must be positive"),
        ({"wheels": {"axis": [1, 0, 0], "imbalance_direction": [-1, 0, 0]}}, "along the axis"),
    ],
)
def test_what_cannot_be_is_refused_by_its_cause(changes, message):
    with pytest.raises(UserError, match=message):
        RIGID.replace(**changes)
