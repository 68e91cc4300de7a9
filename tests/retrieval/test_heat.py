import numpy as np
import pytest

from ck_retrieval.heat import HALF_LIFE_SECONDS, KEPT_PER_PROJECT, decay, to_cool, warm


def cooled(heat, project=None, ageless=(), never=(), budget=100_000):
    places = np.arange(len(heat))
    project = np.zeros(len(heat), int) if project is None else np.array(project)
    return to_cool(np.array(heat), project, np.isin(places, ageless), np.isin(places, never), budget).tolist()


def test_heat_halves_and_use_adds_one():
    assert decay([1, 4], [0, -HALF_LIFE_SECONDS], HALF_LIFE_SECONDS) == pytest.approx([0.5, 1])
    assert warm(1, 0, HALF_LIFE_SECONDS) == pytest.approx(1.5)
    assert decay(1, since=100, now=0) == 1


def test_faded_thoughts_go_unless_they_do_not_age():
    heat = [0.001, 0.001, 0.001, 0.02] + [1.0] * KEPT_PER_PROJECT
    assert cooled(heat, ageless=[1], never=[2]) == [0]


def test_each_project_keeps_its_hottest_however_cold():
    heat = np.linspace(0.001, 0.002, KEPT_PER_PROJECT + 5)
    assert cooled(heat, [0, 0] + [7] * (KEPT_PER_PROJECT + 3)) == [2, 3, 4]


def test_past_the_budget_the_coolest_go_but_never_rules():
    assert cooled([0.1, 0.2, 0.3, 0.4, 0.5], ageless=[1], never=[0], budget=3) == [1, 2]
    assert cooled([0.1, 0.2], never=[0, 1], budget=0) == []
    assert cooled([]) == []


def test_a_busy_project_does_not_push_out_a_quiet_one():
    heat = [0.001] + [1.0 + i for i in range(KEPT_PER_PROJECT + 1)]
    assert cooled(heat, [1] + [2] * (KEPT_PER_PROJECT + 1), budget=KEPT_PER_PROJECT + 1) == [1]
