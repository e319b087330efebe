from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class FileOrders(_message.Message):
    __slots__ = ("directory", "deliveries")
    DIRECTORY_FIELD_NUMBER: _ClassVar[int]
    DELIVERIES_FIELD_NUMBER: _ClassVar[int]
    directory: Directory
    deliveries: _containers.RepeatedCompositeFieldContainer[Delivery]
    def __init__(self, directory: _Optional[_Union[Directory, _Mapping]] = ..., deliveries: _Optional[_Iterable[_Union[Delivery, _Mapping]]] = ...) -> None: ...

class Directory(_message.Message):
    __slots__ = ("files", "size_bytes")
    FILES_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    files: _containers.RepeatedScalarFieldContainer[int]
    size_bytes: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, files: _Optional[_Iterable[int]] = ..., size_bytes: _Optional[_Iterable[int]] = ...) -> None: ...

class Delivery(_message.Message):
    __slots__ = ("ue", "file", "size_bytes", "sha256", "route", "from_cloud")
    UE_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    ROUTE_FIELD_NUMBER: _ClassVar[int]
    FROM_CLOUD_FIELD_NUMBER: _ClassVar[int]
    ue: int
    file: int
    size_bytes: int
    sha256: bytes
    route: _containers.RepeatedScalarFieldContainer[int]
    from_cloud: bool
    def __init__(self, ue: _Optional[int] = ..., file: _Optional[int] = ..., size_bytes: _Optional[int] = ..., sha256: _Optional[bytes] = ..., route: _Optional[_Iterable[int]] = ..., from_cloud: _Optional[bool] = ...) -> None: ...

class Receipts(_message.Message):
    __slots__ = ("receipts",)
    RECEIPTS_FIELD_NUMBER: _ClassVar[int]
    receipts: _containers.RepeatedCompositeFieldContainer[Receipt]
    def __init__(self, receipts: _Optional[_Iterable[_Union[Receipt, _Mapping]]] = ...) -> None: ...

class Receipt(_message.Message):
    __slots__ = ("result", "origin", "transit_s", "queueing_s")
    class Result(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        INTACT: _ClassVar[Receipt.Result]
        CORRUPT: _ClassVar[Receipt.Result]
        UNAVAILABLE: _ClassVar[Receipt.Result]
        DROPPED: _ClassVar[Receipt.Result]
    INTACT: Receipt.Result
    CORRUPT: Receipt.Result
    UNAVAILABLE: Receipt.Result
    DROPPED: Receipt.Result
    class Origin(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        LOCAL: _ClassVar[Receipt.Origin]
        PEER: _ClassVar[Receipt.Origin]
        CLOUD: _ClassVar[Receipt.Origin]
    LOCAL: Receipt.Origin
    PEER: Receipt.Origin
    CLOUD: Receipt.Origin
    RESULT_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    TRANSIT_S_FIELD_NUMBER: _ClassVar[int]
    QUEUEING_S_FIELD_NUMBER: _ClassVar[int]
    result: Receipt.Result
    origin: Receipt.Origin
    transit_s: float
    queueing_s: float
    def __init__(self, result: _Optional[_Union[Receipt.Result, str]] = ..., origin: _Optional[_Union[Receipt.Origin, str]] = ..., transit_s: _Optional[float] = ..., queueing_s: _Optional[float] = ...) -> None: ...

class File(_message.Message):
    __slots__ = ("delivery", "content", "transit_s", "queueing_s")
    DELIVERY_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    TRANSIT_S_FIELD_NUMBER: _ClassVar[int]
    QUEUEING_S_FIELD_NUMBER: _ClassVar[int]
    delivery: Delivery
    content: bytes
    transit_s: float
    queueing_s: float
    def __init__(self, delivery: _Optional[_Union[Delivery, _Mapping]] = ..., content: _Optional[bytes] = ..., transit_s: _Optional[float] = ..., queueing_s: _Optional[float] = ...) -> None: ...
