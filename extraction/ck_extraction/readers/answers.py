"""What a user says through a tool: answers to a form, the reason for refusing a call, and consent to a plan."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ck_extraction.dialogue import Event, Turn
from ck_extraction.readers import speech
from ck_extraction.readers.records import Record, as_list, as_record, as_text

_RECOMMENDED = re.compile(r"\(recommended\)", re.IGNORECASE)  # the agent's mark on an option


def remark(where: Turn, words: str) -> list[Event]:
    """`where` gives the id, the time and the place."""
    text, private = speech.prompted(words), speech.is_private([words])
    return [replace(where, role="user", text=text, private=private, midway=True)] if text or private else []


def approval(where: Turn, plan: str) -> list[Event]:
    text = speech.spoken(plan)
    return [replace(where, role="user", text=text, midway=True, approved=True)] if text else []


def answered(where: Turn, questions: Sequence[Record], answers: Sequence[Sequence[str]]) -> list[Event]:
    """Each question as the agent's turn, and its answer as the user's. A chosen option comes with its description."""
    events: list[Event] = []
    for index, (question, given) in enumerate(zip(questions, answers, strict=False)):
        options = _options(question)
        # A client may give a note both inside the answer and after it.
        fresh = [one.strip() for place, one in enumerate(given) if not (place and given[0].endswith(one))]
        parts = [part for one in fresh for part in _choices(one, options) if part]
        here = replace(where, id=f"{where.id}/{index}")
        picked = "\n".join(" ".join(options[part].split()) for part in parts if part in options)
        said = approval(replace(here, chosen=True), picked)
        typed = "\n".join(part for part in parts if part not in options)
        said += remark(replace(here, id=f"{here.id}+") if said else here, typed)
        if said and (asked := speech.spoken(as_text(question.get("question")))):
            events.append(replace(here, id=f"{here.id}?", role="assistant", text=asked))
        events += said
    return events


def revised(plan: str, arguments: Record, old: str, new: str) -> str:
    """A plan that is kept in a file, after a call that writes or edits that file."""
    if "content" in arguments:
        return as_text(arguments["content"])
    before = as_text(arguments.get(old))
    return plan.replace(before, as_text(arguments.get(new)), 1) if before else plan


def is_plan_file(path: str) -> bool:
    return path.endswith(".md") and "/plans/" in path.replace("\\", "/")


def _options(question: Record) -> dict[str, str]:
    """What each label stands for."""
    options = {}
    for option in as_list(question.get("options")):
        label = as_text(option) or as_text(as_record(option).get("label"))
        name, meaning = _RECOMMENDED.sub("", label).strip(), as_text(as_record(option).get("description")).strip()
        words = f"{name}: {meaning}" if meaning not in ("", name) else name
        # A number alone would be no sentence.
        options[label.strip()] = words if not words or any(map(str.isalpha, words)) else f"Answer: {words}"
    return options


def _choices(answer: str, options: dict[str, str]) -> list[str]:
    """Clients join several choices with commas."""
    parts = answer.split(", ")
    return parts if answer not in options and all(part in options for part in parts) else [answer]
