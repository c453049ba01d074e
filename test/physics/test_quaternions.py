import numpy as np
from scipy.spatial.transform import Rotation

from neurosat_ros.physics import quaternions as q

RNG = np.random.default_rng(0)
A, B = (Rotation.from_quat(RNG.normal(size=(200, 4))) for _ in range(2))
VECTORS = RNG.normal(size=(200, 3))


def test_products_and_frames_are_scipys():
    assert np.allclose(Rotation.from_quat(q.product(A.as_quat(), B.as_quat())).as_matrix(), (A * B).as_matrix())
    assert np.allclose(q.to_inertial(A.as_quat(), VECTORS), A.apply(VECTORS))
    assert np.allclose(q.to_body(A.as_quat(), VECTORS), A.inv().apply(VECTORS))


def test_the_turn_between_two_attitudes_is_the_short_one_for_either_sign():
    for sign in (1, -1):
        assert np.allclose(q.between(A.as_quat(), sign * B.as_quat()), (A.inv() * B).as_rotvec())


def test_turns_of_any_size_are_recovered():
    turns = q.unit(VECTORS) * np.r_[0, np.geomspace(1e-9, 3.14, 199)][:, None]
    assert np.allclose(q.between(A.as_quat(), q.turned(A.as_quat(), turns)), turns, rtol=1e-9, atol=1e-15)
