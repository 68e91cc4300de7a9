"""What a conversation's steps add up to: its tasks, assumptions, edits and failures, and how it ran the project."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache

from ck_crdt.view import Thought
from ck_node.conversations import commands
from ck_node.conversations.ledger import THOUGHT, Conversation, Ledger, Step
from ck_node.memory.presenting import is_live
from ck_node.store import Store

TASK_STATES = ("blocked", "open", "done")
STATE = "state"  # a task's detail, if it is blocked
KEPT_ACCOUNTS = 16  # in memory


@dataclass
class Summary:
    """Every list ends with the latest."""

    conversation: Conversation
    steps: list[Step]
    thoughts: dict[str, Thought]  # by id: all that are still there, current or not
    edited: list[str] = field(default_factory=list)
    failed: list[Step] = field(default_factory=list)  # and not run with success since
    run: list[str] = field(default_factory=list)  # commands that set the project up, start it or test it
    ports: list[int] = field(default_factory=list)

    @property
    def variables(self) -> list[str]:
        return _latest(name for command in self.run for name in commands.variables(command))

    def of_kind(self, *kinds: str) -> list[Thought]:
        """Those that stand."""
        return [one for one in self.thoughts.values() if one.lead.body.kind in kinds and is_live(one)]

    @property
    def tasks(self) -> list[Thought]:
        return [one for one in self.thoughts.values() if one.lead.body.kind == "task" and task_state(one)]

    def line(self, step: Step) -> tuple[str, str]:
        """A step's kind and text, with a thought's own in place of its id."""
        thought = self.thoughts[step.text] if step.kind == THOUGHT else None
        return (thought.lead.body.kind, thought.text) if thought else (step.kind, step.text)


def task_state(task: Thought) -> str:
    """Empty for a task that another thought replaced, or whose turn was undone."""
    if is_live(task):
        return "blocked" if task.standing[-1].body.details.get(STATE) == "blocked" else "open"
    end = None if task.current else task.replaced_by[-1].body
    return "" if end and (end.by or end.is_rewind) else "done"


def summarise(store: Store, ledger: Ledger, projects: Sequence[str], conversation: Conversation) -> Summary:
    found = _of_steps(ledger, conversation.project, conversation.id, conversation.revision)
    stated = (store.thought(projects, bytes.fromhex(step.text)) for step in found.steps if step.kind == THOUGHT)
    thoughts = {thought.id.hex(): thought for thought in stated if thought.statements}
    steps = [step for step in found.steps if step.kind != THOUGHT or step.text in thoughts]
    return replace(found, conversation=conversation, steps=steps, thoughts=thoughts)


@lru_cache(maxsize=KEPT_ACCOUNTS)
def _of_steps(ledger: Ledger, project: str, name: str, _revision: str) -> Summary:
    """The costly part, which writing the journal leaves here for the next start hook."""
    conversation = Conversation(name, project)
    found = Summary(conversation, steps := ledger.steps(conversation), {})
    found.edited = _latest(step.text for step in steps if step.kind == "edit")
    ran = {step.text: step for step in steps if step.kind.endswith(("command", "test"))}
    outcomes = sorted(ran.values(), key=lambda step: step.at)
    found.failed = [step for step in outcomes if step.kind.startswith("failed")]
    started = [step for step in outcomes if step.kind == "command" and commands.runs_project(step.text)]
    found.run = [step.text for step in started + [step for step in outcomes if step.kind == "test"][-1:]]
    found.ports = sorted({port for step in started for port in step.ports})
    return found


def _latest(values: Iterable[str]) -> list[str]:
    """Each once, in the place where it last stood."""
    return list(dict.fromkeys(reversed(list(values))))[::-1]
