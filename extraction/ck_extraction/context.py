"""Which of a conversation's earlier turns are read again with its new ones."""

from collections.abc import Sequence

from ck_extraction.dialogue import Turn

CONTEXT_TURNS = 6
EARLIER_PROMPTS = 4  # besides its own and the conversation's first, these may name a thought's subject


def context(turns: Sequence[Turn]) -> list[Turn]:
    """The last turns, and before them the prompts that may say what the work is."""
    prompts = [at for at, turn in enumerate(turns) if turn.role == "user"]
    kept = {*prompts[:1], *prompts[-1 - EARLIER_PROMPTS :], *range(len(turns))[-CONTEXT_TURNS:]}
    return [turns[at] for at in sorted(kept)]
