"""From redacted turns to findings and passages. This is the module that the daemon calls.

The node stores each finding with `memory/statements.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ck_extraction.context import CONTEXT_TURNS
from ck_extraction.dialogue import Turn
from ck_extraction.findings import Embed, Finding, findings
from ck_extraction.mentions import mentions
from ck_extraction.passages import Passage, passages
from ck_extraction.places import CONTEXT_SENTENCES
from ck_extraction.salience import UNJUDGED, by_model
from ck_extraction.script import script_of
from ck_models.runtime import WEIGHTS, ModelError
from ck_models.salience import SalienceModel

__all__ = ["Extraction", "Extractor", "Finding", "Passage", "mentions"]


@dataclass(frozen=True, slots=True)
class Extraction:
    findings: list[Finding]
    passages: list[Passage]


class Extractor:
    """Needs nothing from earlier calls, so it may be dropped when idle, which frees the model."""

    def __init__(self, model: SalienceModel | None, problem: str | None = None) -> None:
        self._model = model
        self.problem = problem  # why the model is not in use

    @classmethod
    def load(cls, folder: Path = WEIGHTS) -> "Extractor":
        try:
            return cls(SalienceModel.load(folder))
        except ModelError as error:
            return cls(
                None, f"{error}; only evidence is captured. Reinstall ck-node, then run `ck-node capture --again`"
            )

    def extract(self, turns: Sequence[Turn], earlier: Sequence[Turn] = (), embed: Embed | None = None) -> Extraction:
        """`earlier` is context only: a finding may quote it, but none starts there."""
        script = script_of(turns, earlier)
        apart = {id(turn) for turn in earlier[:-CONTEXT_TURNS]}  # these only lend subjects
        skipped = max(
            sum(id(said.turn) in apart for said in script), sum(not said.new for said in script) - CONTEXT_SENTENCES
        )
        judged = by_model(script[skipped:], self._model) if self._model else []
        verdicts = [UNJUDGED] * (len(script) - len(judged)) + judged
        return Extraction(findings(script, verdicts, embed), passages(script, verdicts))
