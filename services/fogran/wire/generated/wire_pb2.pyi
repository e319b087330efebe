from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Protocol(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PROTOCOL_UNSET: _ClassVar[Protocol]
    PROTOCOL_VERSION: _ClassVar[Protocol]
PROTOCOL_UNSET: Protocol
PROTOCOL_VERSION: Protocol

class Frame(_message.Message):
    __slots__ = ("version", "session", "sender", "hello", "refusal", "command", "reply", "probe", "parcel", "again")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    SESSION_FIELD_NUMBER: _ClassVar[int]
    SENDER_FIELD_NUMBER: _ClassVar[int]
    HELLO_FIELD_NUMBER: _ClassVar[int]
    REFUSAL_FIELD_NUMBER: _ClassVar[int]
    COMMAND_FIELD_NUMBER: _ClassVar[int]
    REPLY_FIELD_NUMBER: _ClassVar[int]
    PROBE_FIELD_NUMBER: _ClassVar[int]
    PARCEL_FIELD_NUMBER: _ClassVar[int]
    AGAIN_FIELD_NUMBER: _ClassVar[int]
    version: int
    session: int
    sender: str
    hello: Hello
    refusal: str
    command: Command
    reply: Reply
    probe: int
    parcel: Parcel
    again: Again
    def __init__(self, version: _Optional[int] = ..., session: _Optional[int] = ..., sender: _Optional[str] = ..., hello: _Optional[_Union[Hello, _Mapping]] = ..., refusal: _Optional[str] = ..., command: _Optional[_Union[Command, _Mapping]] = ..., reply: _Optional[_Union[Reply, _Mapping]] = ..., probe: _Optional[int] = ..., parcel: _Optional[_Union[Parcel, _Mapping]] = ..., again: _Optional[_Union[Again, _Mapping]] = ...) -> None: ...

class Hello(_message.Message):
    __slots__ = ("testbed", "incarnation", "pid", "host", "inbox_port", "rest_port", "probed", "no_inbox", "program")
    TESTBED_FIELD_NUMBER: _ClassVar[int]
    INCARNATION_FIELD_NUMBER: _ClassVar[int]
    PID_FIELD_NUMBER: _ClassVar[int]
    HOST_FIELD_NUMBER: _ClassVar[int]
    INBOX_PORT_FIELD_NUMBER: _ClassVar[int]
    REST_PORT_FIELD_NUMBER: _ClassVar[int]
    PROBED_FIELD_NUMBER: _ClassVar[int]
    NO_INBOX_FIELD_NUMBER: _ClassVar[int]
    PROGRAM_FIELD_NUMBER: _ClassVar[int]
    testbed: str
    incarnation: int
    pid: int
    host: str
    inbox_port: int
    rest_port: int
    probed: int
    no_inbox: bool
    program: str
    def __init__(self, testbed: _Optional[str] = ..., incarnation: _Optional[int] = ..., pid: _Optional[int] = ..., host: _Optional[str] = ..., inbox_port: _Optional[int] = ..., rest_port: _Optional[int] = ..., probed: _Optional[int] = ..., no_inbox: _Optional[bool] = ..., program: _Optional[str] = ...) -> None: ...

class Command(_message.Message):
    __slots__ = ("order", "serial", "round", "tick", "expected", "given_up", "body", "evaluation")
    class Order(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        PHASE: _ClassVar[Command.Order]
        SET_UP: _ClassVar[Command.Order]
        BRIEF: _ClassVar[Command.Order]
        SAVE: _ClassVar[Command.Order]
        WEIGHTS: _ClassVar[Command.Order]
        SCORE: _ClassVar[Command.Order]
    PHASE: Command.Order
    SET_UP: Command.Order
    BRIEF: Command.Order
    SAVE: Command.Order
    WEIGHTS: Command.Order
    SCORE: Command.Order
    ORDER_FIELD_NUMBER: _ClassVar[int]
    SERIAL_FIELD_NUMBER: _ClassVar[int]
    ROUND_FIELD_NUMBER: _ClassVar[int]
    TICK_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_FIELD_NUMBER: _ClassVar[int]
    GIVEN_UP_FIELD_NUMBER: _ClassVar[int]
    BODY_FIELD_NUMBER: _ClassVar[int]
    EVALUATION_FIELD_NUMBER: _ClassVar[int]
    order: Command.Order
    serial: int
    round: int
    tick: int
    expected: _containers.RepeatedCompositeFieldContainer[Expected]
    given_up: _containers.RepeatedScalarFieldContainer[str]
    body: bytes
    evaluation: int
    def __init__(self, order: _Optional[_Union[Command.Order, str]] = ..., serial: _Optional[int] = ..., round: _Optional[int] = ..., tick: _Optional[int] = ..., expected: _Optional[_Iterable[_Union[Expected, _Mapping]]] = ..., given_up: _Optional[_Iterable[str]] = ..., body: _Optional[bytes] = ..., evaluation: _Optional[int] = ...) -> None: ...

class Expected(_message.Message):
    __slots__ = ("sender", "round", "count")
    SENDER_FIELD_NUMBER: _ClassVar[int]
    ROUND_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    sender: str
    round: int
    count: int
    def __init__(self, sender: _Optional[str] = ..., round: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class SetUp(_message.Message):
    __slots__ = ("scenario_json", "state", "rejoining", "nodes", "neighbours", "hub", "weights")
    SCENARIO_JSON_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    REJOINING_FIELD_NUMBER: _ClassVar[int]
    NODES_FIELD_NUMBER: _ClassVar[int]
    NEIGHBOURS_FIELD_NUMBER: _ClassVar[int]
    HUB_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    scenario_json: str
    state: bytes
    rejoining: bool
    nodes: _containers.RepeatedScalarFieldContainer[str]
    neighbours: _containers.RepeatedScalarFieldContainer[str]
    hub: str
    weights: bytes
    def __init__(self, scenario_json: _Optional[str] = ..., state: _Optional[bytes] = ..., rejoining: _Optional[bool] = ..., nodes: _Optional[_Iterable[str]] = ..., neighbours: _Optional[_Iterable[str]] = ..., hub: _Optional[str] = ..., weights: _Optional[bytes] = ...) -> None: ...

class Briefing(_message.Message):
    __slots__ = ("links", "down", "cloud_up", "endpoints", "exchange_json")
    class LinksEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: LinkState
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[LinkState, _Mapping]] = ...) -> None: ...
    class EndpointsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Endpoint
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Endpoint, _Mapping]] = ...) -> None: ...
    LINKS_FIELD_NUMBER: _ClassVar[int]
    DOWN_FIELD_NUMBER: _ClassVar[int]
    CLOUD_UP_FIELD_NUMBER: _ClassVar[int]
    ENDPOINTS_FIELD_NUMBER: _ClassVar[int]
    EXCHANGE_JSON_FIELD_NUMBER: _ClassVar[int]
    links: _containers.MessageMap[str, LinkState]
    down: _containers.RepeatedScalarFieldContainer[str]
    cloud_up: bool
    endpoints: _containers.MessageMap[str, Endpoint]
    exchange_json: str
    def __init__(self, links: _Optional[_Mapping[str, LinkState]] = ..., down: _Optional[_Iterable[str]] = ..., cloud_up: _Optional[bool] = ..., endpoints: _Optional[_Mapping[str, Endpoint]] = ..., exchange_json: _Optional[str] = ...) -> None: ...

