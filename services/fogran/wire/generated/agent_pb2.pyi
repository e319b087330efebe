from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Arrays(_message.Message):
    __slots__ = ("arrays",)
    ARRAYS_FIELD_NUMBER: _ClassVar[int]
    arrays: _containers.RepeatedCompositeFieldContainer[NamedArray]
    def __init__(self, arrays: _Optional[_Iterable[_Union[NamedArray, _Mapping]]] = ...) -> None: ...

class NamedArray(_message.Message):
    __slots__ = ("name", "type", "shape", "values", "rounding", "exponents", "zstd")
    class Rounding(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        EXACT: _ClassVar[NamedArray.Rounding]
        FLOAT32: _ClassVar[NamedArray.Rounding]
        FLOAT16: _ClassVar[NamedArray.Rounding]
        INT8: _ClassVar[NamedArray.Rounding]
    EXACT: NamedArray.Rounding
    FLOAT32: NamedArray.Rounding
    FLOAT16: NamedArray.Rounding
    INT8: NamedArray.Rounding
    NAME_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    ROUNDING_FIELD_NUMBER: _ClassVar[int]
    EXPONENTS_FIELD_NUMBER: _ClassVar[int]
    ZSTD_FIELD_NUMBER: _ClassVar[int]
    name: str
    type: str
    shape: _containers.RepeatedScalarFieldContainer[int]
    values: bytes
    rounding: NamedArray.Rounding
    exponents: bytes
    zstd: bool
    def __init__(self, name: _Optional[str] = ..., type: _Optional[str] = ..., shape: _Optional[_Iterable[int]] = ..., values: _Optional[bytes] = ..., rounding: _Optional[_Union[NamedArray.Rounding, str]] = ..., exponents: _Optional[bytes] = ..., zstd: _Optional[bool] = ...) -> None: ...

class Turn(_message.Message):
    __slots__ = ("lanes", "lasting", "view", "reward", "reward_tick", "learns", "extra")
    LANES_FIELD_NUMBER: _ClassVar[int]
    LASTING_FIELD_NUMBER: _ClassVar[int]
    VIEW_FIELD_NUMBER: _ClassVar[int]
    REWARD_FIELD_NUMBER: _ClassVar[int]
    REWARD_TICK_FIELD_NUMBER: _ClassVar[int]
    LEARNS_FIELD_NUMBER: _ClassVar[int]
    EXTRA_FIELD_NUMBER: _ClassVar[int]
    lanes: int
    lasting: _containers.RepeatedCompositeFieldContainer[NamedArray]
    view: _containers.RepeatedCompositeFieldContainer[NamedArray]
    reward: NamedArray
    reward_tick: int
    learns: bool
    extra: bytes
    def __init__(self, lanes: _Optional[int] = ..., lasting: _Optional[_Iterable[_Union[NamedArray, _Mapping]]] = ..., view: _Optional[_Iterable[_Union[NamedArray, _Mapping]]] = ..., reward: _Optional[_Union[NamedArray, _Mapping]] = ..., reward_tick: _Optional[int] = ..., learns: _Optional[bool] = ..., extra: _Optional[bytes] = ...) -> None: ...

class Move(_message.Message):
    __slots__ = ("action", "logged", "updates", "usable_tuples", "extra")
    class LoggedEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    ACTION_FIELD_NUMBER: _ClassVar[int]
    LOGGED_FIELD_NUMBER: _ClassVar[int]
    UPDATES_FIELD_NUMBER: _ClassVar[int]
    USABLE_TUPLES_FIELD_NUMBER: _ClassVar[int]
    EXTRA_FIELD_NUMBER: _ClassVar[int]
    action: NamedArray
    logged: _containers.ScalarMap[str, float]
    updates: int
    usable_tuples: int
    extra: bytes
    def __init__(self, action: _Optional[_Union[NamedArray, _Mapping]] = ..., logged: _Optional[_Mapping[str, float]] = ..., updates: _Optional[int] = ..., usable_tuples: _Optional[int] = ..., extra: _Optional[bytes] = ...) -> None: ...
