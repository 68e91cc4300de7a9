"""PowerShell's commands, read in its argument mode. Expressions and keywords come out as commands that nobody knows.

The tree-sitter grammar rejects what native programs are commonly given, such as `--save=1` and a bare `--`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"""(?P<blank><\#.*?(?:\#>|\Z)|\#[^\n]*|`\r?\n|[ \t\r,]+|[\d*]?>&\d)
    |(?P<end>&&|\|\||[$@]?[({]|[;\n|)}&])
    |(?P<redirect>[\d*]?>>?)
    |@(?P<quote>['"])\r?\n(?P<document>.*?)(?:\r?\n(?P=quote)@|\Z)
    |(?P<word>(?:'[^']*'?|"(?:`.|[^"`])*"?|`.|[^\s'"`;|&(){},>])+)""",
    re.VERBOSE | re.DOTALL,
)
_PIECE = re.compile(r"""'((?:''|[^'])*)'?|"((?:`.|""|[^"`])*)"?|`(.)""", re.DOTALL)
_ESCAPE = re.compile(r'`(.)|"(")', re.DOTALL)
_CMDLET = re.compile(
    r"(?:^|[;|({\n])[ \t]*"
    r"(?:(?:Get|Set|New|Remove|Move|Copy|Rename|Add|Clear|Out|Invoke|Start|Stop|Write)-[A-Z]|\$env:)"
)


@dataclass
class Simple:
    words: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)
    piped: bool = False  # from the one before


def is_spoken_in(command: str) -> bool:
    return bool(_CMDLET.search(command.partition("<<")[0]))


def commands(text: str) -> Iterator[Simple]:
    current, redirected = Simple(), False
    for token in _TOKEN.finditer(f"{text}\n"):
        if token["end"]:
            if current.words:
                yield current
            current, redirected = Simple(piped=token["end"] == "|"), False
        elif token["redirect"]:
            redirected = True
        elif not token["blank"]:
            word = _PIECE.sub(_unquoted, token["word"]) if token["word"] else token["document"]
            (current.written if redirected else current.words).append(word)
            redirected = False
            if len(current.words) == 2 and current.words[0].startswith("$") and word == "=":
                current.words.clear()


def _unquoted(piece: re.Match[str]) -> str:
    if piece[2] is not None:
        return _ESCAPE.sub(lambda escape: "\n" if escape[1] == "n" else escape[1] or escape[2], piece[2])
    return piece[3] or piece[1].replace("''", "'")