class LinkState(_message.Message):
    __slots__ = ("up", "rate_bps", "delay_s", "jitter_s", "loss", "burst", "queue_bytes")
    UP_FIELD_NUMBER: _ClassVar[int]
    RATE_BPS_FIELD_NUMBER: _ClassVar[int]
    DELAY_S_FIELD_NUMBER: _ClassVar[int]
    JITTER_S_FIELD_NUMBER: _ClassVar[int]
    LOSS_FIELD_NUMBER: _ClassVar[int]
    BURST_FIELD_NUMBER: _ClassVar[int]
    QUEUE_BYTES_FIELD_NUMBER: _ClassVar[int]
    up: bool
    rate_bps: float
    delay_s: float
    jitter_s: float
    loss: float
    burst: float
    queue_bytes: int
    def __init__(self, up: _Optional[bool] = ..., rate_bps: _Optional[float] = ..., delay_s: _Optional[float] = ..., jitter_s: _Optional[float] = ..., loss: _Optional[float] = ..., burst: _Optional[float] = ..., queue_bytes: _Optional[int] = ...) -> None: ...

class Endpoint(_message.Message):
    __slots__ = ("host", "port", "incarnation")
    HOST_FIELD_NUMBER: _ClassVar[int]
    PORT_FIELD_NUMBER: _ClassVar[int]
    INCARNATION_FIELD_NUMBER: _ClassVar[int]
    host: str
    port: int
    incarnation: int
    def __init__(self, host: _Optional[str] = ..., port: _Optional[int] = ..., incarnation: _Optional[int] = ...) -> None: ...

class Reply(_message.Message):
    __slots__ = ("serial", "body", "bookings", "posted", "held", "missed", "cloud_answered", "error", "weights")
    SERIAL_FIELD_NUMBER: _ClassVar[int]
    BODY_FIELD_NUMBER: _ClassVar[int]
    BOOKINGS_FIELD_NUMBER: _ClassVar[int]
    POSTED_FIELD_NUMBER: _ClassVar[int]
    HELD_FIELD_NUMBER: _ClassVar[int]
    MISSED_FIELD_NUMBER: _ClassVar[int]
    CLOUD_ANSWERED_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    serial: int
    body: bytes
    bookings: _containers.RepeatedCompositeFieldContainer[Booking]
    posted: _containers.RepeatedCompositeFieldContainer[Booking]
    held: _containers.RepeatedCompositeFieldContainer[Booking]
    missed: _containers.RepeatedScalarFieldContainer[str]
    cloud_answered: bool
    error: str
    weights: bytes
    def __init__(self, serial: _Optional[int] = ..., body: _Optional[bytes] = ..., bookings: _Optional[_Iterable[_Union[Booking, _Mapping]]] = ..., posted: _Optional[_Iterable[_Union[Booking, _Mapping]]] = ..., held: _Optional[_Iterable[_Union[Booking, _Mapping]]] = ..., missed: _Optional[_Iterable[str]] = ..., cloud_answered: _Optional[bool] = ..., error: _Optional[str] = ..., weights: _Optional[bytes] = ...) -> None: ...

