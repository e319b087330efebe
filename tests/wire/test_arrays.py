from typing import get_args

import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as np_strategies

from fogran.errors import Malformed
from fogran.scenario.backhaul import Codec
from fogran.storage.state import pack_state, unpack_state
from fogran.wire.arrays import TYPES, decode, encode, from_payload, is_finite, to_payload
from fogran.wire.generated.agent_pb2 import Arrays, NamedArray

ERROR = {"float32": 0, "float16": 2**-11, "int8": 0.5 / 127 + 1e-7}
WIDTH = {"float32": 4, "float16": 2, "int8": 1}
seeded = settings(max_examples=200, derandomize=True, deadline=None)
shapes = np_strategies.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4)
types = st.sampled_from([*TYPES.values(), *(each.newbyteorder() for each in TYPES.values())])


def payload(*arrays):
    return Arrays(arrays=arrays).SerializeToString()


@seeded
@given(np_strategies.arrays(types, shapes), st.booleans())
def test_without_a_codec_every_type_and_shape_comes_back_bit_for_bit(values, transposed):
    values = values.T if transposed else values
    back = decode(encode("x", values))
    assert (back.shape, back.dtype.name) == (values.shape, values.dtype.name)
    assert back.tobytes() == values.astype(back.dtype).tobytes() and back.flags.writeable


@seeded
@given(types, shapes, st.sampled_from(get_args(Codec)))
def test_a_codec_keeps_type_and_shape_and_rounds_only_floats(dtype, shape, codec):
    rng = np.random.default_rng(0)
    real, imaginary = rng.uniform(0, 1, (2, *shape)) * (1 if dtype.kind in "fc" else 100)
    values = np.asarray(real - 1j * imaginary if dtype.kind == "c" else real).astype(dtype)
    back = from_payload(to_payload({"x": values}, codec))["x"]
    assert (back.shape, back.dtype.name) == (shape, dtype.name)
    error = 2 * ERROR[codec.partition("+")[0]] + 1e-7 if dtype.kind in "fc" else 0
    np.testing.assert_allclose(back.astype(complex), values.astype(complex), rtol=0, atol=error)


@pytest.mark.parametrize("codec", get_args(Codec))
@pytest.mark.parametrize("scale", [1, 64, 2**-6])
def test_values_come_back_within_the_formats_precision(codec, scale):
    values = (np.random.default_rng(0).uniform(-1, 1, (200, 7)) * scale).astype(np.float32)
    values[:, 3] = 0
    number = codec.partition("+")[0]
    array = encode("x", values, codec)
    assert np.abs(decode(array) - values).max() <= ERROR[number] * scale
    plain_bytes = values.size * WIDTH[number]
    assert len(array.values) < plain_bytes if "+" in codec else len(array.values) == plain_bytes


def test_int8_scales_each_column_and_keeps_flags_exact():
    values = np.array([[1, -1, 0.7, 200], [0, 1, -1, 3]], np.float32)
    back = decode(encode("x", values, "int8"))
    assert back[:, :2].tolist() == values[:, :2].tolist()
    assert (np.abs(back - values) <= np.abs(values).max(axis=0) / 127).all()


@pytest.mark.parametrize(("codec", "value"), [("float16", 7e4), ("float32", 1e39), ("int8", 1e39)])
def test_a_value_that_a_codec_cannot_hold_is_refused(codec, value):
    with pytest.raises(OverflowError, match="too large"):
        encode("x", [0.5, value], codec)


@pytest.mark.parametrize("bad", [np.nan, np.inf, complex(0, np.inf)])
def test_values_that_are_not_finite_are_refused(bad):
    with pytest.raises(Malformed, match="not finite"):
        from_payload(to_payload({"x": [0.5, bad]}))


@pytest.mark.parametrize(
    ("shapes", "says"),
    [
        ([(2, 3)], "expected 6 bytes"),
        ([(2**32 - 1, 2**32 - 1)], "over the limit"),
        ([(0, 2**32 - 1, 2**32 - 1)], "over the limit"),
        ([(1,) * 70], "over the limit"),
        ([(10**7,)] * 30, "over the limit"),  # each would unpack, but not all together
    ],
)
def test_a_compression_bomb_is_refused_before_it_is_unpacked(shapes, says, monkeypatch):
    squeezed = zstandard.compress(bytes(10**7))
    monkeypatch.delattr(zstandard, "decompress")
    bombs = (NamedArray(type="i1", shape=shape, zstd=True, values=squeezed) for shape in shapes)
    with pytest.raises(Malformed, match=says):
        from_payload(payload(*bombs))


any_array = st.builds(
    NamedArray,
    type=st.sampled_from([*TYPES, "O8", ""]),
    shape=st.lists(st.integers(0, 2), max_size=3),
    values=st.sampled_from([0, 1, 2, 4, 8]).flatmap(lambda n: st.binary(min_size=n, max_size=n)),
    rounding=st.integers(0, 4),
    exponents=st.binary(max_size=2),
    zstd=st.booleans(),
)


@settings(seeded, max_examples=500)
@given(any_array.map(payload) | st.binary(max_size=40))
def test_any_payload_is_decoded_or_refused(data):
    try:
        arrays = from_payload(data)
    except Malformed:
        return
    stated = {each.name: tuple(each.shape) for each in Arrays.FromString(data).arrays}
    assert {name: each.shape for name, each in arrays.items()} == stated
    assert all(map(is_finite, arrays.values()))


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
