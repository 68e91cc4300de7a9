"""What the checkout does not bear out waits in the inbox, where a person can say that it holds."""

import pytest

SAID = "Exports are written by legacy_export.py!"


@pytest.mark.parametrize("cause", ["code", "branch"])
def test_what_a_person_upholds_is_told_again_until_they_undo_that(ana, cause):
    ana.commit({"legacy_export.py": "pass\n"})
    if cause == "branch":
        ana.git("checkout", "-qb", "try")
        ana.commit({"other.py": "pass\n"})
    ana.say(SAID)
    assert SAID in ana.block()
    if cause == "branch":
        ana.git("checkout", "-q", "main")
        ana.git("branch", "-D", "try")
    else:
        ana.commit({"legacy_export.py": None})
    for _ in range(2):
        assert SAID not in ana.block()
        (item,) = ana.call("inbox")["items"]
        assert (item["kind"], item["thoughts"][0]["text"]) == ("doubt", SAID) and cause in item["note"]
        ana.call("mark", verdict="holds", thoughts=[ana.id(SAID)])
        assert SAID in ana.block() and not ana.call("inbox")["total"]
        ana.call("review_undo")
