"""Writes the fixture of the current format: `python tests/formats/make.py`. Run it once, when a format is released."""

import gzip
import json
import sys
import tarfile
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from ck_node.store.database import FORMAT
from machines import Machine, until

RULE = "Never log card numbers, not even in debug builds."
LAST = "This one is only in the write-ahead log"


def fill(ana, ben):
    """One of everything that a store holds. Its keys are made for this and guard nothing."""
    ana.call("team_create", name="acme")
    ben.call("join", token=ana.call("invite", team="acme")["token"])
    ana.remember("The staging box is slow on Mondays", kind="fact", audience="local")
    ana.remember("Sign every commit", kind="soft_constraint", everywhere=True)
    for machine in (ana, ben):
        machine.call("share", team="acme")
    old = ana.remember("Sessions live in Redis", why="it was already running", files=["auth.py"])
    ana.call("pin", thought=ana.remember("Sessions live in Postgres", replaces=[old]))
    ana.call("archive", thought=ana.remember("订单导出必须通过消息队列处理"))
    ana.call("capture", files=[str(ana.transcript([RULE, "Let me check the flamingo logger."]))])
    ana.call("forget", thought=ana.remember("The merger closes in May"))
    ana.call("claim_record", text="The app has one entry point", file="app.py", pattern="main", expect="1")
    ana.load([{"text": f"Shard {n} moved", "at": "2020-01-01T00:00:00Z"} for n in range(5)])
    ben.remember("Invoices are numbered without gaps", kind="hard_constraint")
    until(lambda: "Invoices are numbered without gaps" in ana.thoughts())
    ana.call("gc")


def main():
    folder = Path(__file__).parent / str(FORMAT)
    folder.mkdir()
    with tempfile.TemporaryDirectory(dir="/tmp", prefix="fixture") as scratch:
        ana, ben = Machine(Path(scratch) / "a", "laptop", hot_budget=9), Machine(Path(scratch) / "b", "desk", "ben")
        try:
            (ana.project / "app.py").write_text("def main(): ...\n")
            ana.call("init"), ben.call("init")
            fill(ana, ben)
            (ana.state / "peers.json").unlink()  # a restored node would dial the ports in it
            ana.call("backup", file=str(backup := ana.root / "backup.tar"))
            ana.remember(LAST, kind="fact")
            expected = {"export": ana.export(), "status": ana.call("status")}
            ana.kill()
        finally:
            ana.stop(), ben.stop()
        expected["status"] = {name: expected["status"][name] for name in ("node", "thoughts", "evidence")}
        (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
        with tarfile.open(backup) as archive:
            assert "peers.json" not in archive.getnames(), "it was written again; remove the folder and start over"
        (folder / "backup.tar.gz").write_bytes(gzip.compress(backup.read_bytes()))
        (folder / "circles.bin").write_bytes((ana.state / "circles.bin").read_bytes())
        with tarfile.open(folder / "node.tar.gz", "w:gz") as archive:
            for path in (ana.state / "identity.json", *sorted((ana.state / "store").iterdir())):
                if not path.name.startswith("LOG"):
                    archive.add(path, str(path.relative_to(ana.state)))


if __name__ == "__main__":
    main()
