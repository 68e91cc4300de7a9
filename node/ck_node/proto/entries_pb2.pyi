from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class Envelope(_message.Message):
    __slots__ = ("project", "audience", "author", "type", "about", "after", "body")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    AUDIENCE_FIELD_NUMBER: _ClassVar[int]
    AUTHOR_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    ABOUT_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    BODY_FIELD_NUMBER: _ClassVar[int]
    project: str
    audience: str
    author: bytes
    type: str
    about: _containers.RepeatedScalarFieldContainer[bytes]
    after: _containers.RepeatedScalarFieldContainer[bytes]
    body: bytes
    def __init__(self, project: _Optional[str] = ..., audience: _Optional[str] = ..., author: _Optional[bytes] = ..., type: _Optional[str] = ..., about: _Optional[_Iterable[bytes]] = ..., after: _Optional[_Iterable[bytes]] = ..., body: _Optional[bytes] = ...) -> None: ...

class Statement(_message.Message):
    __slots__ = ("id", "text", "kind", "at", "author", "by_user", "agent", "conversation", "position", "branch", "commit", "dirty", "confidence", "salience", "captured", "ref", "files", "symbols", "details")
    class DetailsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    AUTHOR_FIELD_NUMBER: _ClassVar[int]
    BY_USER_FIELD_NUMBER: _ClassVar[int]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    BRANCH_FIELD_NUMBER: _ClassVar[int]
    COMMIT_FIELD_NUMBER: _ClassVar[int]
    DIRTY_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    SALIENCE_FIELD_NUMBER: _ClassVar[int]
    CAPTURED_FIELD_NUMBER: _ClassVar[int]
    REF_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    SYMBOLS_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    id: bytes
    text: str
    kind: str
    at: float
    author: str
    by_user: bool
    agent: str
    conversation: str
    position: int
    branch: str
    commit: str
    dirty: bool
    confidence: float
    salience: float
    captured: bool
    ref: str
    files: _containers.RepeatedScalarFieldContainer[str]
    symbols: _containers.RepeatedScalarFieldContainer[str]
    details: _containers.ScalarMap[str, str]
    def __init__(self, id: _Optional[bytes] = ..., text: _Optional[str] = ..., kind: _Optional[str] = ..., at: _Optional[float] = ..., author: _Optional[str] = ..., by_user: _Optional[bool] = ..., agent: _Optional[str] = ..., conversation: _Optional[str] = ..., position: _Optional[int] = ..., branch: _Optional[str] = ..., commit: _Optional[str] = ..., dirty: _Optional[bool] = ..., confidence: _Optional[float] = ..., salience: _Optional[float] = ..., captured: _Optional[bool] = ..., ref: _Optional[str] = ..., files: _Optional[_Iterable[str]] = ..., symbols: _Optional[_Iterable[str]] = ..., details: _Optional[_Mapping[str, str]] = ...) -> None: ...

class Reason(_message.Message):
    __slots__ = ("id", "source", "target", "relation", "words", "at")
    ID_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    RELATION_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    id: bytes
    source: bytes
    target: bytes
    relation: str
    words: str
    at: float
    def __init__(self, id: _Optional[bytes] = ..., source: _Optional[bytes] = ..., target: _Optional[bytes] = ..., relation: _Optional[str] = ..., words: _Optional[str] = ..., at: _Optional[float] = ...) -> None: ...

class Replacement(_message.Message):
    __slots__ = ("id", "thought", "ends", "by", "at", "judged", "conversation", "awaits", "branch", "commit")
    ID_FIELD_NUMBER: _ClassVar[int]
    THOUGHT_FIELD_NUMBER: _ClassVar[int]
    ENDS_FIELD_NUMBER: _ClassVar[int]
    BY_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    JUDGED_FIELD_NUMBER: _ClassVar[int]
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    AWAITS_FIELD_NUMBER: _ClassVar[int]
    BRANCH_FIELD_NUMBER: _ClassVar[int]
    COMMIT_FIELD_NUMBER: _ClassVar[int]
    id: bytes
    thought: bytes
    ends: _containers.RepeatedScalarFieldContainer[bytes]
    by: bytes
    at: float
    judged: bool
    conversation: str
    awaits: _containers.RepeatedScalarFieldContainer[bytes]
    branch: str
    commit: str
    def __init__(self, id: _Optional[bytes] = ..., thought: _Optional[bytes] = ..., ends: _Optional[_Iterable[bytes]] = ..., by: _Optional[bytes] = ..., at: _Optional[float] = ..., judged: _Optional[bool] = ..., conversation: _Optional[str] = ..., awaits: _Optional[_Iterable[bytes]] = ..., branch: _Optional[str] = ..., commit: _Optional[str] = ...) -> None: ...

class Mark(_message.Message):
    __slots__ = ("id", "thought", "mark", "at")
    ID_FIELD_NUMBER: _ClassVar[int]
    THOUGHT_FIELD_NUMBER: _ClassVar[int]
    MARK_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    id: bytes
    thought: bytes
    mark: str
    at: float
    def __init__(self, id: _Optional[bytes] = ..., thought: _Optional[bytes] = ..., mark: _Optional[str] = ..., at: _Optional[float] = ...) -> None: ...

