"""Parcels that were in flight in formats 1 and 2, as messages of named arrays.

Their protobuf messages are gone, so fields are read by number.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import zstandard
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

from fogran.arrays import Array, State, Weights
from fogran.wire.arrays import is_finite, to_payload
from fogran.wire.generated.wire_pb2 import Parcel

TOPICS = (
    *("experience", "weights", "peer_content", "cloud_content", "placement"),
    *("control", "features", "gradients", "management"),
)
_PRECISIONS = ("float32", "float16", "int8")
_PARCELS_TOPIC, _WEIGHTS_TENSORS = 3, 1
_FIRST_TICK, _TICKS, _SENT, _ACTION, _OBSERVATION, _NEXT_OBSERVATION, _CONTINUES = range(1, 8)
_PRECISION, _ZSTD, _EXPONENT, _VALUES = range(1, 5)


class Tuples(NamedTuple):
    first_tick: int
    sent: Array  # bool [ticks * lanes]
    observation: Array
    action: Array
    next_observation: Array | None


def upgraded_port(node: State, scenario: Any) -> State:
    """`node` is a node's whole state."""
    port = node["port"]
    queues = {
        queue: [(sender, _parcel(data)) for sender, data in port[queue]]
        for queue in ("held", "arrived")
    }
    in_flight = [pair for queue in queues.values() for pair in queue]
    received = node["agent"].get("exchanger", {}).get("received", {})
    latest: dict[str, Tuples | None] = {sender: Tuples(*each) for sender, each in received.items()}
    # In the order of their use, since one message of tuples may lean on the one before.
    for sender, parcel in sorted(in_flight, key=lambda pair: pair[1].due_tick):
        if parcel.topic == "weights":
            parcel.payload = _weights(parcel.payload, node["weights"])
        elif parcel.topic == "experience":
            latest[sender] = _convert_tuples(parcel, scenario, latest.get(sender))
    return {"shapers": port["shapers"]} | {
        queue: [(sender, parcel.SerializeToString()) for sender, parcel in pairs]
        for queue, pairs in queues.items()
    }


def _parcel(data: bytes) -> Parcel:
    parcel = Parcel.FromString(data)
    parcel.DiscardUnknownFields()
    parcel.topic = TOPICS[_fields(data)[_PARCELS_TOPIC]]
    return parcel


def _weights(payload: bytes, own: Weights) -> bytes:
    fields = UnknownFieldSet(Empty.FromString(payload))
    matrices = [each.data for each in fields if each.field_number == _WEIGHTS_TENSORS]
    arrays = {
        name: _values(matrix, own[name].size).ravel().astype(own[name].dtype)
        for name, matrix in zip(sorted(own), matrices, strict=True)
    }
    return _payload(arrays, matrices)


def _convert_tuples(parcel: Parcel, scenario: Any, previous: Tuples | None) -> Tuples | None:
    """Rewrites the parcel, and gives the tuples that it holds."""
    fields, lanes = _fields(parcel.payload), scenario.train.lanes
    tuples = _tuples(fields, lanes, previous)
    if tuples is None:  # it leans on a message that never came, so its receiver must drop it
        parcel.payload = b""
        return None
    arrays = {
        "tick": np.array(tuples.first_tick, np.int64),
        "sent": tuples.sent.reshape(-1, lanes),
        "o": tuples.observation,
        "a": tuples.action,
    }
    if tuples.next_observation is not None:
        arrays["o2"] = tuples.next_observation
    matrices = [fields[number] for number in (_OBSERVATION, _NEXT_OBSERVATION) if number in fields]
    mean_tick = fields[_FIRST_TICK] + (np.flatnonzero(tuples.sent) // lanes).mean()
    parcel.payload = _payload(arrays, matrices)
    parcel.age_s = (parcel.sent_tick - mean_tick) * scenario.runtime.tick_s
    return tuples


def _tuples(fields: dict[int, Any], lanes: int, previous: Tuples | None) -> Tuples | None:
    first_tick, action = fields[_FIRST_TICK], np.frombuffer(fields[_ACTION], np.uint8)
    sent = np.ones(fields[_TICKS] * lanes, bool)
    if _SENT in fields:
        sent = np.unpackbits(np.frombuffer(fields[_SENT], np.uint8), count=len(sent)).view(bool)
    following = None
    if _NEXT_OBSERVATION in fields:
        following = _values(fields[_NEXT_OBSERVATION], len(action))
    if not fields[_CONTINUES]:
        return Tuples(
            first_tick, sent, _values(fields[_OBSERVATION], len(action)), action, following
        )
    # The observations that the message before gave as next observations were left out.
    if not previous or previous.next_observation is None or previous.first_tick != first_tick - 1:
        return None
    known = previous.sent[sent]
    observation = np.empty((len(action), previous.next_observation.shape[1]), np.float32)
    observation[known] = previous.next_observation[sent[previous.sent]]
    if not known.all():
        observation[~known] = _values(fields[_OBSERVATION], int((~known).sum()))
    return Tuples(first_tick, sent, observation, action, following)


def _values(matrix: bytes, rows: int) -> Array:
    """float32 [rows, columns], from values stored column by column."""
    fields = _fields(matrix)
    stored, data = np.dtype(_PRECISIONS[fields[_PRECISION]]), fields[_VALUES]
    if fields[_ZSTD]:
        planes = np.frombuffer(zstandard.decompress(data), np.uint8)
        data = planes.reshape(stored.itemsize, -1).T.tobytes()
    values = np.frombuffer(data, stored).reshape(-1, rows).T.astype(np.float32)
    if stored.kind == "i":
        zigzag = fields[_EXPONENT]
        values /= np.float32(127 / 2 ** ((zigzag >> 1) ^ -(zigzag & 1)))
    return values


def _payload(arrays: dict[str, Array], matrices: list[bytes]) -> bytes:
    """In the codec of the old matrices, which holds their values again at about the same size."""
    if not matrices or not all(map(is_finite, arrays.values())):
        return to_payload(arrays)
    stored = list(map(_fields, matrices))
    codec: Any = _PRECISIONS[stored[0][_PRECISION]]
    return to_payload(arrays, codec + "+zstd" if any(each[_ZSTD] for each in stored) else codec)


def _fields(message: bytes) -> dict[int, Any]:
    """By number. One that was left out is 0."""
    unknown = UnknownFieldSet(Empty.FromString(message))
    return defaultdict(int, {each.field_number: each.data for each in unknown})
