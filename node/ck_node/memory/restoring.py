"""A choice that is restored does not simply stand beside the one that had replaced it."""

import secrets
from collections.abc import Sequence

from ck_crdt.drafts import ending, known_tombstones, linking, spaces
from ck_crdt.entries import Draft
from ck_crdt.thoughts import Reason, Replacement
from ck_node.memory.correcting import corrects
from ck_node.memory.deferring import successors
from ck_node.memory.presenting import Presenter
from ck_node.store import Store


def making_room(store: Store, presenter: Presenter, projects: Sequence[str], undone: Replacement) -> list[Draft]:
    """A correction of its wording ends. Any other successor may be true as well, so the two are in conflict."""
    restored, now, drafts = presenter.thought(undone.thought), store.clock(), list[Draft]()
    settled = {restored.id, *(rival.id for rival in presenter.rivals(restored))}
    rivals = [undone.by]
    if undone.is_rewind:  # the rewind brought back what it had replaced
        acts = (entry.body for entry in store.concerning(projects, restored.id))
        rivals = sorted({act.thought for act in acts if isinstance(act, Replacement) and act.by == restored.id})
    for other in (one for rival in rivals for one in successors(store, projects, rival) if restored.current):
        if other.id in settled:
            continue
        if all(corrects(restored).items() <= said.body.details.items() for said in other.standing):
            back = Replacement(secrets.token_bytes(16), other.id, (), restored.id, now)
            drafts += ending(back, other.standing, restored.audiences)
        else:
            after = known_tombstones(entry for one in (restored, other) for entry in store.concerning(projects, one.id))
            conflict = Reason(secrets.token_bytes(16), restored.id, other.id, "contradicts", at=now)
            drafts += linking(conflict, spaces(restored.statements), other.audiences, after)
    return drafts
