"""Judges each sentence of a script: how likely it is to state a memory, and of which kind."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ck_extraction.options import Option, options
from ck_extraction.places import exchanges, places
from ck_extraction.script import Said
from ck_models.salience import KINDS, LEAD, SalienceModel

THRESHOLD = 0.5  # a sentence at least this salient starts a finding

# Added to the model's log-odds. Chosen on the development projects.
BIAS = 0.6
RULE_BIAS = 2.0  # more, for a rule: to miss one costs most
CAUSE_BIAS = 1.5  # for a fact after the user asked why: a cause that is missed gets worked out afresh
RULES = ("hard_constraint", "soft_constraint")

_WHY = re.compile(r"\b(?:why|how come|warum|wieso|por ?qu[eéê])\b|为什么|為什麼|为啥|なぜ|どうして|왜", re.I)
_FOR_GOOD = re.compile(
    r"\b(?:always|never|immer|nie(?:mals)?|siempre|sempre|nunca)\b|永[远遠]|絶対|常に|항상|절대", re.I
)


@dataclass(frozen=True, slots=True)
class Verdict:
    salience: float  # 0 to 1
    kinds: dict[str, float]  # how likely each kind is, if it is a memory
    lead: float = 0.5  # how well it would stand for the other sentences that state the same

    @property
    def kind(self) -> str:
        return max(self.kinds, key=self.kinds.__getitem__, default="")


UNJUDGED = Verdict(0.0, {})


def by_model(script: Sequence[Said], model: SalienceModel) -> list[Verdict]:
    logits: list[NDArray[np.float32]] = []
    for first, start, end in exchanges(script):
        run = script[first:end]
        readings = model.read([said.line for said in run])
        logits += list(model.judge(readings, places(run, readings))[start - first :])
    verdicts = verdicts_of(script, logits)
    for option in options(script):
        at, *rest = option.sentences
        verdicts[at : option.sentences.stop] = [_chosen(script, option, verdicts[at], model), *[UNJUDGED] * len(rest)]
    return verdicts


def _chosen(script: Sequence[Said], option: Option, alone: Verdict, model: SalienceModel) -> Verdict:
    """A chosen option settles one question, and its first sentence stands for all of it.

    The rest is the agent's case for it ("No new dependency."), which reads like a rule that the user never laid down.
    """
    label = script[option.sentences[0]].text.partition(": ")[0]
    if alone.kind in RULES and _FOR_GOOD.search(label):
        return alone
    return Verdict(_sigmoid(model.option_odds(*option.lines(script))), {"decision": 1.0}, alone.lead)


def verdicts_of(script: Sequence[Said], logits: Sequence[NDArray[np.float32]]) -> list[Verdict]:
    """`logits` are the judge's, a row for each sentence."""
    verdicts, asked_why = [], set[int]()
    for at, (said, row) in enumerate(zip(script, logits, strict=True)):
        memory = np.logaddexp.reduce(row[2:LEAD])
        kinds = dict(zip(KINDS, np.exp(row[2:LEAD] - memory).tolist(), strict=True))
        odds = float(memory - row[0]) + BIAS  # against noise alone: a `maybe` speaks for neither side
        if said.speaker != "user":  # training already leans towards the rules of a short prompt
            odds += RULE_BIAS * sum(kinds[kind] for kind in RULES)
        elif _follows_a_question(script, at):  # "never do that" has its subject there, which the reader does not see
            odds += RULE_BIAS * kinds["hard_constraint"]
        if said.speaker == "user" and _WHY.search(said.text):
            asked_why.add(said.exchange)
        elif said.exchange in asked_why and not said.by_user:
            odds += CAUSE_BIAS * kinds["fact"]
        verdicts.append(Verdict(_sigmoid(odds), kinds, _sigmoid(float(row[LEAD]))))
    return verdicts


def _follows_a_question(script: Sequence[Said], at: int) -> bool:
    """The user's own, on the same line; or the agent's, with at most a bare "No." between."""
    if at and not script[at].sentence.opens_line and script[at - 1].text.endswith(("?", "？", "?!")):
        return True
    last = at - script[at].index - 1
    return script[at].index < 2 and last >= 0 and not script[last].by_user and script[last].text.endswith(("?", "？"))


def _sigmoid(odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(odds / 2)
