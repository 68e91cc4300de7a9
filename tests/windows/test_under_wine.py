"""Windows Python under Wine: the tests in `native/`, and a node that syncs with a Linux one. Wine is not Windows."""

import json
import os
import select
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from machines import HF_HOME, until

FOLDER = Path(os.environ.get("CK_TEST_WINE", ""))
NATIVE = Path(__file__).with_name("native")
PROJECT = "example.com/acme/shop"
# From conda. With Wine's own runtimes numpy fails, and RocksDB takes up to a minute to close.
MICROSOFTS = "ucrtbase,msvcp140,vcruntime140,vcruntime140_1"

pytestmark = pytest.mark.skipif(not FOLDER.name, reason="needs CK_TEST_WINE: a folder that .ci/wine has set up")


def on_z(path):
    return "Z:" + str(Path(path).absolute()).replace("/", "\\")


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs Windows Python, and returns what it printed. Afterwards no process of this Wine prefix is left."""
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path_factory.mktemp("wine")),
        "LANG": "C.UTF-8",
        "WINEPREFIX": str(FOLDER.absolute() / "prefix"),
        "WINEPATH": f"{on_z(FOLDER / 'python')};{on_z(FOLDER / 'python/Library/bin')}",
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": f"{MICROSOFTS}=n,b;mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
        "HF_HOME": on_z(HF_HOME),
        "HF_HUB_OFFLINE": "1",
    }

    def run(*words, cwd=None, seconds=120, **variables):
        command = ["wine", FOLDER.absolute() / "python/python.exe", *words]
        # Windows Python cannot write to a Unix file, and Wine's own processes keep a pipe open after it has ended.
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        printed, deadline = b"", time.monotonic() + seconds
        with subprocess.Popen(command, cwd=cwd, env=env | variables, bufsize=0, **streams) as process:
            while time.monotonic() < deadline:
                ended = process.poll() is not None
                ready = select.select([process.stdout], [], [], 0 if ended else 0.1)[0]
                printed += (more := process.stdout.read(1 << 16) if ready else b"")
                if ended and not more:
                    break
            process.kill()
        assert process.returncode == 0, printed.decode(errors="replace")
        return printed.decode(errors="replace")

    yield run
    for option in ("-k", "-w"):
        subprocess.run(["wineserver", option], env=env, timeout=60)


@pytest.mark.parametrize("file", sorted(path.name for path in NATIVE.glob("test_*.py")))
def test_native(python, file, tmp_path, encoder_cached):
    report = tmp_path / "report.xml"
    options = "-p", "no:cacheprovider", "--tb=short", f"--junit-xml={on_z(report)}"
    python("-m", "pytest", *options, on_z(NATIVE / file), seconds=600)
    counts = ElementTree.parse(report).find("testsuite").attrib
    assert int(counts["tests"]) > 0 and counts["skipped"] == "0"


def test_a_windows_node_syncs_with_a_linux_one(python, machine, tmp_path):
    linux, clone = machine("linux"), tmp_path / "windows/shop"
    (clone / "src/billing").mkdir(parents=True)
    (clone / "src/billing/prices.py").touch()
    settings = {"home": on_z(tmp_path / "windows/state"), "name": "windows", "person": "ana"}
    settings |= {"listen": "127.0.0.1:0", "discovery": "off", "project_identity": PROJECT}

    def windows(*words):
        variables = {f"CK_{name.upper()}": value for name, value in settings.items()}
        return json.loads(python("-m", "ck_node.cli.main", *words, "--json", cwd=clone, **variables).splitlines()[-1])

    before, after = "Exports go through a queue", "Preise stehen in Cent, 価格は整数"
    linux.remember(before)
    windows("init")
    assert windows("join", linux.call("invite")["token"], "--yes")["inviter"]["name"] == "linux"
    until(lambda: [hit["text"] for hit in windows("recall", "exports queue")["hits"]] == [before])

    written = windows("remember", after, "--file", r"src\billing\prices.py")["id"]
    arrived = until(lambda: linux.thoughts().get(after))
    assert arrived["id"] == written and arrived["statements"][0]["files"] == ["src/billing/prices.py"]

    # Windows dialled the first link. Its listener is proved by a third node, which it invites.
    other = machine("other")
    assert other.call("join", token=windows("invite")["token"])["inviter"]["name"] == "windows"
    until(lambda: after in other.thoughts())
    assert windows("stop")["stopped"]