class Booking(_message.Message):
    __slots__ = ("source", "target", "topic", "fate", "tuples", "payload_bytes", "wire_bytes", "cpu_ns", "delay_ns", "span_ns")
    class Fate(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        SENT: _ClassVar[Booking.Fate]
        CARRIED: _ClassVar[Booking.Fate]
        DELIVERED: _ClassVar[Booking.Fate]
        IN_FLIGHT: _ClassVar[Booking.Fate]
        LOSS: _ClassVar[Booking.Fate]
        QUEUE_FULL: _ClassVar[Booking.Fate]
        LINK_DOWN: _ClassVar[Booking.Fate]
        NODE_LOST: _ClassVar[Booking.Fate]
        MALFORMED: _ClassVar[Booking.Fate]
        STALE: _ClassVar[Booking.Fate]
        CLOUD_DOWN: _ClassVar[Booking.Fate]
    SENT: Booking.Fate
    CARRIED: Booking.Fate
    DELIVERED: Booking.Fate
    IN_FLIGHT: Booking.Fate
    LOSS: Booking.Fate
    QUEUE_FULL: Booking.Fate
    LINK_DOWN: Booking.Fate
    NODE_LOST: Booking.Fate
    MALFORMED: Booking.Fate
    STALE: Booking.Fate
    CLOUD_DOWN: Booking.Fate
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    TOPIC_FIELD_NUMBER: _ClassVar[int]
    FATE_FIELD_NUMBER: _ClassVar[int]
    TUPLES_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_BYTES_FIELD_NUMBER: _ClassVar[int]
    WIRE_BYTES_FIELD_NUMBER: _ClassVar[int]
    CPU_NS_FIELD_NUMBER: _ClassVar[int]
    DELAY_NS_FIELD_NUMBER: _ClassVar[int]
    SPAN_NS_FIELD_NUMBER: _ClassVar[int]
    source: str
    target: str
    topic: str
    fate: Booking.Fate
    tuples: int
    payload_bytes: int
    wire_bytes: int
    cpu_ns: int
    delay_ns: int
    span_ns: int
    def __init__(self, source: _Optional[str] = ..., target: _Optional[str] = ..., topic: _Optional[str] = ..., fate: _Optional[_Union[Booking.Fate, str]] = ..., tuples: _Optional[int] = ..., payload_bytes: _Optional[int] = ..., wire_bytes: _Optional[int] = ..., cpu_ns: _Optional[int] = ..., delay_ns: _Optional[int] = ..., span_ns: _Optional[int] = ...) -> None: ...

class Parcel(_message.Message):
    __slots__ = ("round", "index", "topic", "sent_tick", "due_tick", "transit_s", "queueing_s", "tuples", "payload", "evaluation", "age_s")
    ROUND_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    TOPIC_FIELD_NUMBER: _ClassVar[int]
    SENT_TICK_FIELD_NUMBER: _ClassVar[int]
    DUE_TICK_FIELD_NUMBER: _ClassVar[int]
    TRANSIT_S_FIELD_NUMBER: _ClassVar[int]
    QUEUEING_S_FIELD_NUMBER: _ClassVar[int]
    TUPLES_FIELD_NUMBER: _ClassVar[int]
    PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    EVALUATION_FIELD_NUMBER: _ClassVar[int]
    AGE_S_FIELD_NUMBER: _ClassVar[int]
    round: int
    index: int
    topic: str
    sent_tick: int
    due_tick: int
    transit_s: float
    queueing_s: float
    tuples: int
    payload: bytes
    evaluation: int
    age_s: float
    def __init__(self, round: _Optional[int] = ..., index: _Optional[int] = ..., topic: _Optional[str] = ..., sent_tick: _Optional[int] = ..., due_tick: _Optional[int] = ..., transit_s: _Optional[float] = ..., queueing_s: _Optional[float] = ..., tuples: _Optional[int] = ..., payload: _Optional[bytes] = ..., evaluation: _Optional[int] = ..., age_s: _Optional[float] = ...) -> None: ...

class Again(_message.Message):
    __slots__ = ("round", "evaluation")
    ROUND_FIELD_NUMBER: _ClassVar[int]
    EVALUATION_FIELD_NUMBER: _ClassVar[int]
    round: int
    evaluation: int
    def __init__(self, round: _Optional[int] = ..., evaluation: _Optional[int] = ...) -> None: ...
