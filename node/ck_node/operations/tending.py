"""The inbox, and a person's verdicts on what is in it or on what an agent was told."""

import secrets
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

from ck_crdt import drafts
from ck_crdt.thoughts import Mark, Replacement
from ck_crdt.view import Thought
from ck_node import results
from ck_node.agents.lines import SHORT_ID
from ck_node.claims.truth import Truth
from ck_node.delivery.digest_files import DigestFiles
from ck_node.delivery.mutes import Mutes
from ck_node.delivery.occasions import in_words
from ck_node.delivery.told import Told
from ck_node.editing.verdicts import Verdicts
from ck_node.guards.stops import Stops
from ck_node.machine.errors import CkError
from ck_node.memory.presenting import is_live
from ck_node.memory.publishing import Publisher
from ck_node.operations.curation import retract
from ck_node.operations.table import Call, Helper, operation
from ck_node.operations.told import find_heard
from ck_node.store import Store

KINDS = ("conflict", "overridden", "doubt", "waiting")  # the order among items that reach agents equally often
VERDICTS = ("wrong", "stale", "not_here", "here", "holds")


class Item(NamedTuple):
    kind: str
    thoughts: tuple[Thought, ...]
    note: str


@dataclass
class Inbox(Helper):
    call: Call
    publisher: Publisher
    stops: Stops
    told: Told
    truth: Truth
    verdicts: Verdicts

    def page(self, limit: int, after: int = 0) -> results.Inbox:
        if limit < 0 or after < 0:
            raise CkError("the limit must be at least 0, and `after` an earlier page's `next`")
        told = self.told.reach(self.call.project) if limit else Counter()

        def reach(item: Item) -> int:
            return max(told[thought.id.hex()[:SHORT_ID]] for thought in item.thoughts)

        items = sorted(
            self._items(), key=lambda one: (-reach(one), KINDS.index(one.kind), -one.thoughts[0].lead.body.at)
        )
        counts, end = Counter(item.kind for item in items), after + limit
        return {
            "items": [
                {
                    "kind": one.kind,
                    "note": one.note,
                    "reach": reach(one),
                    "thoughts": list(map(self._side, one.thoughts)),
                }
                for one in items[after:end]
            ],
            "total": len(items),
            "counts": {kind: counts[kind] for kind in KINDS},
            "next": end if end < len(items) else None,
        }

    def _side(self, thought: Thought) -> results.Side:
        presenter, team = self.call.presenter, self.publisher.awaited_by(self.call.project, thought)
        return {
            **presenter.present(presenter.find(thought.id.hex())),
            "awaited_by": team and presenter.audience_name(team),
        }

    def _items(self) -> Iterator[Item]:
        project, presenter = self.call.project, self.call.presenter
        yield from (Item("conflict", pair, "") for pair in presenter.conflicts())
        for doubted in self.truth.doubts(project):
            yield Item("doubt", (presenter.thought(bytes.fromhex(doubted["id"])),), doubted["doubt"])
        for overridden, note in self.stops.often_overridden(project, self.verdicts.upheld(project)).items():
            if is_live(rule := presenter.thought(bytes.fromhex(overridden))):
                yield Item("overridden", (rule,), note)
        yield from (Item("waiting", (thought,), "") for thought, _ in self.publisher.queue(project))


@operation
def inbox(inbox: Inbox, /, limit: int = 20, after: int = 0) -> results.Inbox:
    """One page of all that waits for a person, those that agents are told most often first."""
    return inbox.page(limit, after)


@operation
def review(
    call: Call,
    inbox: Inbox,
    publisher: Publisher,
    truth: Truth,
    /,
    limit: Annotated[int, "--limit N", "how many items to list"] = 20,
) -> results.Review:
    """The top of the inbox. `queue` and `doubts` are whole."""
    queue = sorted(publisher.queue(call.project), key=lambda held: held[0].lead.body.at)
    return {
        "queue": [{**call.presenter.brief(one), "team": call.presenter.audience_name(team)} for one, team in queue],
        "doubts": truth.doubts(call.project),
        "inbox": inbox.page(limit),
    }


