"""The fields at the top of a Markdown file: YAML between `---` lines, or TOML between `+++` lines."""

import re
import tomllib
from collections.abc import Iterator
from typing import NamedTuple

MAX_FIELD_CHARACTERS = 10_000  # a longer one is not parsed
MAX_BRACKETS = 128  # nor one with more: YAML's scanner looks at every open one for each token
MAX_GLOBS = 64
# Where Cursor, Claude Code, Copilot and Kiro say which files a rule is for.
GLOB_FIELDS = ("globs", "paths", "applyto", "filematchpattern", "files")

FRONT_MATTER = re.compile(
    r"\s*+(---|\+\+\+)[ \t]*\n(?=(?:[ \t]*+(?:#.*)?\n)*+[\"']?[\w-]+(?: \w+)?[\"']? ?[:=])"
    r"((?s:.*?))\n(?:\1|\.\.\.)[ \t]*$",
    re.MULTILINE,
)
_FIELD = re.compile(r"^[\"']?(\w[\w -]*+)[\"']? ?[:=](.*(?:\n(?![\"']?\w[\w -]*+[\"']? ?[:=]).*)*+)", re.MULTILINE)
_GLOB = re.compile(r"(?:\{[^{}]*\}|[^,\n])+")
_BRACES = re.compile(r"\{([^{}]*)\}")
_EVERY_FILE = ("*", "**", "**/*", "**/*.*", "*.*", ".")


class Field(NamedTuple):
    line: int
    values: tuple[str, ...]  # one, unless it is a list
    written: str = ""

    @property
    def text(self) -> str:
        return ", ".join(self.values)


def front_matter(document: str) -> dict[str, Field]:
    """By name, in lower case. Each field is parsed alone: Cursor's own `globs: *.ts` is no valid YAML."""
    if not (match := FRONT_MATTER.match(document)):
        return {}
    fields, line, counted = {}, document.count("\n", 0, match.start(2)) + 1, 0
    for field in _FIELD.finditer(match[2]):
        line, counted = line + match[2].count("\n", counted, field.start()), field.start()
        fields[field[1].strip().lower()] = Field(line, _values(field[2], match[1] == "+++"), field[0])
    return fields


def _values(written: str, is_toml: bool) -> tuple[str, ...]:
    import yaml  # every daemon loads this module, and few meet front matter

    value: object = None
    if len(written) <= MAX_FIELD_CHARACTERS and written.count("[") + written.count("{") <= MAX_BRACKETS:
        try:
            value = (tomllib.loads(f"v ={written}") if is_toml else yaml.load(f"v: {written}", yaml.BaseLoader))["v"]
        except (ValueError, yaml.YAMLError, RecursionError):
            value = None
    items = value if isinstance(value, list) else [value]
    if any(item is None or isinstance(item, list | dict) for item in items):
        items = [line.strip().removeprefix("- ").strip("\"'") for line in written.split("\n")]
    return tuple(filter(None, (str(item).encode(errors="replace").decode().strip() for item in items)))


def globs_of(fields: dict[str, Field]) -> tuple[str, ...]:
    """The files that a rule is for, with `{a,b}` spelled out. None if it is for all."""
    if "alwaysapply" in fields and fields["alwaysapply"].text.lower() == "true":
        return ()
    written = "\n".join(value for name in GLOB_FIELDS if name in fields for value in fields[name].values)
    if written.startswith("[") and written.endswith("]"):  # a list whose items lack their quotes
        written = written[1:-1]
    globs = []
    for glob in (one for given in _GLOB.findall(written) for one in _spelled_out(given.strip(" \t\"'"))):
        globs.append(glob.removeprefix("./"))
        if len(globs) > MAX_GLOBS or len(glob) > MAX_FIELD_CHARACTERS // 10:
            return ()
    named = [glob for glob in globs if glob not in ("", "null", "~") and glob[0] != "!"]
    return () if any(glob in _EVERY_FILE for glob in named) else tuple(dict.fromkeys(named))


def _spelled_out(glob: str) -> Iterator[str]:
    if glob.count("{") <= MAX_GLOBS and (braces := _BRACES.search(glob)):
        for choice in braces[1].split(","):
            yield from _spelled_out(glob[: braces.start()] + choice.strip() + glob[braces.end() :])
    else:
        yield glob
