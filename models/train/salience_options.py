"""Trains the head that tells whether an option chosen in a form is a lasting choice. Run it after salience.py.

python models/train/salience_options.py DATA
"""

import argparse
import hashlib
import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import salience_data as data
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from ck_extraction.dialogue import Turn
from ck_extraction.options import options
from ck_extraction.readers import read
from ck_extraction.readers.answers import answered
from ck_extraction.script import script_of
from ck_models.runtime import WEIGHTS
from ck_models.salience import LEAD, OPTIONS, READER, SalienceModel

SLACK = 0.01  # the inverse of the penalty on weights
LOGIT_WEIGHT = 3  # the reader's few logits say more than any few numbers of its vectors
CAUTION = 1.0  # taken off the log-odds: a wrong line does more harm than a choice that only the evidence keeps
WRITTEN_FOLDS = 5

Example = tuple[str, list[Turn], bool]  # what it is held out with, the question and the answer, and whether it lasts


def real(folder: Path) -> Iterator[Example]:
    rows = (line.split() for line in (data.OURS / "options.txt").read_text(encoding="utf-8").splitlines())
    labels = {(project, name): mark == "+" for mark, project, name in rows}
    for project in sorted({project for project, _ in labels}):
        for path in data.tool(folder, "sheet").transcripts(folder / "projects" / project):
            turns = [event for chunk in read(path) for event in chunk.events if isinstance(event, Turn)]
            for asked, answer in pairwise(turns):
                key = project, hashlib.sha256(answer.text.partition("\n")[0].encode()).hexdigest()[:10]
                if answer.chosen and key in labels:
                    yield project, [asked, answer], labels.pop(key)


def written() -> Iterator[Example]:
    for at, line in enumerate((data.OURS / "options-written.txt").read_text(encoding="utf-8").splitlines()):
        question, label, description = (part.strip() for part in line[2:].split("|"))
        form = {"question": question, "options": [{"label": label, "description": description}]}
        turns = [event for event in answered(Turn("", "user", "", 0), [form], [[label]]) if isinstance(event, Turn)]
        yield f"written {at % WRITTEN_FOLDS}", turns, line[0] == "+"


def fit(rows: NDArray[np.float32], lasts: NDArray[np.bool_], scale: NDArray[np.float64]) -> NDArray[np.float64]:
    """The scaling of the columns is folded into the weights, and the last is the intercept."""
    line = LogisticRegression(C=SLACK, max_iter=1000).fit(rows * scale, lasts)
    return np.append(line.coef_[0] * scale, line.intercept_ - CAUTION)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds projects/")
    examples, model = [*real(parser.parse_args().data), *written()], SalienceModel.load()
    scripts = [script_of(turns) for _, turns, _ in examples]
    rows = np.stack([model.option_row(*next(options(script)).lines(script)) for script in scripts])
    groups, lasts = np.array([one[0] for one in examples]), np.array([one[2] for one in examples])
    is_logit = np.arange(rows.shape[1]) % (rows.shape[1] // 2) <= LEAD
    scale = np.where(is_logit, LOGIT_WEIGHT, 1) / np.median(rows.std(0))
    odds = np.zeros(len(rows))
    for group in set(groups):
        weights = fit(rows[groups != group], lasts[groups != group], scale)
        odds[groups == group] = rows[groups == group] @ weights[:-1] + weights[-1]
    is_written, figures = np.char.startswith(groups, "written"), {}
    for name, among in (("real, held out by project", ~is_written), ("written, held out", is_written)):
        figures[name] = {
            "lasting, kept": [int((odds[among & lasts] > 0).sum()), int((among & lasts).sum())],
            "others, kept": [int((odds[among & ~lasts] > 0).sum()), int((among & ~lasts).sum())],
            "auc": round(roc_auc_score(lasts[among], odds[among]), 2),
        }
    print(figures)
    reader = hashlib.sha256((WEIGHTS / READER).read_bytes()).hexdigest()
    record = figures | {"reader": reader, "weights": np.round(fit(rows, lasts, scale), 5).tolist()}
    (WEIGHTS / OPTIONS).write_text(json.dumps(record) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
