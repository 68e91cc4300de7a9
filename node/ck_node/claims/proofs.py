"""A proof, and running the declarative ones. Any proof may be a peer's, so each is checked again before it runs."""

import json
import operator
import os
import re
import stat
import time
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

from ck_crdt.thoughts import derived_id
from ck_node.machine.errors import CkError
from ck_node.machine.system import is_on_another_drive

Status = Literal["passed", "broken", "unallowed", "error"]

MAX_FILE_BYTES = 5_000_000
QUICK_FILE_BYTES = 200_000  # what a hook may read for one proof
MAX_FIELD_CHARS = 2_000
# RE2 takes at most the product of these two for one match, so the deadline between matches is never far off.
MAX_PROGRAM_STEPS, MAX_LINE_BYTES = 1_000, 10_000
PRESENT, ABSENT = "present", "absent"

_COUNT = re.compile(r"(>=|<=|>|<|=|) ?([0-9]{1,9})")
_COMPARE = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "=": operator.eq, "": operator.eq}


class Late(Exception):
    """The proof needs more time than its caller has."""


@dataclass(frozen=True)
class Proof:
    """A shell command; or a file, with a pattern to count in it, a symbol to find in it, or neither."""

    file: str = ""
    pattern: str = ""
    regex: bool = False
    symbol: str = ""
    command: str = ""
    expect: str = ""

    @property
    def form(self) -> str:
        return "shell" if self.command else "count" if self.pattern else "symbol" if self.symbol else "file"

    @property
    def expected(self) -> str:
        return self.expect or {"shell": "exit 0", "count": ">=1"}.get(self.form, PRESENT)

    @cached_property
    def fingerprint(self) -> str:
        return derived_id(*map(ascii, astuple(self))).hex()

    def __str__(self) -> str:
        pattern = f"/{self.pattern}/" if self.regex else json.dumps(self.pattern, ensure_ascii=False)
        return {
            "shell": f"`{self.command}`",
            "count": f"count of {pattern} in {self.file}",
            "symbol": f"symbol {self.symbol} in {self.file}",
            "file": f"file {self.file}",
        }[self.form]

    def details(self) -> dict[str, str]:
        """As a statement holds it. The pattern is quoted, because details are trimmed."""
        pattern = self.pattern and json.dumps(self.pattern, ensure_ascii=False)
        named = {"file": self.file, "regex" if self.regex else "pattern": pattern, "symbol": self.symbol}
        named |= {"proof": self.form, "command": self.command, "expect": self.expect}
        return {name: value for name, value in named.items() if value}

    @classmethod
    def of(cls, details: Mapping[str, str]) -> Self | None:
        """None for a statement with no proof, or with one of a form that this version does not know."""
        try:
            pattern = json.loads((details.get("regex") or details.get("pattern") or '""')[: 6 * MAX_FIELD_CHARS])
        except (ValueError, RecursionError):
            return None
        file, symbol, command, expect = (details.get(name, "") for name in ("file", "symbol", "command", "expect"))
        proof = cls(file, pattern, "regex" in details, symbol, command, expect) if isinstance(pattern, str) else None
        return proof if proof and proof.form == details.get("proof") else None

    def validate(self) -> None:
        if bool(self.command) == bool(self.file) or sum(map(bool, (self.command, self.pattern, self.symbol))) > 1:
            raise CkError("a proof is a command, or a file with at most one of a pattern and a symbol; give one")
        for value in (self.file, self.pattern, self.symbol, self.command, self.expect):
            if len(value) > MAX_FIELD_CHARS or re.search("[\0\ud800-\udfff]", value):
                raise CkError(f"each part of a proof must be text of at most {MAX_FIELD_CHARS} characters; shorten it")
        if self.form == "count" and not _COUNT.fullmatch(self.expected):
            raise CkError(f"{self.expect[:40]!r} is no count; expect a number such as 3, or a bound such as >=1")
        if self.form in ("file", "symbol") and self.expected not in (PRESENT, ABSENT):
            raise CkError(f"a {self.form} can be expected to be {PRESENT} or {ABSENT}; give one of them")
        if self.regex:
            _compile(self.pattern)


def inside(root: Path, path: str) -> Path:
    """A path of the project, with links resolved. Git's own folder holds credentials, and is no part of it."""
    try:
        found = Path(path if is_on_another_drive(root, path) else os.path.realpath(root / path))
    except ValueError:
        found = root.parent
    if not found.is_relative_to(root) or ".git" in Path(str(found.relative_to(root)).lower()).parts:
        raise CkError(f"{path[:200]} lies outside the project's files; name a path inside {root}")
    return found


def prove(proof: Proof, root: Path, deadline: float, quick: bool = False) -> tuple[bool, str]:
    """Whether a declarative proof holds, and what was found: never any of the file's text. Raises Late, CkError."""
    proof.validate()
    path = inside(root, proof.file)
    if proof.form == "file" or not path.exists():
        found = PRESENT if path.exists() else ABSENT
        if proof.form == "count":
            return False, "no such file"
        return found == proof.expected, found if proof.form == "file" else "no such file"
    data = _read(path, proof.file, quick)
    if proof.form == "symbol":
        found = PRESENT if _defines(path, data, proof.symbol) else ABSENT
        return found == proof.expected, found
    count = _matches(proof.pattern, data, deadline) if proof.regex else data.count(proof.pattern.encode())
    sign, bound = _COUNT.findall(proof.expected)[0]
    return _COMPARE[sign](count, int(bound)), str(count)


def _read(path: Path, name: str, quick: bool) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_FILE_BYTES:
            raise CkError(f"{name} is no plain file of at most {MAX_FILE_BYTES} bytes; use a shell proof")
        if quick and status.st_size > QUICK_FILE_BYTES:
            raise Late
        return path.read_bytes().replace(b"\r\n", b"\n")
    except OSError as error:
        raise CkError(f"cannot read {name} ({error.strerror}); check its permissions") from error


def _defines(path: Path, data: bytes, symbol: str) -> bool:
    """Where the skeleton cannot parse a file, the name as a whole word stands for its definition."""
    from ck_retrieval.skeleton import symbols_of

    owner, _, name = symbol.replace("::", ".").rpartition(".")
    if not has_word(data, name):
        return False
    defined = symbols_of(path)
    return not defined or any(one.name == name and owner in ("", one.owner) for one in defined)


def has_word(data: bytes, word: str) -> bool:
    found = re.escape(word.encode())
    return re.search(rb"%s(?!\w)(?<!\w%s)" % (found, found), data) is not None  # a literal start is searched quickly


def _compile(pattern: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors, options.never_capture = False, True
    try:
        compiled = re2.compile(pattern.encode(), options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")[:100]
        raise CkError(f"the pattern is no RE2 expression ({cause}); correct it") from None
    if not pattern or compiled.programsize > MAX_PROGRAM_STEPS:
        raise CkError("the pattern is empty or too complex; give a simpler one")
    return compiled


def _matches(pattern: str, data: bytes, deadline: float) -> int:
    """An expression is matched within each line."""
    compiled, count = _compile(pattern), 0
    for line in data.splitlines():
        if len(line) > MAX_LINE_BYTES:
            raise CkError(f"the file has a line of over {MAX_LINE_BYTES} bytes; count plain text, not an expression")
        for _ in compiled.finditer(line):
            count += 1
            if time.monotonic() > deadline:
                break
        if time.monotonic() > deadline:
            raise Late
    return count