class Retraction(_message.Message):
    __slots__ = ("act", "thoughts", "at")
    ACT_FIELD_NUMBER: _ClassVar[int]
    THOUGHTS_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    act: bytes
    thoughts: _containers.RepeatedScalarFieldContainer[bytes]
    at: float
    def __init__(self, act: _Optional[bytes] = ..., thoughts: _Optional[_Iterable[bytes]] = ..., at: _Optional[float] = ...) -> None: ...

class Tombstone(_message.Message):
    __slots__ = ("thought", "nonce", "at")
    THOUGHT_FIELD_NUMBER: _ClassVar[int]
    NONCE_FIELD_NUMBER: _ClassVar[int]
    AT_FIELD_NUMBER: _ClassVar[int]
    thought: bytes
    nonce: bytes
    at: float
    def __init__(self, thought: _Optional[bytes] = ..., nonce: _Optional[bytes] = ..., at: _Optional[float] = ...) -> None: ...

class Setting(_message.Message):
    __slots__ = ("name", "value", "version")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    name: str
    value: str
    version: int
    def __init__(self, name: _Optional[str] = ..., value: _Optional[str] = ..., version: _Optional[int] = ...) -> None: ...

class Founding(_message.Message):
    __slots__ = ("name", "recovery")
    NAME_FIELD_NUMBER: _ClassVar[int]
    RECOVERY_FIELD_NUMBER: _ClassVar[int]
    name: str
    recovery: bytes
    def __init__(self, name: _Optional[str] = ..., recovery: _Optional[bytes] = ...) -> None: ...

class Admission(_message.Message):
    __slots__ = ("node", "certificate", "name", "person", "own", "nonce", "dated")
    NODE_FIELD_NUMBER: _ClassVar[int]
    CERTIFICATE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PERSON_FIELD_NUMBER: _ClassVar[int]
    OWN_FIELD_NUMBER: _ClassVar[int]
    NONCE_FIELD_NUMBER: _ClassVar[int]
    DATED_FIELD_NUMBER: _ClassVar[int]
    node: bytes
    certificate: bytes
    name: str
    person: str
    own: bool
    nonce: bytes
    dated: float
    def __init__(self, node: _Optional[bytes] = ..., certificate: _Optional[bytes] = ..., name: _Optional[str] = ..., person: _Optional[str] = ..., own: _Optional[bool] = ..., nonce: _Optional[bytes] = ..., dated: _Optional[float] = ...) -> None: ...

class Profile(_message.Message):
    __slots__ = ("name", "person", "sponsor", "version")
    NAME_FIELD_NUMBER: _ClassVar[int]
    PERSON_FIELD_NUMBER: _ClassVar[int]
    SPONSOR_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    name: str
    person: str
    sponsor: bytes
    version: int
    def __init__(self, name: _Optional[str] = ..., person: _Optional[str] = ..., sponsor: _Optional[bytes] = ..., version: _Optional[int] = ...) -> None: ...

class Grant(_message.Message):
    __slots__ = ("node", "rank", "dated")
    NODE_FIELD_NUMBER: _ClassVar[int]
    RANK_FIELD_NUMBER: _ClassVar[int]
    DATED_FIELD_NUMBER: _ClassVar[int]
    node: bytes
    rank: int
    dated: float
    def __init__(self, node: _Optional[bytes] = ..., rank: _Optional[int] = ..., dated: _Optional[float] = ...) -> None: ...

class Demotion(_message.Message):
    __slots__ = ("ends", "keeps")
    ENDS_FIELD_NUMBER: _ClassVar[int]
    KEEPS_FIELD_NUMBER: _ClassVar[int]
    ends: _containers.RepeatedScalarFieldContainer[bytes]
    keeps: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, ends: _Optional[_Iterable[bytes]] = ..., keeps: _Optional[_Iterable[bytes]] = ...) -> None: ...

class Removal(_message.Message):
    __slots__ = ("node", "keeps", "ends")
    NODE_FIELD_NUMBER: _ClassVar[int]
    KEEPS_FIELD_NUMBER: _ClassVar[int]
    ENDS_FIELD_NUMBER: _ClassVar[int]
    node: bytes
    keeps: _containers.RepeatedScalarFieldContainer[bytes]
    ends: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, node: _Optional[bytes] = ..., keeps: _Optional[_Iterable[bytes]] = ..., ends: _Optional[_Iterable[bytes]] = ...) -> None: ...

class Purge(_message.Message):
    __slots__ = ("node", "since", "version", "lifted")
    NODE_FIELD_NUMBER: _ClassVar[int]
    SINCE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    LIFTED_FIELD_NUMBER: _ClassVar[int]
    node: bytes
    since: float
    version: int
    lifted: bool
    def __init__(self, node: _Optional[bytes] = ..., since: _Optional[float] = ..., version: _Optional[int] = ..., lifted: _Optional[bool] = ...) -> None: ...
