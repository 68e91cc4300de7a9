"""What agents were told unasked."""

from typing import Annotated

from ck_node import results
from ck_node.agents.lines import SHORT_ID
from ck_node.conversations.ledger import MIN_PREFIX, Ledger
from ck_node.delivery.mutes import Mutes
from ck_node.delivery.occasions import in_words
from ck_node.delivery.told import Block, Heard, Told
from ck_node.guards.stops import Stops
from ck_node.machine.errors import CkError
from ck_node.machine.times import iso
from ck_node.operations.table import Call, operation

GUARD_TITLES = {True: "A rule stopped the call", False: "The call may go against a rule"}


def find_heard(every: list[Heard], given: str) -> Heard:
    """By its id or the start of one; without either, the latest."""
    found = [one for one in every if one.id == given] or [
        one for one in every if len(given) >= MIN_PREFIX and one.id.startswith(given)
    ]
    if len(found) > 1 and found[0].id != given:
        raise CkError(f"{len(found)} conversations have an id that starts with {given[:60]}; give more of it")
    if not found:
        raise CkError(f"nothing is logged for the conversation {given[:60]!r}; `ck-node told --list` lists them")
    return found[0]


def _brief(call: Call, ledger: Ledger, heard: Heard) -> results.ToldConversation:
    known = next(filter(None, (ledger.get(member, heard.id) for member in call.project.ids)), None)
    return {
        "id": heard.id,
        "agent": heard.agent,
        "focus": (known.focus or known.prompt or "") if known else "",
        "started": iso(heard.blocks[0].at),
        "updated": iso(heard.blocks[-1].at),
        "lines": len(heard.thoughts),
        "stops": sum(block.stopped for block in heard.blocks),
    }


@operation
def told_list(call: Call, ledger: Ledger, told: Told, /, limit: int = 20, after: int = 0) -> results.ToldList:
    """The conversations that were told something, the latest first."""
    if limit < 1 or after < 0:
        raise CkError("the limit must be at least 1, and `after` an earlier page's `next`")
    every = told.of(call.project)
    page = [_brief(call, ledger, heard) for heard in every[after : after + limit]]
    return {"conversations": page, "next": after + limit if after + limit < len(every) else None}


@operation
def told(
    call: Call,
    ledger: Ledger,
    mutes: Mutes,
    stops: Stops,
    told: Told,
    /,
    conversation: Annotated[str, "CONVERSATION", "its id, or the start of it; the latest by default"] = "",
) -> results.Told:
    """Each block that one conversation was given, in order. Thoughts are shown as they stand now."""
    every = told.of(call.project)
    if not every and not conversation:
        return {"conversation": None, "blocks": [], "dropped": 0}
    heard = find_heard(every, conversation) if conversation else every[0]
    stored = call.presenter.by_prefixes(sorted(set(heard.thoughts)))
    shown = {one.record.id.hex()[:SHORT_ID]: call.presenter.present(one) for one in stored}
    muted = mutes.of(call.project)

    repeated = set[float]()  # the times of the blocks whose call was made again
    for stop in (stop for stop in stops.of(call.project) if stop.overridden and stop.conversation == heard.id):
        later = (block for block in heard.blocks if block.stopped and block.at >= stop.at)
        repeated.update([block.at for block in later if stop.thought[:SHORT_ID] in block.parts[0].thoughts][:1])

    def present(block: Block) -> results.ToldBlock:
        sections: list[results.ToldSection] = [
            {
                "why": part.title or GUARD_TITLES[block.stopped],
                "occasion": part.occasion,
                "here": in_words(part.occasion),
                "thoughts": [
                    {**shown[short], "muted": part.occasion in muted.get(short, ())}
                    for short in part.thoughts
                    if short in shown
                ],
                "other_lines": part.others,
            }
            for part in block.parts
        ]
        return {
            "at": iso(block.at),
            "event": block.event,
            "subagent": block.subagent,
            "call": block.call,
            "stopped": block.stopped,
            "overridden": block.at in repeated,
            "sections": sections,
        }

    blocks = list(map(present, heard.blocks))
    return {"conversation": _brief(call, ledger, heard), "blocks": blocks, "dropped": heard.dropped}
