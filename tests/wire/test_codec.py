from typing import get_args

import numpy as np
import pytest
import zstandard
from fogran.wire.codec import decode_matrix, encode_matrix
from hypothesis import given, settings
from hypothesis import strategies as st

from fogran.errors import Malformed
from fogran.scenario.backhaul import Codec
from fogran.storage.state import pack_state, unpack_state
from fogran.wire.generated.association_pb2 import Matrix

ERROR = {"float32": 0, "float16": 2**-11, "int8": 0.5 / 127 + 1e-7}
WIDTH = {"float32": 4, "float16": 2, "int8": 1}


@pytest.mark.parametrize("codec", get_args(Codec))
@pytest.mark.parametrize("scale", [1, 64, 2**-6])
def test_values_come_back_within_the_formats_precision(codec, scale):
    values = (np.random.default_rng(0).uniform(-1, 1, (200, 7)) * scale).astype(np.float32)
    values[:, 3] = 0
    number = codec.partition("+")[0]
    matrix = encode_matrix(values, codec)
    assert np.abs(decode_matrix(matrix, 200, 7) - values).max() <= ERROR[number] * scale
    plain_bytes = values.size * WIDTH[number]
    assert len(matrix.values) < plain_bytes if "+" in codec else len(matrix.values) == plain_bytes


def test_int8_keeps_flags_exact():
    values = np.array([[-1, 0, 1, 0.3]], np.float32)
    assert decode_matrix(encode_matrix(values, "int8"), 1, 4)[0, :3].tolist() == [-1, 0, 1]


@pytest.mark.parametrize("codec", get_args(Codec))
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_values_that_are_not_finite_are_refused(codec, bad):
    with pytest.raises(Malformed, match="not finite"):
        decode_matrix(encode_matrix(np.array([[0.5, bad]], np.float32), codec), 1, 2)


def test_a_compression_bomb_is_refused_before_it_is_unpacked():
    bomb = Matrix(number=Matrix.INT8, zstd=True, values=zstandard.compress(bytes(10**7)))
    with pytest.raises(Malformed, match="expected 6 bytes"):
        decode_matrix(bomb, 2, 3)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.integers(0, 3), st.booleans(), st.integers(-200, 200), st.binary(max_size=40))
def test_any_matrix_is_decoded_or_refused(number, zstd, exponent, data):
    try:
        values = decode_matrix(
            Matrix(number=number, zstd=zstd, exponent=exponent, values=data), 2, 2
        )
    except Malformed:
        return
    assert values.shape == (2, 2) and np.isfinite(values).all()


def test_state_survives_packing():
    rng = np.random.default_rng(1)
    state = {
        "rng": rng.bit_generator.state,
        "nested": [{"array": np.arange(6).reshape(2, 3).T, "bytes": b"\0a", "none": None}],
        "empty": [b"", np.zeros((0, 3), np.float32)],
        "float": 0.1 + 0.2,
    }
    back = unpack_state(pack_state(state))
    assert back["rng"] == state["rng"] and back["float"] == state["float"]
    assert back["nested"][0].pop("array").tolist() == [[0, 3], [1, 4], [2, 5]]
    assert back["nested"] == [{"bytes": b"\0a", "none": None}]
    assert back["empty"][0] == b"" and back["empty"][1].shape == (0, 3)
