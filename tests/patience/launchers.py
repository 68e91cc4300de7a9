"""The same for the hook client as agents start it, which is isolated from the environment."""

import re
from pathlib import Path
from shlex import quote

from patience.sitecustomize import LONG_SECONDS

HOOK = Path(__file__).parents[2] / "node/ck_node/agents/hook.py"


def replace_once(path, pattern, replacement):
    text, found = re.subn(pattern, lambda _: replacement, path.read_text(), flags=re.MULTILINE)
    assert found == 1, f"{pattern} in {path}"
    path.write_text(text)


def stretch_script(path, names=("EXCHANGE_SECONDS", "MIN_FALLBACK_SECONDS")):
    for name in names:
        replace_once(path, f"^{name} = .*", f"{name} = {LONG_SECONDS}")


def stretch_launchers(ck_home, **options):
    """They run a copy of the hook client with longer limits, until a daemon starts and writes them again."""
    (copy := ck_home / "bin/patient.py").write_text(f"__file__ = {str(HOOK.resolve())!r}\n{HOOK.read_text()}")
    stretch_script(copy, **options)
    replace_once(ck_home / "bin/ck-hook", r"-I -S .*hook\.py'?", f"-I -S {quote(str(copy))}")
    replace_once(ck_home / "bin/opencode.mjs", "^const DEADLINE_MS = .*", f"const DEADLINE_MS = {LONG_SECONDS * 1000}")
