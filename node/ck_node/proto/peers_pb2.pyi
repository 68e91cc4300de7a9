from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Token(_message.Message):
    __slots__ = ("inviter", "secret", "addresses")
    INVITER_FIELD_NUMBER: _ClassVar[int]
    SECRET_FIELD_NUMBER: _ClassVar[int]
    ADDRESSES_FIELD_NUMBER: _ClassVar[int]
    inviter: bytes
    secret: bytes
    addresses: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, inviter: _Optional[bytes] = ..., secret: _Optional[bytes] = ..., addresses: _Optional[_Iterable[str]] = ...) -> None: ...

class Card(_message.Message):
    __slots__ = ("certificate", "name", "person")
    CERTIFICATE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PERSON_FIELD_NUMBER: _ClassVar[int]
    certificate: bytes
    name: str
    person: str
    def __init__(self, certificate: _Optional[bytes] = ..., name: _Optional[str] = ..., person: _Optional[str] = ...) -> None: ...

class JoinRequest(_message.Message):
    __slots__ = ("secret", "team", "card")
    SECRET_FIELD_NUMBER: _ClassVar[int]
    TEAM_FIELD_NUMBER: _ClassVar[int]
    CARD_FIELD_NUMBER: _ClassVar[int]
    secret: bytes
    team: bool
    card: Card
    def __init__(self, secret: _Optional[bytes] = ..., team: _Optional[bool] = ..., card: _Optional[_Union[Card, _Mapping]] = ...) -> None: ...

class JoinReply(_message.Message):
    __slots__ = ("refusal", "card", "circle")
    REFUSAL_FIELD_NUMBER: _ClassVar[int]
    CARD_FIELD_NUMBER: _ClassVar[int]
    CIRCLE_FIELD_NUMBER: _ClassVar[int]
    refusal: str
    card: Card
    circle: Entries
    def __init__(self, refusal: _Optional[str] = ..., card: _Optional[_Union[Card, _Mapping]] = ..., circle: _Optional[_Union[Entries, _Mapping]] = ...) -> None: ...

class Frame(_message.Message):
    __slots__ = ("request", "answers", "hello", "refusal", "check", "probes", "fetch", "entries", "directory", "removals")
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    HELLO_FIELD_NUMBER: _ClassVar[int]
    REFUSAL_FIELD_NUMBER: _ClassVar[int]
    CHECK_FIELD_NUMBER: _ClassVar[int]
    PROBES_FIELD_NUMBER: _ClassVar[int]
    FETCH_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    DIRECTORY_FIELD_NUMBER: _ClassVar[int]
    REMOVALS_FIELD_NUMBER: _ClassVar[int]
    request: int
    answers: int
    hello: Hello
    refusal: Refusal
    check: Check
    probes: Probes
    fetch: Fetch
    entries: Entries
    directory: Directory
    removals: Entries
    def __init__(self, request: _Optional[int] = ..., answers: _Optional[int] = ..., hello: _Optional[_Union[Hello, _Mapping]] = ..., refusal: _Optional[_Union[Refusal, _Mapping]] = ..., check: _Optional[_Union[Check, _Mapping]] = ..., probes: _Optional[_Union[Probes, _Mapping]] = ..., fetch: _Optional[_Union[Fetch, _Mapping]] = ..., entries: _Optional[_Union[Entries, _Mapping]] = ..., directory: _Optional[_Union[Directory, _Mapping]] = ..., removals: _Optional[_Union[Entries, _Mapping]] = ...) -> None: ...

class Hello(_message.Message):
    __slots__ = ("oldest_protocol", "newest_protocol", "version", "run", "found_by", "introduction")
    OLDEST_PROTOCOL_FIELD_NUMBER: _ClassVar[int]
    NEWEST_PROTOCOL_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    FOUND_BY_FIELD_NUMBER: _ClassVar[int]
    INTRODUCTION_FIELD_NUMBER: _ClassVar[int]
    oldest_protocol: int
    newest_protocol: int
    version: str
    run: bytes
    found_by: str
    introduction: _containers.RepeatedCompositeFieldContainer[Entries]
    def __init__(self, oldest_protocol: _Optional[int] = ..., newest_protocol: _Optional[int] = ..., version: _Optional[str] = ..., run: _Optional[bytes] = ..., found_by: _Optional[str] = ..., introduction: _Optional[_Iterable[_Union[Entries, _Mapping]]] = ...) -> None: ...

class Refusal(_message.Message):
    __slots__ = ("reason", "removals")
    REASON_FIELD_NUMBER: _ClassVar[int]
    REMOVALS_FIELD_NUMBER: _ClassVar[int]
    reason: str
    removals: _containers.RepeatedCompositeFieldContainer[Entries]
    def __init__(self, reason: _Optional[str] = ..., removals: _Optional[_Iterable[_Union[Entries, _Mapping]]] = ...) -> None: ...

