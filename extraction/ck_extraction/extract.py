"""From redacted turns to findings and passages. This is the module that the daemon calls."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ck_extraction.dialogue import Turn
from ck_extraction.findings import Embed, Finding, findings
from ck_extraction.mentions import mentions
from ck_extraction.passages import Passage, passages
from ck_extraction.salience import by_cues, by_model
from ck_extraction.script import script_of
from ck_extraction.tasks import closed_tasks
from ck_models.runtime import WEIGHTS, ModelError
from ck_models.salience import SalienceModel

__all__ = ["Extraction", "Extractor", "Finding", "Passage", "closed_tasks", "mentions"]

CONTEXT_SENTENCES = 20  # how much of the earlier turns is read again; more would cost as much as the new turns


@dataclass(frozen=True, slots=True)
class Extraction:
    findings: list[Finding]
    passages: list[Passage]


class Extractor:
    """Holds no state between calls: the same turns give the same extraction."""

    def __init__(self, model: SalienceModel | None, problem: str | None = None) -> None:
        self._model = model
        self.name = "salience" if model else "cues"
        self.problem = problem  # why the model is not in use

    @classmethod
    def load(cls, folder: Path = WEIGHTS) -> "Extractor":
        try:
            return cls(SalienceModel.load(folder))
        except ModelError as error:
            return cls(None, f"{error}; capture goes by cue words until ck-node is reinstalled")

    def extract(self, turns: Sequence[Turn], earlier: Sequence[Turn] = (), embed: Embed | None = None) -> Extraction:
        """`earlier` is context only: a finding may quote it, but none starts there."""
        script = script_of(turns, earlier)
        skipped = max(0, sum(not said.new for said in script) - CONTEXT_SENTENCES)
        read = script[skipped:]
        verdicts = by_cues(script[:skipped]) + (by_model(read, self._model) if self._model else by_cues(read))
        return Extraction(findings(script, verdicts, embed), passages(script, verdicts))
