"""Publishing to a team what so far went to `me`: for `share --existing`, and from the review queue."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from ck_crdt.drafts import ending
from ck_crdt.entries import ME, Draft, Space
from ck_crdt.thoughts import BACKS, Act, Reason, Replacement, Statement, derived_id, thought_id
from ck_crdt.view import Signed, Thought
from ck_node.machine.errors import CkError
from ck_node.memory.audiences import AWAITS_REVIEW, KEPT, Audiences, is_preference
from ck_node.memory.forgetting import Forgetter
from ck_node.memory.statements import reason_for
from ck_node.projects import Project, Projects
from ck_node.store import Store, Write, project_key

WRITTEN_AT_ONCE = 256  # thoughts
Chooses = Callable[[Statement], bool]


def is_for_teams(statement: Statement) -> bool:
    private = KEPT in statement.details or AWAITS_REVIEW in statement.details or statement.kind == "handoff"
    return not private and not is_preference(statement.text)


def awaits_review(statement: Statement) -> bool:
    return AWAITS_REVIEW in statement.details


def rejected_from(thought: Thought) -> str:
    """The team that a thought waited for until its owner kept it private. Empty for what was private from the start."""
    kept = [said for said in thought.statements if KEPT in said.body.details]
    teams = [_waited_for(said) for said in kept]
    return teams[0] if teams and all(teams) else ""


def _waited_for(said: Signed[Statement]) -> str:
    copies = (entry.body for entry in said.entries if isinstance(entry.body, Statement))
    return next((copy.details[AWAITS_REVIEW] for copy in copies if awaits_review(copy)), "")


class Publisher:
    """A published statement or act keeps its id, so it is one occasion however many audiences hold it."""

    def __init__(self, store: Store, projects: Projects, forgetter: Forgetter, audiences: Audiences) -> None:
        self._store, self._projects, self._forgetter, self._audiences = store, projects, forgetter, audiences
        self._queue = store.table("review")  # by project and thought id: the team that it is held back from

    def enqueue(self, write: Write) -> None:
        for entry in write.change.added:
            if isinstance(entry.body, Statement) and entry.space.audience == ME and awaits_review(entry.body):
                self._queue.put(
                    _key(entry.space.project, thought_id(entry.body.text)),
                    entry.body.details[AWAITS_REVIEW],
                    write.batch,
                )

    def queue(self, project: Project) -> Iterator[tuple[Thought, str]]:
        """The captures that await their owner's review, each with its team."""
        for member in project.ids:
            for key, team in self._queue.items(prefix := _key(member, b"")):
                thought = self._store.thought(project.ids, bytes.fromhex(key.removeprefix(prefix)))
                if self._waits(project, thought, team):
                    yield thought, team

    def awaited_by(self, project: Project, thought: Thought) -> str:
        """The team that a thought waits for, if any."""
        teams = (self._queue.get(_key(member, thought.id)) for member in project.ids)
        return next((team for team in teams if team and self._waits(project, thought, team)), "")

    def _waits(self, project: Project, thought: Thought, team: str) -> bool:
        waits = thought.current and team in self._store.circles and team not in thought.audiences
        return waits and bool(self._statements(project, thought, team, awaits_review))

    def dequeue(self, project: Project, thoughts: Collection[bytes]) -> None:
        with self._store.writing() as write:
            for key in (_key(member, thought) for member in project.ids for thought in thoughts):
                self._queue.put(key, None, write.batch)

    def hold(self, thoughts: Sequence[Thought], team: str) -> None:
        """Put thoughts up for review."""
        self._store.write(draft for one in thoughts for draft in _marked(one, is_for_teams, {AWAITS_REVIEW: team}))

    def keep(self, thoughts: Sequence[Thought]) -> None:
        """Reject thoughts that await review, for all my devices."""
        self._store.write(draft for one in thoughts for draft in _marked(one, awaits_review, {KEPT: ME}))

    def wait_again(self, thought: Thought) -> None:
        """Undo `keep`."""
        if team := rejected_from(thought):
            self._store.write(_marked(thought, lambda said: KEPT in said.details, {AWAITS_REVIEW: team}))

    def plan(self, project: Project, team: str) -> tuple[list[bytes], list[Thought]]:
        """The thoughts that `share --existing` publishes, and those that it puts up for review."""
        ids = sorted({found for member in project.ids for found, _ in self._store.entry_set.matching(member, "")})
        successors: dict[bytes, set[bytes]] = {}
        known, doubtful = set(), []
        for thought in (self._store.thought(project.ids, one) for one in ids):
            if team in thought.audiences:
                known.add(thought.id)
            if told := self._statements(project, thought, team, is_for_teams):
                texts = [thought.text, *(reason.words for reason in self.reasons(project, thought, team))]
                is_meant = any(s.body.by_user and not s.body.captured and BACKS not in s.body.details for s in told)
                if not is_meant and (verdict := self._audiences.judge(texts)) != "project":
                    doubtful += [thought] * (verdict == "doubt" and thought.current)
                    continue
                ended_by = {replacement.body.by for replacement in thought.replaced_by} - {b""}
                successors[thought.id] = set() if thought.current else ended_by
        # Without its successor, a replaced thought would look current to the team.
        while stranded := [
            one for one, later in successors.items() if any(x not in successors and x not in known for x in later)
        ]:
            for one in stranded:
                del successors[one]
        return list(successors), doubtful

    def unshared(self, project: Project, thought: Thought) -> list[Signed[Statement]]:
        """The statements that nothing marks as private, in a project that has no team."""
        return self._statements(project, thought, "", is_for_teams)

    def reasons(self, project: Project, thought: Thought, team: str, chooses: Chooses = is_for_teams) -> list[Reason]:
        """Those whose words would be published with a thought."""
        told = self._statements(project, thought, team, chooses)
        return [act.body for act in thought.reasons if act.body.words and _may_follow(act, told, lambda _: False)]

    def _statements(self, project: Project, thought: Thought, team: str, chooses: Chooses) -> list[Signed[Statement]]:
        if thought.marked("archive") or any(KEPT in said.body.details for said in thought.statements):
            return []
        forgotten = self._forgetter.is_forgotten(project.ids, thought.id)
        return [
            said
            for said in thought.statements
            if ME in said.audiences and team not in said.audiences and chooses(said.body)
            # Only an explicit `remember` after the forget brings a thought back.
            if all(len(entry.about) == 1 for entry in said.entries) and (said.entries[0].after or not forgotten)
        ]

    def publish(
        self,
        project: Project,
        team: str,
        thoughts: Sequence[bytes],
        chooses: Chooses = is_for_teams,
        progress: Callable[[int, int], None] = lambda *_: None,
    ) -> None:
        chosen, audience = set(thoughts), self._projects.named(project.id).audience

        def team_knows(thought: bytes) -> bool:
            return thought in chosen or team in self._store.thought(project.ids, thought).audiences

        def drafts_of(thought: Thought) -> Iterator[Draft]:
            statements = self._statements(project, thought, team, chooses)
            told = [*statements, *(said for said in thought.statements if team in said.audiences)]
            acts = [a for a in thought.acts if team not in a.audiences and _may_follow(a, told, team_knows)]
            yield from self._bridges(project, thought, team, team_knows) if statements else ()
            for signed in (*statements, *acts) if told else ():
                entry = signed.entries[0]
                yield Draft(Space(entry.space.project, team), signed.body, entry.after)

        for start in range(0, len(thoughts), WRITTEN_AT_ONCE):
            with self._store.transaction():  # a forget in between would leave no tombstone with the team
                if self._projects.named(project.id).audience != audience:
                    done = f"{start} of {len(thoughts)} thoughts were published"
                    raise CkError(f"the project's sharing was changed meanwhile, so only {done}; see `ck-node status`")
                page = (self._store.thought(project.ids, one) for one in thoughts[start : start + WRITTEN_AT_ONCE])
                self._store.write(draft for thought in page for draft in drafts_of(thought))
            progress(min(start + WRITTEN_AT_ONCE, len(thoughts)), len(thoughts))

    def _bridges(self, project: Project, last: Thought, team: str, team_knows: Callable[[bytes], bool]) -> list[Draft]:
        """End what the team holds and `last` replaced by way of thoughts that the team never gets."""
        drafts, waiting, seen = list[Draft](), [last], {last.id}
        for thought in waiting:  # grows while it is read
            for act in (act for act in thought.replaces if act.body.thought not in seen):
                seen.add((older := self._store.thought(project.ids, act.body.thought)).id)
                if not team_knows(older.id):
                    waiting.append(older)
                elif thought is not last and ME in act.audiences:
                    ended = [said for said in older.statements if said.body.id in act.body.ends]
                    bridge = replace(act.body, id=derived_id(act.body.id, last.id), by=last.id)
                    drafts += [draft for draft in ending(bridge, ended, [team]) if draft.space.audience == team]
        return drafts


