"""Proofs by themselves: what they find, and the limits that hold whoever wrote them."""

import os
import subprocess
import sys
import threading
import time

import pytest

from ck_node.claims import shell
from ck_node.claims.proofs import Late, Proof, prove
from ck_node.machine.errors import CkError
from machines import until

CODE = "class Cart:\r\n    def total(self):\r\n        return retry(1) + retry(2)  # refund\r\n"


@pytest.fixture
def root(tmp_path):
    folder = tmp_path.resolve() / "shop"
    (folder / ".git").mkdir(parents=True)
    (folder / "cart.py").write_bytes(CODE.encode())
    (folder / "notes.ini").write_text("[limits]\nmax_rows = 3\n")
    return folder


def run(proof, root):
    return prove(proof, root, time.monotonic() + 60)


@pytest.mark.parametrize(
    ("proof", "result"),
    [
        (Proof("cart.py"), (True, "present")),
        (Proof("gone.py"), (False, "absent")),
        (Proof("gone.py", expect="absent"), (True, "absent")),
        (Proof("cart.py", "retry(", expect="2"), (True, "2")),
        (Proof("cart.py", " retry", expect="<2"), (False, "2")),
        (Proof("cart.py", "sleep"), (False, "0")),
        (Proof("gone.py", "sleep", expect="0"), (False, "no such file")),
        (Proof("cart.py", r"^\s*(def|class) .*:$", regex=True, expect="2"), (True, "2")),
        (Proof("cart.py", symbol="Cart.total"), (True, "present")),
        (Proof("cart.py", symbol="Order.total"), (False, "absent")),
        (Proof("cart.py", symbol="refund"), (False, "absent")),
        (Proof("notes.ini", symbol="max_rows"), (True, "present")),
        (Proof("notes.ini", symbol="rows"), (False, "absent")),
    ],
)
def test_a_declarative_proof_tells_what_it_found(root, proof, result):
    assert run(proof, root) == result
    assert Proof.of(proof.details()) == proof


def test_a_proof_reads_only_the_projects_plain_files(root):
    (root.parent / "outside.txt").write_text("x")
    (root / ".git/config").write_text("x")
    (root / "link").symlink_to(root.parent)
    for path in ("../outside.txt", "../nothing", "link/outside.txt", str(root.parent / "outside.txt"), ".git/config"):
        for proof in (Proof(path), Proof(path, "x")):
            with pytest.raises(CkError, match="outside the project"):
                run(proof, root)
    os.mkfifo(root / "pipe")
    with pytest.raises(CkError, match="no plain file"):
        run(Proof("pipe", "x"), root)


def test_no_pattern_runs_without_end(root):
    (root / "a.txt").write_text("a" * 5000 + "b\n")
    assert run(Proof("a.txt", "(a|aa)+$", regex=True), root) == (False, "0")
    for pattern in ("(a{900}){900}", "[a-q][^u-z]{999}x", "("):
        with pytest.raises(CkError, match="the pattern is"):
            run(Proof("a.txt", pattern, regex=True), root)
    with pytest.raises(Late):
        prove(Proof("a.txt", "a", regex=True), root, deadline=0)


@pytest.mark.parametrize(
    "details",
    [{}, {"proof": "quantum", "file": "a"}, {"proof": "file", "command": "ls"}, {"proof": "count", "pattern": "[1]"}],
)
def test_details_that_are_no_proof_are_inert(details):
    assert Proof.of(details) is None


def sh(root, command, expect="", seconds=60):
    return shell.run(Proof(command=command, expect=expect), root, seconds, threading.Event())


def test_a_command_is_judged_by_its_output_or_else_its_status(root, monkeypatch):
    monkeypatch.setenv("AGENT_KEY", "made-up")
    assert sh(root, "grep -c sleep cart.py", "0") == (True, "0")
    assert sh(root, "grep -c retry cart.py", "0") == (False, "1")
    assert sh(root, 'test -z "$AGENT_KEY"') == (True, "exit 0")
    assert sh(root, "cat; true & wait") == (True, "exit 0")
    assert sh(root, "echo fine; echo 2 failed >&2; exit 3") == (False, "exit 3: 2 failed")
    assert "hunter2" not in sh(root, "echo postgres://app:hunter2hunter2@db/shop; false")[1]


def has_ended(root):
    state = subprocess.run(["ps", "-o", "stat=", "-p", (root / "pid").read_text().strip()], capture_output=True)
    return state.stdout.strip()[:1] in (b"", b"Z")


def test_a_command_ends_at_its_limits_with_all_that_it_started(root):
    assert sh(root, "sleep 600 & echo $! > pid") == (True, "exit 0")
    until(lambda: has_ended(root))
    with pytest.raises(CkError, match="bytes of output"):
        sh(root, "sleep 600 & echo $! > pid; yes")
    until(lambda: has_ended(root))
    with pytest.raises(CkError, match="proof_seconds"):
        sh(root, "sleep 600", seconds=0.1)


def test_a_command_ends_when_its_runner_is_killed(root):
    code = "import sys, threading; from ck_node.claims.shell import Proof, run; "
    code += "run(Proof(command=sys.argv[1]), '.', 600, threading.Event())"
    command = "sleep 120 & echo $! > new; mv new pid; wait"
    with subprocess.Popen([sys.executable, "-c", code, command], cwd=root) as runner:
        try:
            until((root / "pid").exists)
            assert not has_ended(root)
        finally:
            runner.kill()
    until(lambda: has_ended(root))
