"""Frames as bytes, and what they cost on a TCP stream."""

from typing import TypeVar

from google.protobuf.message import DecodeError, Message

from fogran.errors import NodeError
from fogran.wire.generated.wire_pb2 import PROTOCOL_VERSION, Frame

EMULATOR = "emulator"
CLOUD = "cloud"
OWN_PROGRAM = "fogran"  # in the Hello of a node that runs the scenario's algorithm
MAX_PARCEL_BYTES = 256 * 2**20
MAX_CONTROL_BYTES = 2**31 - 1  # protobuf's own limit; a node's whole state travels in one frame

Parsed = TypeVar("Parsed", bound=Message)


def encode_frame(sender: str, session: int, **content: object) -> bytes:
    frame = Frame(version=PROTOCOL_VERSION, session=session, sender=sender, **content)  # type: ignore[arg-type]
    return frame.SerializeToString()


def decode_frame(data: bytes) -> Frame | None:
    """The frame, or None for bytes that are not one."""
    try:
        return Frame.FromString(data)
    except DecodeError:
        return None


def parsed(kind: type[Parsed], data: bytes, sender: str) -> Parsed:
    """The body of a node's reply."""
    try:
        return kind.FromString(data)
    except DecodeError:
        raise NodeError(f"{sender} answered with bytes that are no {kind.__name__}") from None


def stream_bytes(frame_bytes: int, encrypted: bool) -> int:
    """A frame with its ZMTP 3.1 header and, under CURVE, its box. TCP/IP headers are extra."""
    body = frame_bytes + 33 if encrypted else frame_bytes
    return body + (2 if body <= 255 else 9)
