"""Takes the user's name out of paths into a home folder.

`redact` does not, since a path that is still to be opened, matched or made relative must stay as it is.
"""

import os
import re
from collections.abc import Iterable
from pathlib import PurePath

# The homes of no person, and what follows `/home/` in a site's routes.
_NO_PERSON = frozenset(
    """about admin administrator all app appuser circleci coder codespace components dashboard default deploy dev
    docker ec2-user feed git guest index jenkins jovyan linuxbrew me name node page pi postgres profile public root
    runner runneradmin settings shared site ubuntu user username vagrant vscode www www-data you""".split()  # noqa: SIM905
)
_NAME = r"[^\W\d][\w@-]{0,40}+(?:\.\w[\w-]{0,40}+){0,3}"
_SLASH = r"(?:/|\\{1,4})"
_HOME = re.compile(
    # Windows allows spaces in a name.
    rf"(?<![A-Za-z0-9])(?:[A-Za-z]:|(?P<mount>/mnt/[a-z]|/cygdrive/[a-z]|/[a-z])){_SLASH}(?i:users){_SLASH}"
    rf"(?P<windows>{_NAME}(?:(?: [\w.'-]{{1,30}}){{1,2}}(?=\\)|(?: [A-Z][\w'-]{{1,30}}){{1,2}}(?=/)|~\d)?)"
    rf"|(?:(?<![\w.~/)\]}}-])|(?<=\\[nt])|(?<= -[A-Za-z])|(?<=://))(?:/var|/usr|/export|/System/Volumes/Data)?"
    rf"/(?:home|Users)/(?P<unix>{_NAME})"
    rf"|(?P<wsl>wsl(?:\$|\.localhost){_SLASH}[\w.-]{{1,40}}{_SLASH}home{_SLASH})(?P<linux>{_NAME})"
)
_FILE = re.compile(r"\.(?:[jt]sx?|html?|vue|svelte|css|php|py|md|json)$")
# Some agents name a project's folder after its path, with a dash for every other sign.
_DASHED = r"(?<![A-Za-z0-9_])((?:[A-Za-z]-|-mnt-[a-z])?-(?:Users|home)-)({}[A-Za-z][A-Za-z0-9]{{0,40}}+)(?![A-Za-z0-9])"


def without_user_names(text: str, names: Iterable[str] = ()) -> str:
    """`text` with `~` for each person's home folder, or `$USER` for the name where `~` cannot stand. Idempotent.

    `names` are those known from elsewhere. They tell where a name with a dash or a dot ends in a dashed path.
    """
    if "-home-" in text or "-Users-" in text:
        known = {*names, *user_names(text), os.path.basename(os.path.expanduser("~"))}
        dashed = sorted((re.sub("[^A-Za-z0-9]", "-", name) for name in known if name), key=len, reverse=True)
        text = re.sub(_DASHED.format("".join(f"{name}|" for name in dashed)), _dashed_home, text)
    return _HOME.sub(_home, text) if _may_hold_one(text) else text


def from_root(text: str, root: PurePath | None) -> str:
    """`text` with its paths into a checkout written from the root. With `~`, they would name no file of the project."""
    if not root or not root.name:
        return text
    forms = "|".join(map(re.escape, (str(root), without_user_names(str(root)))))
    return re.sub(rf"(?<![A-Za-z0-9_.~/=:-])(?:{forms})/(?=\.?\w)", "", text)


def user_names(text: str) -> set[str]:
    return set(filter(None, map(_person, _HOME.finditer(text)))) if _may_hold_one(text) else set()


def _may_hold_one(text: str) -> bool:
    return "home" in text or "sers" in text or "USERS" in text


def _person(path: re.Match[str]) -> str:
    name = path["windows"] or path["unix"] or path["linux"]
    return "" if name.lower() in _NO_PERSON or _FILE.search(name) else name


def _home(path: re.Match[str]) -> str:
    if not (name := _person(path)):
        return path[0]
    inside = path["mount"] or path["wsl"] or path.string.endswith("/", 0, path.start())
    return path[0].removesuffix(name) + "$USER" if inside else "~"


def _dashed_home(path: re.Match[str]) -> str:
    option = (
        path.string.endswith("-", 0, path.start()) and not path.string[max(0, path.start() - 2)].isalnum()
    )  # --home-dir
    return path[0] if path[2].lower() in _NO_PERSON or option else path[1] + "$USER"
