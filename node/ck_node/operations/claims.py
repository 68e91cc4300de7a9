"""Claims: recording, checking and listing them, and allowing a shell proof."""

import itertools
import re
from collections.abc import Sequence
from typing import Annotated

from ck_crdt.thoughts import normalise
from ck_node import results
from ck_node.claims.checking import Claim, Claims, Result
from ck_node.claims.proofs import Proof, inside
from ck_node.machine.errors import CkError
from ck_node.machine.times import iso
from ck_node.memory.presenting import is_id
from ck_node.memory.statements import without_secrets
from ck_node.operations.table import Call, operation
from ck_node.operations.writing import Speaker


def _present(call: Call, claim: Claim, result: Result | None) -> results.Claim:
    return {
        **call.presenter.statement(claim.said),
        "id": claim.id.hex(),
        "text": claim.said.body.text,
        "proof": str(claim.proof),
        "command": claim.proof.command,
        "depends": list(claim.paths),
        "expected": claim.proof.expected,
        "status": result.status if result else "unchecked",
        "found": result.found if result else "",
        "checked": iso(result.at) if result else None,
    }


def _named(call: Call, claims: Claims, given: str) -> Claim:
    thought = call.presenter.find_thought(given)
    if not (claim := claims.get(call.project, thought.id)):
        raise CkError(f"{given} is no current claim with a proof; `ck-node claim list` shows them")
    return claim


def _path(call: Call, given: str) -> str:
    """From the root of the checkout. A glob stands for the folder that it searches."""
    root = call.project.root
    if root is None:
        raise CkError("claims are checked in a checkout, and this machine has none; clone the project first")
    if not call.path(given).exists() and not (root / given).exists():
        given = "/".join(itertools.takewhile(lambda part: not re.search(r"[*?]", part), given.split("/"))) or "."
    inside(root, path := call.relative(given))
    if not call.path(given).is_relative_to(root) and path == given:
        inside(root, str(call.path(given)))
    return path


@operation
def claim_record(
    call: Call,
    speaker: Speaker,
    claims: Claims,
    /,
    text: Annotated[str, "TEXT", "what is claimed"],
    file: Annotated[str, "--file PATH", "the file that proves it; alone, that it exists"] = "",
    pattern: Annotated[str, "--pattern TEXT", "count this text in the file"] = "",
    regex: Annotated[bool, "--regex", "the pattern is an RE2 expression, matched within each line"] = False,
    symbol: Annotated[str, "--symbol NAME", "the file defines this function, class or constant"] = "",
    command: Annotated[str, "--command SHELL", "a shell proof; it runs only after `ck-node allow`"] = "",
    expect: Annotated[str, "--expect RESULT", "a count (3, >=1), present or absent, or the output"] = "",
    depends: Annotated[Sequence[str], "--depends PATH", "run the command when this changes"] = (),
    audience: str = "",
) -> results.RecordedClaim:
    """Stores a claim and runs its proof at once, so that the caller hears if it does not hold."""
    project, command, expect = call.writable(), normalise(command), normalise(expect)
    if re.search(r"[*?]", file):
        raise CkError("a declarative proof reads one file; name it, or use a command")
    expect = "" if command and expect == "exit 0" else expect
    proof = Proof(file and _path(call, file), pattern, regex, symbol.strip(), command, expect)
    proof.validate()
    if any(without_secrets(value) != normalise(value) for value in proof.details().values()):
        raise CkError("the proof seems to hold a secret, and would not work once redacted; write it without")
    paths = [proof.file] * bool(file) + [_path(call, path) for path in depends]
    root = project.root or call.cwd
    files = [str(root / path) for path in paths or ["."]]
    stated = speaker.state(text, "claim", files=files, audience=audience, details=proof.details())
    claim = _named(call, claims, stated["id"])
    return {**_present(call, claim, claims.check(project, claim, force=True)), "audience": stated["audience"]}


@operation
def claim_check(call: Call, claims: Claims, /, claim: str = "", force: bool = True) -> results.Claims:
    """Runs the proofs of one claim or of all. Without `force`, only those whose files have changed."""
    chosen, shown = [_named(call, claims, claim)] if claim else claims.of(call.project), []
    for done, one in enumerate(chosen):
        call.progress("Checking", done, len(chosen))
        shown.append(_present(call, one, claims.check(call.project, one, force)))
    return {"claims": shown}


@operation
def claim_list(call: Call, claims: Claims, /) -> results.Claims:
    """Declarative proofs are brought up to date. No command is run."""
    project = call.project

    def latest(claim: Claim) -> Result | None:
        command = claim.proof.command
        waits = not project.root or (command and claims.allowances.allows(project.id, command))
        return claims.result(project, claim) if waits else claims.check(project, claim)

    return {"claims": [_present(call, claim, latest(claim)) for claim in claims.of(project)]}


@operation
def shell_proofs(call: Call, claims: Claims, /, claim: str = "") -> results.ShellProofs:
    """The commands of this project's claims, or of one. `claim` is an id or the exact command."""
    project = call.project
    chosen = [one for one in claims.of(project) if one.proof.command and claim in ("", one.proof.command)]
    if claim and not chosen:
        chosen = [one for one in [_named(call, claims, claim)] if one.proof.command] if is_id(claim) else []
        if not chosen:
            raise CkError(f"{claim[:60]!r} names no shell proof of this project; `ck-node claim list` shows them")
    allowed = claims.allowances.allows
    return {"claims": [{**_present(call, c, None), "allowed": allowed(project.id, c.proof.command)} for c in chosen]}


@operation
def allow(call: Call, claims: Claims, /, command: str, revoke: bool = False) -> results.Claims:
    """Takes the command that the person read, not a claim's id: its proof may have changed since."""
    call.require_person("allow a command")
    project = call.writable()
    claims.allowances.set(project.id, command, not revoke)
    proved = [claim for claim in claims.of(project) if claim.proof.command == command]
    return {"claims": [_present(call, claim, claims.check(project, claim)) for claim in proved]}
