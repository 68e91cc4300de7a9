"""The shipped model, and the cue words behind it."""

import pytest

from ck_extraction.dialogue import Turn
from ck_extraction.extract import Extractor


@pytest.fixture(scope="module")
def extractor():
    loaded = Extractor.load()
    assert loaded.problem is None
    return loaded


def exchange(prompt, reply="Understood."):
    return [Turn("u", "user", prompt, 0), Turn("a", "assistant", reply, 0)]


@pytest.mark.parametrize(
    ("prompt", "kind"),
    [
        ("We'll use Postgres instead of MySQL because we need JSONB.", "decision"),
        ("Never log card numbers.", "hard_constraint"),
        ("I prefer short functions with early returns.", "soft_constraint"),
        ("We tried polling the bucket and it missed renames, so that is out.", "dead_end"),
        ("我们决定使用Redis做缓存。", "decision"),
        ("カード番号は絶対にログに出さないでください。", "hard_constraint"),
        ("Wir haben uns für Postgres entschieden, weil es JSONB hat.", "decision"),
        ("Niemals direkt auf main pushen.", "hard_constraint"),
        ("Никогда не пишите номера карт в лог.", "hard_constraint"),
    ],
)
def test_a_plain_statement_is_captured_by_either_head(extractor, prompt, kind):
    for head in (extractor, Extractor(None)):
        [finding] = head.extract(exchange(prompt)).findings
        assert (finding.text, finding.kind, finding.by_user) == (prompt, kind, True)


@pytest.mark.parametrize(
    "prompt", ["never mind, just run it", "commit and push", "Should we always use Postgres?", "请运行测试。", ""]
)
def test_chatter_is_only_evidence(extractor, prompt):
    extraction = extractor.extract(exchange(prompt, "Let me run the tests. All 48 pass."))
    assert extraction.findings == []
    assert " ".join(passage.text for passage in extraction.passages).startswith(prompt)


def test_the_model_finds_causes_that_have_no_cue_word(extractor):
    causes = {
        "why is the version wrong in CI?": "The runner only fetches the last commit, so git describe finds no tag.",
        "why do uploads hang?": "The proxy buffers the whole body, so anything over 50 MB hits its 60 s idle timeout.",
        "why are rows lost?": "The driver skips a whole batch when one of its rows breaks a constraint.",
        "why is the map blank?": "The tile server rejects requests without a referrer, and the web view strips it.",
    }
    found = set()
    for question, cause in causes.items():
        turns = exchange(question, f"Let me read the code.\n\n{cause}\n\nShall I fix it?")
        assert Extractor(None).extract(turns).findings == []
        found |= {(finding.text, finding.kind) for finding in extractor.extract(turns).findings}
    assert found <= {(cause, "fact") for cause in causes.values()}
    assert len(found) >= len(causes) / 2  # the model misses some; see its card


def test_a_rule_is_found_deep_in_a_long_turn_and_the_same_each_time(extractor):
    log = "".join(f"Step {n} finished.\n" for n in range(150))
    turns = exchange(f"{log}\nNever log card numbers.\n\n{log}")
    extraction = extractor.extract(turns)
    assert [finding.spans for finding in extraction.findings] == [(("u", 150),)]
    assert extraction == extractor.extract(turns)


def test_damaged_weights_fall_back_to_cues_and_say_why(tmp_path):
    (tmp_path / "salience.onnx").write_bytes(b"cut short")
    fallback = Extractor.load(tmp_path)
    assert fallback.name == "cues"
    assert "salience.onnx" in fallback.problem
    assert len(fallback.extract(exchange("Never log card numbers.")).findings) == 1
