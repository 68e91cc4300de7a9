import threading
from contextvars import ContextVar

import pytest

from ck_models.cores import HELPING_THREADS, side_by_side


@pytest.mark.parametrize("count", [0, 1, 2, 50])
def test_each_input_is_run_once_and_results_keep_their_order(count):
    ran = []
    assert side_by_side(lambda n: ran.append(n) or -n, range(count)) == [-n for n in range(count)]
    assert sorted(ran) == list(range(count))


def test_two_runs_overlap_and_both_see_the_callers_context():
    both, given = threading.Barrier(2, timeout=60), ContextVar("given", default="")
    given.set("the caller's")

    def run(_):
        both.wait()
        return given.get()

    assert side_by_side(run, "ab") == ["the caller's"] * 2


def test_a_caller_does_not_wait_for_helpers_that_others_keep_busy():
    busy, done = threading.Barrier(HELPING_THREADS + 2, timeout=60), threading.Event()
    other = threading.Thread(
        target=side_by_side, args=(lambda _: (busy.wait(), done.wait()), range(HELPING_THREADS + 1))
    )
    other.start()
    try:
        busy.wait()
        assert side_by_side(lambda _: threading.get_ident(), range(3)) == [threading.get_ident()] * 3
    finally:
        done.set()
        other.join()


def test_a_failure_of_any_run_reaches_the_caller():
    for inputs in ([0, 1, 1], [1, 1, 0]):
        with pytest.raises(ZeroDivisionError):
            side_by_side(lambda n: 1 / n, inputs)
