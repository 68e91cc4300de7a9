import pytest

from ck_extraction.dialogue import Turn
from ck_extraction.extract import closed_tasks

TASKS = ["The Windows path case still needs a test.", "TODO: migrate the billing cron to the new scheduler"]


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
def test_only_a_plain_report_closes_a_task(report, closed):
    turn = Turn("t", "assistant", report, 0)
    assert closed_tasks([turn], TASKS) == [(index, turn) for index in closed]


@pytest.mark.parametrize(("verb", "closed"), [("Added", True), ("Removed", False)])
def test_the_opposite_of_a_task_does_not_close_it(verb, closed):
    turn = Turn("t", "assistant", f"{verb} the dark mode of the settings page.", 0)
    assert bool(closed_tasks([turn], ["Add dark mode to the settings page"])) == closed
