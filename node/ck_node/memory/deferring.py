"""What is decided on a branch ends nothing elsewhere until the branch is merged.

Such a replacement is written with `awaits` in place of `ends`, so no release takes it for an ending. Each checkout
that has the branch applies it for itself. Once the branch is merged, its author's node writes the real one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ck_crdt.drafts import ending, linking, meeting, retracting, spaces
from ck_crdt.entries import ME, Draft
from ck_crdt.thoughts import BACKS, CORRECTS, EXPLAINS, Reason, Replacement, Statement, derived_id, thought_id
from ck_crdt.view import Signed, Thought
from ck_node.memory.branches import Branches, Fate
from ck_node.projects import Project
from ck_node.store import Batch, Store, Write, project_key

BRANCH_KINDS = ("decision", "task")
MAX_SUCCESSORS = 20


def branch_of(said: Statement) -> str:
    """The branch that a statement belongs to."""
    return said.branch if said.kind in BRANCH_KINDS else ""


class Deferrals:
    def __init__(self, store: Store, branches: Branches) -> None:
        self._store, self._branches = store, branches
        self._awaited = store.table("deferred replacements")  # by project and the thought to be ended: the branches

    def applied(self, project: Project, said: Statement, drafts: Sequence[Draft]) -> list[Draft]:
        """The drafts that follow from `said`, with what has to wait for a merge deferred."""
        found = list[Draft]()
        for draft in drafts:
            found += self._split(project, said, draft, draft.body) if isinstance(draft.body, Replacement) else [draft]
        return found

    def _split(self, project: Project, said: Statement, draft: Draft, act: Replacement) -> list[Draft]:
        old = {one.body.id: one.body for one in self._store.thought(project.ids, act.thought).statements}
        ended = [old.get(one, said) for one in act.ends]
        if act.by:
            known = (said, *(one.body for one in self._store.thought(project.ids, act.by).statements))
            causes = (one for one in known if (one.at, one.conversation) == (act.at, act.conversation))
            branch = next((branch_of(one) for one in causes if CORRECTS not in one.details), "")
        else:  # what a commit mends is mended on its branch alone, whatever the kind of the note
            waits = act.commit or all(one.kind in BRANCH_KINDS for one in ended)
            branch = said.branch if said.at == act.at and waits else ""
        awaits = tuple(one.id for one in ended if (one.branch if act.commit else branch_of(one)) != branch)
        if not awaits or not self._branches.is_unmerged(project, branch, act.at):
            return [draft]
        # The branch's name goes only where a statement has taken it.
        (space,) = meeting([draft.space], () if act.by else [ME])
        later = replace(act, id=derived_id(act.id, "deferred"), ends=(), awaits=awaits, branch=branch)
        ends = tuple(one for one in act.ends if one not in awaits)
        return [Draft(space, later), *[replace(draft, body=replace(act, ends=ends))] * bool(ends)]

    def going_back(self, project: Project, said: Signed[Statement], thought: Thought) -> list[Draft]:
        """A choice that is made again on the branch that had replaced it ends what took its place there."""
        drafts, body = list[Draft](), said.body
        for act in thought.deferred if _speaks(body) else ():
            if act.body.thought == thought.id and act.body.branch == body.branch and act.body.at < body.at:
                drafts += retracting(act, body.at)
                for other in successors(self._store, project.ids, act.body.by):
                    there = [one for one in other.standing if branch_of(one.body) == body.branch and self._is_own(one)]
                    name = derived_id(body.id, "replaces", other.id)
                    back = Replacement(name, other.id, (), thought_id(body.text), body.at, True, body.conversation)
                    drafts += ending(back, there, said.audiences) if other.id != thought.id else []
        return drafts

    def carriers(self, projects: Sequence[str], act: Replacement) -> list[tuple[str, float]]:
        """The branches, with times, that carry a deferred act: its own, and where its successor was said since."""
        again = (one.body for one in self._store.thought(projects, act.by).standing) if act.by else ()
        return [(act.branch, act.at), *((one.branch, one.at) for one in again if one.at > act.at and _speaks(one))]

    def branches(self, project: Project) -> set[str]:
        """Those that a replacement may be waiting for."""
        return {
            branch for name in project.ids for _, noted in self._awaited.items(project_key(name)) for branch in noted
        }

    def _waiting(self, project: Project) -> Iterator[tuple[Thought, Signed[Replacement]]]:
        for key, _ in [row for name in project.ids for row in self._awaited.items(project_key(name))]:
            with self._store.transaction():
                old = self._store.thought(project.ids, bytes.fromhex(key[-64:]))
                if not (acts := [act for act in old.deferred if act.body.thought == old.id]):
                    self._awaited.put(key, None, sync=False)
            yield from ((old, act) for act in acts)

    def release(self, project: Project) -> None:
        """Write the replacements of mine whose branches are merged. Two of my devices write the same."""
        for old, act in self._waiting(project):
            fates = [self._branches.fate(project, *one) for one in self.carriers(project.ids, act.body)]
            if Fate.MERGED in fates and self._is_own(act):
                self._store.write(self._released(project, old, act))

    def take_back(self, project: Project, tried: Thought) -> None:
        """Defer after all what an abandoned choice replaced while git could not tell, or under an earlier release."""
        for act in (act for act in tried.replaces if not act.body.branch and self._is_own(act)):
            written = [Draft(entry.space, entry.body) for entry in act.entries if entry.body]
            deferred = self.applied(project, tried.lead.body, written)
            if all(isinstance(draft.body, Replacement) and draft.body.awaits for draft in deferred):
                self._store.write([*deferred, *retracting(act, self._store.clock())])

    def _released(self, project: Project, old: Thought, deferred: Signed[Replacement]) -> list[Draft]:
        act, now = deferred.body, self._store.clock()
        successor = self._store.thought(project.ids, act.by) if act.by else Thought(b"")
        drafts = retracting(deferred, now)
        if act.by and not successor.statements:  # it was forgotten
            return drafts
        real = replace(act, id=derived_id(act.id, "merged"), awaits=(), branch=act.branch * bool(act.by))
        drafts += ending(real, [one for one in old.statements if one.body.id in act.awaits], successor.audiences)
        if act.by and any(one.body.id not in act.awaits and one.body.at > act.at for one in old.standing):
            conflict = Reason(derived_id(act.id, "contradicts"), act.by, old.id, "contradicts", at=now)
            drafts += linking(conflict, spaces(successor.statements), old.audiences, ())
        return drafts

    def _is_own(self, signed: Signed[Statement | Replacement]) -> bool:
        circles, own = self._store.circles, self._store.own
        return any(circles[entry.space.audience].same_person(own, entry.author) for entry in signed.entries)

    def note(self, write: Write) -> None:
        for entry in write.change.added:
            if isinstance(entry.body, Replacement) and entry.body.awaits:
                key = project_key(entry.space.project) + entry.body.thought.hex()
                self._awaited.put(key, sorted({*self._awaited.get(key, ()), entry.body.branch}), write.batch)
        for erased in write.erased:
            if self._awaited.get(key := project_key(erased.project) + erased.record.id.hex()):
                self._awaited.put(key, None, write.batch)

    def clear(self, project: str, batch: Batch) -> None:
        for key, _ in self._awaited.items(project_key(project)):
            self._awaited.put(key, None, batch)


def _speaks(said: Statement) -> bool:
    """An agent that echoes a branch's choice on the trunk does not make it the trunk's, nor does adding a reason."""
    return (said.by_user or not said.captured) and said.details.get(BACKS) != EXPLAINS


def branches_of(thought: Thought) -> dict[str, float]:
    """The branches that a current thought belongs to, and since when."""
    standing = [one.body for one in thought.standing]
    return {branch_of(one): one.at for one in reversed(list(filter(_speaks, standing)) or standing)}


def successors(store: Store, projects: Sequence[str], first: bytes) -> list[Thought]:
    """The thought `first` if it is current, or else the current ones that replaced it, at any remove."""
    found, waiting = [], [first] * bool(first)
    for thought in (store.thought(projects, one) for one in waiting):  # grows while it is read
        if thought.current:
            found.append(thought)
        elif len(waiting) < MAX_SUCCESSORS:
            waiting += sorted({act.body.by for act in thought.replaced_by} - {b"", *waiting})
    return found
