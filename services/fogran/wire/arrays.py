"""Named arrays as bytes: unchanged, or at the precision of a codec (proto/agent.proto)."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import zstandard
from google.protobuf.message import DecodeError

from fogran.arrays import Array
from fogran.errors import Malformed
from fogran.scenario.backhaul import Codec
from fogran.wire.frames import MAX_CONTROL_BYTES, MAX_PARCEL_BYTES
from fogran.wire.generated.agent_pb2 import Arrays, NamedArray

TYPES = {
    name: np.dtype(f"<{name}")
    for name in (
        "b1",
        "i1",
        "i2",
        "i4",
        "i8",
        "u1",
        "u2",
        "u4",
        "u8",
        "f2",
        "f4",
        "f8",
        "c8",
        "c16",
    )
}
_ROUNDINGS = {"float32": NamedArray.FLOAT32, "float16": NamedArray.FLOAT16, "int8": NamedArray.INT8}
_STORED: dict[int, np.dtype] = {
    NamedArray.FLOAT32: TYPES["f4"],
    NamedArray.FLOAT16: TYPES["f2"],
    NamedArray.INT8: TYPES["i1"],
}
_ZSTD_LEVEL = 1
_MOST_AXES = 16


def encode(name: str, values: Any, codec: Codec | None = None) -> NamedArray:
    """A codec rounds floats, which must be finite. Raises OverflowError if it cannot hold one."""
    array = np.asarray(values)
    kind = array.dtype.kind
    message = NamedArray(name=name, type=f"{kind}{array.itemsize}", shape=array.shape)
    precision, _, compression = (codec or "").partition("+")
    if kind == "b":
        stored = np.packbits(array, axis=None)
    elif precision and kind in "fc":
        message.rounding = _ROUNDINGS[precision]
        stored, message.exponents = _rounded(_as_matrix(array), _STORED[message.rounding])
    else:
        stored = array.astype(TYPES[message.type], copy=False)
    data = stored.tobytes()
    if compression:
        planes = np.frombuffer(data, np.uint8).reshape(-1, stored.itemsize).T.tobytes()
        if len(squeezed := zstandard.compress(planes, _ZSTD_LEVEL)) < len(data):
            data, message.zstd = squeezed, True
    message.values = data
    return message


def encode_all(arrays: Mapping[str, Any], codec: Codec | None = None) -> list[NamedArray]:
    return [encode(name, values, codec) for name, values in arrays.items()]


def to_payload(arrays: Mapping[str, Any], codec: Codec | None = None) -> bytes:
    return Arrays(arrays=encode_all(arrays, codec)).SerializeToString()


def decode(message: NamedArray) -> Array:
    """A new array, of the sender's type and shape."""
    shape, dtype = tuple(message.shape), TYPES.get(message.type)
    if dtype is None or _unpacked_bytes(message) > MAX_CONTROL_BYTES:
        raise Malformed(f"the array {message.name!r:.70} has an impossible type or shape")
    count = math.prod(shape)
    if dtype.kind == "b":
        bits = _stored(message, TYPES["u1"], -(-count // 8))
        return np.unpackbits(bits, count=count).view(bool).reshape(shape)
    if message.rounding == NamedArray.EXACT:
        return _stored(message, dtype, count).reshape(shape).copy()
    if dtype.kind not in "fc" or message.rounding not in _STORED:
        raise Malformed(f"the array {message.name!r:.70} has an unknown rounding")
    array = np.empty(shape, dtype)
    matrix = _as_matrix(array)
    values = _stored(message, _STORED[message.rounding], matrix.size).reshape(matrix.T.shape).T
    with np.errstate(all="ignore"):  # the receiver refuses what overflows
        if message.rounding == NamedArray.INT8:
            if len(message.exponents) != matrix.shape[1]:
                raise Malformed(f"the array {message.name!r:.70} lacks a scale for each column")
            values = values * np.exp2(np.frombuffer(message.exponents, "i1").astype(float)) / 127
        matrix[...] = values
    return array


def decode_all(messages: Iterable[NamedArray]) -> dict[str, Array]:
    return {message.name: decode(message) for message in messages}


def from_payload(payload: bytes) -> dict[str, Array]:
    """A peer's arrays: all finite, and together no larger than a message may be."""
    try:
        messages = Arrays.FromString(payload).arrays
    except DecodeError as error:
        raise Malformed("the payload is not a list of arrays") from error
    if sum(map(_unpacked_bytes, messages)) > MAX_PARCEL_BYTES:
        raise Malformed("the arrays are over the limit of a message")
    arrays = decode_all(messages)
    if not all(map(is_finite, arrays.values())):
        raise Malformed("an array holds a value that is not finite")
    return arrays


def is_finite(array: Array) -> bool:
    return array.dtype.kind not in "fc" or np.count_nonzero(np.isfinite(array)) == array.size


def _as_matrix(array: Array) -> Array:
    """Real [rows, columns]; a view if the array is contiguous."""
    rows, columns = (array.shape[:-1], array.shape[-1]) if array.ndim > 1 else (array.shape, 1)
    return np.ascontiguousarray(array).reshape(math.prod(rows), columns).view(array.real.dtype)


def _rounded(matrix: Array, dtype: np.dtype) -> tuple[Array, bytes]:
    """The values column by column, and for int8 each column's exponent."""
    largest = np.abs(matrix).max(axis=0, initial=0).astype(float)
    if largest.max(initial=0) > (2.0**127 if dtype.kind == "i" else float(np.finfo(dtype).max)):
        raise OverflowError(f"{largest.max():.3g} is too large for {dtype.name}")
    if dtype.kind == "f":
        return matrix.T.astype(dtype), b""
    # A power of two keeps 0 and ±1 exact in a column that lies within ±1.
    exponents = np.ceil(np.log2(np.maximum(largest, 2.0**-128)))
    stored = np.rint(matrix * (127 / np.exp2(exponents)))
    return stored.T.astype(dtype), exponents.astype("i1").tobytes()


def _unpacked_bytes(message: NamedArray) -> float:
    """An empty axis counts as one, so that the other axes are bounded too."""
    if len(message.shape) > _MOST_AXES or message.type not in TYPES:
        return math.inf
    return math.prod(max(length, 1) for length in message.shape) * TYPES[message.type].itemsize


def _stored(message: NamedArray, dtype: np.dtype, count: int) -> Array:
    """Never takes more memory than `count` values need."""
    data, size = message.values, count * dtype.itemsize
    if message.zstd:
        try:
            if zstandard.frame_content_size(data) != size:
                raise Malformed(f"compressed values do not unpack to the expected {size} bytes")
            planes = np.frombuffer(zstandard.decompress(data), np.uint8)
        except zstandard.ZstdError as error:
            raise Malformed(f"compressed values are damaged: {error}") from error
        data = planes.reshape(dtype.itemsize, count).T.tobytes()
    if len(data) != size:
        raise Malformed(f"the array {message.name!r:.70} came as {len(data)} bytes, not {size}")
    return np.frombuffer(data, dtype)
