"""What the shipped offers models make of a project's thoughts, for the start block."""

from dataclasses import replace

import numpy as np
import pytest

from ck_models.offers import OffersModel
from ck_retrieval.offers.choosing import Chooser, thinned
from ck_retrieval.offers.pool import Known, Pool

NOW, OTHERS = 1e9, 40
AXES = np.eye(OTHERS + 1, dtype=np.float32)
SAID = Known(OTHERS, "Exports go through the queue", AXES[OTHERS], "decision", False, NOW, "first", salience=0.9)


def worth(known):
    others = [replace(SAID, number=n, vector=AXES[n], conversation=str(n), at=NOW + n + 1) for n in range(OTHERS)]
    pool = Pool([*others, known], len(AXES))
    return Chooser(OffersModel.load()).worths(pool, [known], "main", NOW + 3600)[0]


def test_doubt_keeps_out_an_agents_words_and_never_a_persons():
    doubted = replace(SAID, text="짧게 해줘", kind="soft_constraint", salience=0.5)
    assert worth(doubted) == 0
    assert worth(replace(doubted, by_user=True)) > 0
    assert worth(replace(doubted, stated=True)) > 0


@pytest.mark.parametrize("more", [{"said_again": True}, {"kind": "hard_constraint"}, {"salience": 0.99}])
def test_what_was_repeated_laid_down_or_surely_meant_is_worth_more(more):
    typed = replace(SAID, by_user=True)
    assert worth(replace(typed, **more)) > worth(typed)


def test_a_thought_loses_worth_beside_a_worthier_one_like_it_unless_it_is_repeatable():
    worths, vectors = np.array([3, 2, 2, 1], np.float32), AXES[[0, 0, 0, 1]]
    assert thinned(worths, vectors, [False, False, True, False]) == pytest.approx([3, 0.02, 2, 1])
