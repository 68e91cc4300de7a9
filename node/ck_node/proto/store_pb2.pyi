from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Record(_message.Message):
    __slots__ = ("id", "project", "text", "kind", "author", "by_user", "at", "conversation", "position", "confidence", "salience", "files", "symbols", "branch", "links", "reasons", "current", "archived", "pinned", "disputed", "heat", "heat_at", "uses", "stated", "arrived", "foreign", "vector", "encoder", "spans", "first_said")
    ID_FIELD_NUMBER: _ClassVar[int]
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    AUTHOR_FIELD_NUMBER: _ClassVar[int]
    BY_USER_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    SALIENCE_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    SYMBOLS_FIELD_NUMBER: _ClassVar[int]
    BRANCH_FIELD_NUMBER: _ClassVar[int]
    LINKS_FIELD_NUMBER: _ClassVar[int]
    REASONS_FIELD_NUMBER: _ClassVar[int]
    CURRENT_FIELD_NUMBER: _ClassVar[int]
    ARCHIVED_FIELD_NUMBER: _ClassVar[int]
    PINNED_FIELD_NUMBER: _ClassVar[int]
    DISPUTED_FIELD_NUMBER: _ClassVar[int]
    HEAT_FIELD_NUMBER: _ClassVar[int]
    HEAT_AT_FIELD_NUMBER: _ClassVar[int]
    USES_FIELD_NUMBER: _ClassVar[int]
    STATED_FIELD_NUMBER: _ClassVar[int]
    ARRIVED_FIELD_NUMBER: _ClassVar[int]
    FOREIGN_FIELD_NUMBER: _ClassVar[int]
    VECTOR_FIELD_NUMBER: _ClassVar[int]
    ENCODER_FIELD_NUMBER: _ClassVar[int]
    SPANS_FIELD_NUMBER: _ClassVar[int]
    FIRST_SAID_FIELD_NUMBER: _ClassVar[int]
    id: bytes
    project: int
    text: str
    kind: str
    author: str
    by_user: bool
    at: float
    conversation: str
    position: int
    confidence: float
    salience: float
    files: _containers.RepeatedScalarFieldContainer[str]
    symbols: _containers.RepeatedScalarFieldContainer[str]
    branch: str
    links: _containers.RepeatedCompositeFieldContainer[Link]
    reasons: str
    current: bool
    archived: bool
    pinned: bool
    disputed: bool
    heat: float
    heat_at: float
    uses: int
    stated: float
    arrived: float
    foreign: bool
    vector: bytes
    encoder: int
    spans: _containers.RepeatedScalarFieldContainer[bytes]
    first_said: float
    def __init__(self, id: _Optional[bytes] = ..., project: _Optional[int] = ..., text: _Optional[str] = ..., kind: _Optional[str] = ..., author: _Optional[str] = ..., by_user: _Optional[bool] = ..., at: _Optional[float] = ..., conversation: _Optional[str] = ..., position: _Optional[int] = ..., confidence: _Optional[float] = ..., salience: _Optional[float] = ..., files: _Optional[_Iterable[str]] = ..., symbols: _Optional[_Iterable[str]] = ..., branch: _Optional[str] = ..., links: _Optional[_Iterable[_Union[Link, _Mapping]]] = ..., reasons: _Optional[str] = ..., current: _Optional[bool] = ..., archived: _Optional[bool] = ..., pinned: _Optional[bool] = ..., disputed: _Optional[bool] = ..., heat: _Optional[float] = ..., heat_at: _Optional[float] = ..., uses: _Optional[int] = ..., stated: _Optional[float] = ..., arrived: _Optional[float] = ..., foreign: _Optional[bool] = ..., vector: _Optional[bytes] = ..., encoder: _Optional[int] = ..., spans: _Optional[_Iterable[bytes]] = ..., first_said: _Optional[float] = ...) -> None: ...

class Link(_message.Message):
    __slots__ = ("relation", "number")
    RELATION_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    relation: str
    number: int
    def __init__(self, relation: _Optional[str] = ..., number: _Optional[int] = ...) -> None: ...