@operation
def mark(
    call: Call,
    store: Store,
    digest_files: DigestFiles,
    mutes: Mutes,
    told: Told,
    truth: Truth,
    verdicts: Verdicts,
    /,
    verdict: Annotated[str, "VERDICT", "wrong, stale, not-here, here or holds"],
    thoughts: Sequence[str],
    conversation: Annotated[str, "--conversation ID", "for not-here: where it was told; the latest by default"] = "",
    occasion: str = "",
) -> results.Marked:
    """`wrong` archives, `stale` ends, and `holds` takes a thought out of the inbox.

    `not_here` keeps a thought out of unasked injection on an occasion on which it was told, by default the latest.
    `here` takes that back, by default for every occasion.
    """
    call.require_person("give a verdict on memory")
    if (verdict := verdict.lower().replace("-", "_")) not in VERDICTS:
        raise CkError(f"{verdict[:40]!r} is no verdict; use one of {', '.join(VERDICTS).replace('_', '-')}")
    found = list({one.id: one for one in map(call.presenter.find_thought, thoughts)}.values())
    if not found:
        raise CkError("name the thoughts; `ck-node told` and `ck-node review` show their ids")
    project, now = call.project, store.clock()
    told_on = _told_on(call, told, found, conversation, occasion) if verdict == "not_here" else {}
    with verdicts.giving(project, verdict, [one.id for one in found]) as given:
        written = []
        for one in found:
            muted = mutes.occasions(project, one.id)
            if verdict == "wrong" and not one.marked("archive"):
                written += drafts.marking(Mark(secrets.token_bytes(16), one.id, "archive", now), one)
            elif verdict == "stale":
                written += drafts.ending(Replacement(secrets.token_bytes(16), one.id, (), b"", now), one.standing, ())
            elif verdict == "not_here" and told_on[one.id] not in muted:
                given.muted[one.id.hex()] = [told_on[one.id]]
                mutes.set(project, one.id, [*muted, told_on[one.id]])
            elif verdict == "here":
                given.muted[one.id.hex()] = lifted = [each for each in muted if occasion in ("", each)]
                mutes.set(project, one.id, [each for each in muted if each not in lifted])
            elif verdict == "holds":
                verdicts.uphold(project, one.id)
                truth.overrule(project, one.id)
        store.write(written)
    digest_files.changed()
    shown: list[results.Judged] = [
        {**call.presenter.brief(call.presenter.thought(one.id)), "here": in_words(told_on[one.id]) if told_on else ""}
        for one in found
    ]
    return {"verdict": verdict, "thoughts": shown}


def _told_on(call: Call, told: Told, thoughts: list[Thought], conversation: str, occasion: str) -> dict[bytes, str]:
    every = told.of(call.project)
    blocks = [block for one in ([find_heard(every, conversation)] if conversation else every) for block in one.blocks]
    parts = [part for block in sorted(blocks, key=lambda block: block.at) for part in block.parts]
    latest = {short: part.occasion for part in parts if occasion in ("", part.occasion) for short in part.thoughts}
    if stray := next((one for one in thoughts if one.id.hex()[:SHORT_ID] not in latest), None):
        raise CkError(f"no agent was told {stray.id.hex()[:SHORT_ID]} there; `ck-node told` shows what was")
    return {one.id: latest[one.id.hex()[:SHORT_ID]] for one in thoughts}


@operation
def review_undo(
    call: Call,
    store: Store,
    digest_files: DigestFiles,
    mutes: Mutes,
    publisher: Publisher,
    truth: Truth,
    verdicts: Verdicts,
    /,
) -> results.Marked:
    """Take back this project's latest verdict, settlement or rejection, on however many thoughts it was."""
    call.require_person("undo a verdict")
    if not (verdict := verdicts.take_latest(project := call.project)):
        raise CkError("there is no verdict to undo; `ck-node undo ID` takes back what was done to one thought")
    if verdict.name == "approve":
        raise CkError("the latest was an approval, and the team has it now; `ck-node forget ID` erases it there")
    found = [one for one in map(call.presenter.thought, map(bytes.fromhex, verdict.thoughts)) if one.statements]
    retract(call, store, [act for one in found for act in one.acts if act.body.id.hex() in verdict.acts])
    for one in found:
        muted, changed = mutes.occasions(project, one.id), verdict.muted.get(one.id.hex(), [])
        if verdict.name == "reject":
            publisher.wait_again(one)
        elif verdict.name == "holds":
            verdicts.uphold(project, one.id, holds=False)
            truth.doubt_again(project, one.id)
        elif changed:
            lifted = [each for each in muted if each not in changed]
            mutes.set(project, one.id, muted + changed if verdict.name == "here" else lifted)
    digest_files.changed()
    shown: list[results.Judged] = [
        {**call.presenter.brief(call.presenter.thought(one.id)), "here": ""} for one in found
    ]
    return {"verdict": verdict.name, "thoughts": shown}