class LaneName(_message.Message):
    __slots__ = ("project", "audience", "tombstones")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    AUDIENCE_FIELD_NUMBER: _ClassVar[int]
    TOMBSTONES_FIELD_NUMBER: _ClassVar[int]
    project: str
    audience: str
    tombstones: bool
    def __init__(self, project: _Optional[str] = ..., audience: _Optional[str] = ..., tombstones: _Optional[bool] = ...) -> None: ...

class Check(_message.Message):
    __slots__ = ("lanes", "turn", "clock", "encoder", "copied")
    class Summary(_message.Message):
        __slots__ = ("lane", "size", "fingerprint")
        LANE_FIELD_NUMBER: _ClassVar[int]
        SIZE_FIELD_NUMBER: _ClassVar[int]
        FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
        lane: LaneName
        size: int
        fingerprint: bytes
        def __init__(self, lane: _Optional[_Union[LaneName, _Mapping]] = ..., size: _Optional[int] = ..., fingerprint: _Optional[bytes] = ...) -> None: ...
    LANES_FIELD_NUMBER: _ClassVar[int]
    TURN_FIELD_NUMBER: _ClassVar[int]
    CLOCK_FIELD_NUMBER: _ClassVar[int]
    ENCODER_FIELD_NUMBER: _ClassVar[int]
    COPIED_FIELD_NUMBER: _ClassVar[int]
    lanes: _containers.RepeatedCompositeFieldContainer[Check.Summary]
    turn: int
    clock: float
    encoder: str
    copied: bool
    def __init__(self, lanes: _Optional[_Iterable[_Union[Check.Summary, _Mapping]]] = ..., turn: _Optional[int] = ..., clock: _Optional[float] = ..., encoder: _Optional[str] = ..., copied: _Optional[bool] = ...) -> None: ...

class Probes(_message.Message):
    __slots__ = ("lane", "ranges", "offer")
    class Range(_message.Message):
        __slots__ = ("prefix", "fingerprint", "ids")
        PREFIX_FIELD_NUMBER: _ClassVar[int]
        FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
        IDS_FIELD_NUMBER: _ClassVar[int]
        prefix: str
        fingerprint: bytes
        ids: _containers.RepeatedScalarFieldContainer[bytes]
        def __init__(self, prefix: _Optional[str] = ..., fingerprint: _Optional[bytes] = ..., ids: _Optional[_Iterable[bytes]] = ...) -> None: ...
    LANE_FIELD_NUMBER: _ClassVar[int]
    RANGES_FIELD_NUMBER: _ClassVar[int]
    OFFER_FIELD_NUMBER: _ClassVar[int]
    lane: LaneName
    ranges: _containers.RepeatedCompositeFieldContainer[Probes.Range]
    offer: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, lane: _Optional[_Union[LaneName, _Mapping]] = ..., ranges: _Optional[_Iterable[_Union[Probes.Range, _Mapping]]] = ..., offer: _Optional[_Iterable[bytes]] = ...) -> None: ...

class Fetch(_message.Message):
    __slots__ = ("lane", "ids")
    LANE_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    lane: LaneName
    ids: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, lane: _Optional[_Union[LaneName, _Mapping]] = ..., ids: _Optional[_Iterable[bytes]] = ...) -> None: ...

class Entries(_message.Message):
    __slots__ = ("lane", "signed", "vectors", "encoder", "covered")
    LANE_FIELD_NUMBER: _ClassVar[int]
    SIGNED_FIELD_NUMBER: _ClassVar[int]
    VECTORS_FIELD_NUMBER: _ClassVar[int]
    ENCODER_FIELD_NUMBER: _ClassVar[int]
    COVERED_FIELD_NUMBER: _ClassVar[int]
    lane: LaneName
    signed: _containers.RepeatedScalarFieldContainer[bytes]
    vectors: _containers.RepeatedScalarFieldContainer[bytes]
    encoder: str
    covered: int
    def __init__(self, lane: _Optional[_Union[LaneName, _Mapping]] = ..., signed: _Optional[_Iterable[bytes]] = ..., vectors: _Optional[_Iterable[bytes]] = ..., encoder: _Optional[str] = ..., covered: _Optional[int] = ...) -> None: ...

class Directory(_message.Message):
    __slots__ = ("listings",)
    class Listing(_message.Message):
        __slots__ = ("node", "addresses")
        NODE_FIELD_NUMBER: _ClassVar[int]
        ADDRESSES_FIELD_NUMBER: _ClassVar[int]
        node: bytes
        addresses: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, node: _Optional[bytes] = ..., addresses: _Optional[_Iterable[str]] = ...) -> None: ...
    LISTINGS_FIELD_NUMBER: _ClassVar[int]
    listings: _containers.RepeatedCompositeFieldContainer[Directory.Listing]
    def __init__(self, listings: _Optional[_Iterable[_Union[Directory.Listing, _Mapping]]] = ...) -> None: ...

class Circles(_message.Message):
    __slots__ = ("signed",)
    SIGNED_FIELD_NUMBER: _ClassVar[int]
    signed: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, signed: _Optional[_Iterable[bytes]] = ...) -> None: ...
