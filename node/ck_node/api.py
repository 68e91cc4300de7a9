"""ck-node from Python: a typed method for each operation. It is the only public module.

A method returns the daemon's answer, which is what its command prints with `--json`, less the steps that the command
takes by itself: `init` wires no agent, and `doctor` makes only the daemon's checks.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

from ck_node.client import Connection
from ck_node.errors import CkError
from ck_node.home import Home
from ck_node.rows import Json

__all__ = ["CkError", "Client", "Hit", "Recalled", "Remembered"]

Words = Sequence[str]


class Hit(TypedDict):
    """The fields that every hit has. A thought's has more."""

    id: str
    text: str
    kind: str
    author: str
    at: str
    score: float
    cold: bool
    evidence: bool
    refs: list[str]
    conflicts: list[Json]


class Recalled(TypedDict):
    hits: list[Hit]


class Remembered(TypedDict):
    id: str
    new: bool
    audience: str
    redacted: bool
    replaced: list[Json]
    contradicts: list[Json]
    related: list[Json]


class Client:
    """Acts on the project of `folder`, through the daemon of `home` (`CK_HOME` by default). Failures raise CkError."""

    def __init__(self, folder: str | Path = ".", home: str | Path | None = None, agent: str = "") -> None:
        """`agent` names the program that speaks, if it is no person. An agent cannot forget, share or invite."""
        self._folder, self._home, self._agent = Path(folder).absolute(), Home(Path(home) if home else None), agent

    def _connection(self) -> Connection:
        return Connection(self._folder, self._home, self._agent)

    def call(self, operation: str, /, **arguments: Any) -> Any:
        """Any operation, by its name."""
        return self._connection().call(operation, **arguments)

    def _with(self, operation: str, given: dict[str, Any]) -> Any:
        return self.call(operation, **{name: value for name, value in given.items() if name != "self"})

    def _json(self, operation: str, given: dict[str, Any]) -> Json:
        return dict(self._with(operation, given))

    def remember(
        self,
        text: str,
        kind: str = "decision",
        why: str = "",
        instead: str = "",
        files: Words = (),
        replaces: Words = (),
        risk: str = "",
        verify: str = "",
        audience: str = "",
        everywhere: bool = False,
    ) -> Remembered:
        result: Remembered = self._with("remember", locals())
        return result

    def recall(
        self,
        query: str,
        k: int = 5,
        kinds: Words = (),
        author: str = "",
        file: str = "",
        branch: str = "",
        since: str = "",
        until: str = "",
        as_of: str = "",
        past: bool = False,
        evidence: bool = True,
        explain: bool = False,
        missed: str = "",
        hyde: bool = False,
    ) -> Recalled:
        result: Recalled = self._with("recall", locals())
        return result

    def export(self, markdown: bool = False, everywhere: bool = False) -> list[Any]:
        """The rows, or the lines of Markdown."""
        rows: list[Any] = []
        connection = self._connection()
        connection.on_rows = rows.extend
        connection.call("export", markdown=markdown, everywhere=everywhere)
        return rows

    def stop(self) -> bool:
        """Returns whether a daemon ran."""
        return self._connection().stop()

    def status(self) -> Json:
        return self._json("status", locals())

    def init(self, identity: str = "", local: bool = False) -> Json:
        return self._json("init", locals())

    def off(self) -> Json:
        return self._json("off", locals())

    def gc(self) -> Json:
        return self._json("gc", locals())

    def capture(self, files: Words = (), dry_run: bool = False, again: bool = False, since_init: bool = False) -> Json:
        return self._json("capture", locals())

    def import_(self, file: str, date_order: str = "", everywhere: bool = False) -> Json:
        return self._json("import", locals())

    def show(self, kinds: Words = (), as_of: str = "", past: bool = False, limit: int = 200) -> Json:
        return self._json("show", locals())

    def why(self, thought: str, use: bool = True) -> Json:
        return self._json("why", locals())

    def topics(self) -> Json:
        return self._json("topics", locals())

    def link(self, source: str, target: str, relation: str = "relates", why: str = "") -> Json:
        return self._json("link", locals())

    def pin(self, thought: str) -> Json:
        return self._json("pin", locals())

    def archive(self, thought: str) -> Json:
        return self._json("archive", locals())

    def undo(self, thought: str, what: str = "") -> Json:
        return self._json("undo", locals())

    def conflicts(self) -> Json:
        return self._json("conflicts", locals())

    def keep(self, thought: str) -> Json:
        return self._json("keep", locals())

    def forget(self, thought: str = "", conversation: str = "", dry_run: bool = False) -> Json:
        return self._json("forget", locals())

    def reset(self) -> Json:
        return self._json("reset", locals())

    def start_block(self) -> Json:
        return self._json("start_block", locals())

    def skeleton(self, path: str = "", diagram: bool = False, budget: int = 6000) -> Json:
        return self._json("skeleton", locals())

    def find_related(self, thought: str = "", file: str = "") -> Json:
        return self._json("find_related", locals())

    def log(self, query: str = "", kinds: Words = (), limit: int = 20, tree: bool = False) -> Json:
        return self._json("log", locals())

    def conversation(self, id: str) -> Json:
        return self._json("conversation", locals())

    def checkpoint(self, summary: str = "", focus: str = "", tasks: dict[str, str] | None = None, to: str = "") -> Json:
        return self._json("checkpoint", locals())

    def path(self, conversation: str = "") -> Json:
        return self._json("path", locals())

    def claim_record(
        self,
        text: str,
        file: str = "",
        pattern: str = "",
        regex: bool = False,
        symbol: str = "",
        command: str = "",
        expect: str = "",
        depends: Words = (),
        audience: str = "",
    ) -> Json:
        return self._json("claim_record", locals())

    def claim_check(self, claim: str = "", force: bool = True) -> Json:
        return self._json("claim_check", locals())

    def claim_list(self) -> Json:
        return self._json("claim_list", locals())

    def allow(self, command: str, revoke: bool = False) -> Json:
        return self._json("allow", locals())

    def skills(self, name: str = "") -> Json:
        return self._json("skills", locals())

    def skill_add(self, text: str, name: str = "", default_name: str = "") -> Json:
        return self._json("skill_add", locals())

    def skill_remove(self, name: str) -> Json:
        return self._json("skill_remove", locals())

    def skill_share(self, name: str, team: str) -> Json:
        return self._json("skill_share", locals())

    def share(self, team: str, existing: bool = False, dry_run: bool = False) -> Json:
        return self._json("share", locals())

    def unshare(self) -> Json:
        return self._json("unshare", locals())

    def review(self) -> Json:
        return self._json("review", locals())

    def review_settle(self, approve: bool, thoughts: Words = (), everything: bool = False) -> Json:
        return self._json("review_settle", locals())

    def projects(self) -> Json:
        return self._json("projects", locals())

    def project_link(self, other: str, retract: bool = False) -> Json:
        return self._json("project_link", locals())

    def peers(self) -> Json:
        return self._json("peers", locals())

    def invite(self, team: str = "", seconds: int = 0) -> Json:
        return self._json("invite", locals())

    def join(self, token: str) -> Json:
        return self._json("join", locals())

    def team_create(self, name: str) -> Json:
        return self._json("team_create", locals())

    def team_list(self) -> Json:
        return self._json("team_list", locals())

    def team_admin(self, who: str, team: str = "") -> Json:
        return self._json("team_admin", locals())

    def team_recover(
        self,
        key: str,
        team: str = "",
        revoke: Words = (),
        founder: str = "",
        admin: str = "",
        purge: bool = False,
        since: str = "",
        lift_purge: bool = False,
    ) -> Json:
        return self._json("team_recover", locals())

    def leave(self, team: str = "") -> Json:
        return self._json("leave", locals())

    def revoke(
        self,
        node: str,
        team: str = "",
        person: bool = False,
        purge: bool = False,
        since: str = "",
        lift_purge: bool = False,
        dry_run: bool = False,
    ) -> Json:
        return self._json("revoke", locals())

    def doctor(self, thorough: bool = False) -> Json:
        return self._json("doctor", locals())

    def drop(self, everywhere: bool = False) -> Json:
        return self._json("drop", locals())

    def ask(self, question: str, k: int = 8, hyde: bool = False) -> Json:
        return self._json("ask", locals())

    def llm(self, retry: bool = False) -> Json:
        return self._json("llm", locals())

    def telemetry(self, since: str = "") -> Json:
        return self._json("telemetry", locals())

    def backup(self, file: str) -> Json:
        return self._json("backup", locals())

    def ui(self, port: int = 0) -> Json:
        return self._json("ui", locals())
