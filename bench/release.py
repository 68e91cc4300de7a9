"""The first release's code, from git's history, for the benchmarks that run it beside today's."""

import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
RELEASE = "131375f"
PACKAGES = ("crdt", "extraction", "models", "node", "retrieval")


def release(folder: Path) -> str:
    """Unpacks its code. Returns the search path."""
    paths = [f"{name}/ck_{name}" for name in PACKAGES]
    archive = subprocess.run(["git", "-C", CHECKOUT, "archive", RELEASE, *paths], capture_output=True, check=True)
    folder.mkdir()
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return ":".join(str(folder / name) for name in PACKAGES)
