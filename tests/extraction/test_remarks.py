import pytest

from ck_extraction.dialogue import Turn
from ck_extraction.remarks import SUSPECT_FROM, is_passing, remarks, suspicion
from ck_extraction.supersession import Judge

TASKS = ["The Windows path case still needs a test.", "TODO: migrate the billing cron to the new scheduler"]


@pytest.fixture(scope="module")
def closed_by():
    judge = Judge.load()

    def ends(task, remark):
        verdict = judge.compare([(task, remark.text)])[0]
        return suspicion(task, remark) >= SUSPECT_FROM and verdict.relation in ("finishes", "replaces")

    def closed(report, tasks):
        said = remarks(Turn("t", "assistant", report, 0))
        return [index for index, task in enumerate(tasks) if any(ends(task, remark) for remark in said)]

    return closed


@pytest.mark.parametrize(
    ("report", "closed"),
    [
        ("I added a test for the Windows path case.", [0]),
        ("The billing cron is now migrated to the new scheduler.", [1]),
        ("- Added tests for the Windows path case\n- Migrated the billing cron to the new scheduler", [0, 1]),
        ("I added a test for the Linux path case.", []),
        ("Fixed the Windows path case.", []),
        ("I'll add a test for the Windows path case.", []),
        ("I haven't migrated the billing cron to the new scheduler yet.", []),
        ("Have we migrated the billing cron to the new scheduler?", []),
        ("Created a ticket to migrate the billing cron to the new scheduler.", []),
        ("Migrated the reporting cron to the new scheduler.", []),
        ("Done.", []),
        ("- [x] migrate the billing cron to the new scheduler", [1]),
        ("- [ ] Migrated the billing cron to the new scheduler", []),
        ("Added a failing test for the Windows path case.", []),
    ],
)
def test_only_a_plain_report_closes_a_task(closed_by, report, closed):
    assert closed_by(report, TASKS) == closed


@pytest.mark.parametrize(("verb", "closed"), [("Added", [0]), ("Removed", [])])
def test_the_opposite_of_a_task_does_not_close_it(closed_by, verb, closed):
    assert closed_by(f"{verb} the dark mode of the settings page.", ["Add dark mode to the settings page"]) == closed


def test_a_short_prompt_is_one_remark_and_a_question_is_none():
    def typed(text):
        return [remark.text for remark in remarks(Turn("t", "user", text, 0))]

    assert typed("grunt is ancient. lets use gulp") == ["grunt is ancient. lets use gulp"]
    assert typed("Why grunt? Use gulp.") == ["Use gulp."]
    assert typed("should we drop grunt?") == typed("要不要换掉 grunt？") == typed("ok") == typed("```\nx\n```") == []


@pytest.mark.parametrize(
    ("kind", "text", "passing"),
    [
        ("task", "Rotate the key.", True),
        ("fact", "Push notifications are not wired up yet.", True),
        ("fact", "推送通知目前还没实现。", True),
        ("decision", "The Android build is currently failing.", True),
        ("fact", "The build fails if the path holds a space.", False),
        ("decision", "We use DuckDB for now.", False),
        ("hard_constraint", "Do not deploy right now.", False),
    ],
)
def test_a_passing_state_is_told_from_what_lasts(kind, text, passing):
    assert is_passing(kind, text) == passing
