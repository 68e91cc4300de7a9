"""The dependencies that a package's manifest declares."""

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any

_BY_LINE = {  # each gives a name and a version
    r"requirements[\w.-]*\.(?:txt|in)": r"^([A-Za-z][\w.-]*)(?:\[.*?\])?(.*)",
    r"go\.mod": r"^(?:require)?\s+\S*?([\w.-]+)(?:/v\d+)? (v\S+)",
    r"Gemfile": r"""^\s*gem ["']([\w.-]+)["'](.*)""",
    r"pom\.xml": r"<artifactId>([\w.-]+)</artifactId>\s*(?:<version>([^<]*))?",
    r"build\.gradle(?:\.kts)?": r"""["'][\w.-]+:([\w.-]+)(?::([^"']*))?["']""",
    r".*\.csproj": r'<PackageReference Include="([\w.-]+)"(?: Version="([^"]*))?',
}
_NESTED = r"package\.json|composer\.json|pyproject\.toml|Cargo\.toml|Pipfile"
_MANIFEST = re.compile("|".join((_NESTED, *_BY_LINE)))
_SECTION = re.compile(r"[dD]ependenc|^require(?:-dev)?$|^(?:dev-)?packages$")


def is_manifest(path: str) -> bool:
    return bool(_MANIFEST.fullmatch(path.rpartition("/")[2])) and "node_modules/" not in path


def declared(path: str, data: bytes) -> dict[str, str] | None:
    """Each name, in lower case, with the first version that is given for it. None if the file cannot be read."""
    name, text = path.rpartition("/")[2], data.decode("utf-8-sig", errors="replace")
    if "\0" in text:
        return None
    try:
        line = next((line for file, line in _BY_LINE.items() if re.fullmatch(file, name)), "")
        load = json.loads if name.endswith(".json") else tomllib.loads
        found = re.findall(line, text, re.MULTILINE) if line else list(_within(load(text), False))
    except (ValueError, RecursionError):
        return None
    versions = ((one, re.search(r"\d+(?:\.\d+)*", wanted)) for one, wanted in found)
    return {one.lower().replace("_", "-"): version[0] if version else "" for one, version in versions}


def _within(value: Any, in_section: bool) -> Iterator[tuple[str, str]]:
    if isinstance(value, list):
        written = (re.match(r"([\w.-]+)(.*)", one) for one in value if in_section and isinstance(one, str))
        yield from ((one[1], one[2]) for one in written if one)
    for key, inner in value.items() if isinstance(value, dict) else ():
        if in_section and not isinstance(inner, list):
            yield key, str(inner.get("version", "") if isinstance(inner, dict) else inner)
        else:
            yield from _within(inner, in_section or bool(_SECTION.search(key)))