def _marked(thought: Thought, chooses: Chooses, mark: dict[str, str]) -> Iterator[Draft]:
    """Its chosen statements once more, with another mark.

    Each keeps its id, and so stays one occasion. It is dated an instant earlier, since the earliest copy speaks for it.
    """
    for said in (said for said in thought.statements if ME in said.audiences and chooses(said.body)):
        details = {name: value for name, value in said.body.details.items() if name not in (AWAITS_REVIEW, KEPT)} | mark
        marked, entry = replace(said.body, details=details, at=math.nextafter(said.body.at, 0)), said.entries[0]
        yield Draft(Space(entry.space.project, ME), marked, entry.after)


def _may_follow(act: Signed[Act], told: list[Signed[Statement]], team_knows: Callable[[bytes], bool]) -> bool:
    """An act goes along only if the team may see all that it refers to. Words go with the statement that gave them."""
    body = act.body
    if ME not in act.audiences:
        return False
    if isinstance(body, Reason):
        return (team_knows(body.source) and team_knows(body.target)) or any(
            body.id == reason_for(said.body, body.relation, body.words).id for said in told
        )
    if isinstance(body, Replacement) and body.awaits and not body.by:
        return False  # no statement has told the team of its branch
    return not isinstance(body, Replacement) or all(team_knows(end) for end in (body.thought, body.by) if end)


def _key(project: str, thought: bytes) -> str:
    return project_key(project) + thought.hex()
