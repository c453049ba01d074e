"""New weights as data, and the telemetry that shows them."""

import ctypes
import zlib
from dataclasses import replace

import numpy as np
import pytest
from c_code import address, built
from typer.testing import CliRunner

from neurosat_ros import UserError, load_satellite
from neurosat_ros.cli.main import app
from neurosat_ros.control.models.loading import load_model, load_supervised
from neurosat_ros.control.models.model_file import Coverage
from neurosat_ros.control.safety.status import REASONS, Cause
from neurosat_ros.flight_code.cycles import rate_flight

pytestmark = pytest.mark.xdist_group("flight_code")
OK, WRONG_SIZE, CORRUPT, FOR_OTHER_CODE = range(4)
SATELLITE = load_satellite("3u-coils")
STATUS = [
    ("state", "i4"),
    ("cause", "i4"),
    ("culprit", "i4"),
    ("limited", "i4"),
    ("health", "3f4"),
    ("ringing", "i4"),
    ("commander", "i4"),
]
ATTITUDES = [("attitude", "4f4"), ("target", "4f4"), ("target_rate", "3f4")]
TELEMETRY = np.dtype([*STATUS, *ATTITUDES, ("gyro_bias", "3f4"), ("field_bias", "3f4"), ("weights", "u4")])


def upload(model, code, out, satellite="3u-coils"):
    words = ["upload", str(model), "--code", str(code), "--satellite", satellite, "--out", str(out)]
    said = CliRunner().invoke(app, words, catch_exceptions=False).output
    return out.read_bytes(), said


@pytest.fixture(scope="module")
def adapted(tmp_path_factory):
    """Other weights, for a satellite that was found to be heavier."""
    shipped, rng = load_model("neural"), np.random.default_rng(0)
    weights = {name: each * rng.normal(1, 0.05, each.shape) for name, each in shipped.weights.items()}
    fitted = SATELLITE.replace(inertia=1.3 * np.array(SATELLITE.inertia))
    path = tmp_path_factory.mktemp("model") / "adapted.safetensors"
    path.write_bytes(
        replace(shipped, weights=weights, satellite=fitted, coverage=Coverage.just(SATELLITE, 0.1)).to_bytes()
    )
    return path


def miss(library, state, model):
    """The largest difference, over the torque's limit, from what Python commands with that model."""
    flown, torque, worst = (
        rate_flight(load_supervised(model, SATELLITE, 0.1, "neural"), SATELLITE, 0.1),
        np.zeros(3, "f4"),
        0,
    )
    for inputs, expected in zip(flown.input_rows.astype("f4"), flown.command_rows, strict=True):
        request = np.append(inputs[6:-1], np.zeros(1, "f4"))
        library.neurosat_update(state, address(inputs), address(request), address(torque))
        worst = max(worst, np.abs(torque - expected).max() / SATELLITE.wheels[0].max_torque)
    return worst


def telemetry_of(library, state, prefix="neurosat"):
    found = np.zeros((), TELEMETRY)
    library[f"{prefix}_read_telemetry"](state, address(found))
    return found


def started(folder, data):
    """The built code, its state after `init`, and room for an upload of this size."""
    library, state = built(folder), ctypes.create_string_buffer(100_000)
    library.neurosat_init(state)
    return library, state, ctypes.create_string_buffer(len(data))


def test_uploaded_weights_fly_as_their_model_does_until_the_built_in_ones_return(neural, adapted, tmp_path):
    data, said = upload(adapted, neural, tmp_path / "weights.bin")
    library, state, weights = started(neural, data)
    assert miss(library, state, adapted) > 0.02
    library.neurosat_init(state)
    assert library.neurosat_load_weights(weights, data, ctypes.c_size_t(len(data))) == OK
    assert library.neurosat_use_weights(state, weights) == OK
    assert f"{int(telemetry_of(library, state)['weights']):#010x}" in said
    assert miss(library, state, adapted) < 0.002
    library.neurosat_init(state)
    assert library.neurosat_use_weights(state, weights) == library.neurosat_use_weights(state, None) == OK
    assert miss(library, state, "neural") < 0.002 and not telemetry_of(library, state)["weights"]


def test_a_bad_upload_changes_nothing(neural, adapted, tmp_path):
    good, _ = upload("neural", neural, tmp_path / "good.bin")
    data, _ = upload(adapted, neural, tmp_path / "other.bin")
    library, state, weights = started(neural, good)
    before = state.raw
    assert library.neurosat_use_weights(state, weights) == CORRUPT and state.raw == before
    assert library.neurosat_load_weights(weights, good, ctypes.c_size_t(len(good))) == OK
    foreign = b"else" + data[4:-4]
    bad = {data[:-1]: WRONG_SIZE, b"": WRONG_SIZE, data + b"\0": WRONG_SIZE, bytes(len(data)): CORRUPT}
    bad[foreign + zlib.crc32(foreign).to_bytes(4, "little")] = FOR_OTHER_CODE
    for place in (0, 5, len(data) // 2, len(data) - 5, len(data) - 1):
        bad[data[:place] + bytes([data[place] ^ 16]) + data[place + 1 :]] = CORRUPT
    for each, cause in bad.items():
        assert library.neurosat_load_weights(weights, each, ctypes.c_size_t(len(each))) == cause
        assert weights.raw == good


def test_what_the_code_would_refuse_is_refused_on_the_ground(neural, tmp_path):
    with pytest.raises(UserError, match="needs other code"):
        upload("self-tuning", neural, tmp_path / "a")
    with pytest.raises(UserError, match="another satellite"):
        upload("neural", neural, tmp_path / "a", "3u")
    with pytest.raises(UserError, match=r"holds no neurosat\.c"):
        upload("neural", tmp_path, tmp_path / "a")
    assert not list(tmp_path.iterdir())


def test_the_telemetry_gives_the_attitude_the_gyros_bias_and_the_reason(neural):
    """The body is at rest, its gyro reads a bias, and nothing is asked."""
    library, state = built(neural), ctypes.create_string_buffer(100_000)
    library.neurosat_pointing_init(state)
    assert np.isnan(telemetry_of(library, state, "neurosat_pointing")["attitude"]).all()
    attitude, bias, nothing = (
        np.array([0, 0.6, 0, 0.8], "f4"),
        np.array([1e-3, 0, -2e-3], "f4"),
        np.full(4, np.nan, "f4"),
    )
    arguments = nothing, nothing, attitude, bias, np.array([50, 50, np.nan], "f4"), nothing, *np.zeros((2, 3), "f4")
    for speed in [50] * 300 + [np.nan]:
        arguments[4][2] = speed
        library.neurosat_pointing_step(state, *map(address, arguments))
    found = telemetry_of(library, state, "neurosat_pointing")
    assert found["attitude"] == pytest.approx(attitude, abs=1e-4)
    assert found["gyro_bias"] == pytest.approx(bias, abs=2e-5)
    assert found["health"].tolist() == [1, 1, 0]
    library.neurosat_reason.restype = ctypes.c_char_p
    assert library.neurosat_reason(int(found["cause"])).decode() == REASONS[Cause(found["cause"])]
    assert library.neurosat_reason(-1) == b"no such cause"
