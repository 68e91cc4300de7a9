"""The shipped model. None of these sentences is in its training data."""

import gc
import hashlib
import json
import weakref

import numpy as np
import pytest

from ck_extraction.dialogue import Turn
from ck_extraction.extract import Extractor
from ck_extraction.readers.answers import answered
from ck_extraction.salience import RULES
from ck_extraction.subjects import without_subject
from ck_models.runtime import WEIGHTS
from ck_models.salience import LEAD, Line, SalienceModel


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
def test_a_plain_statement_is_captured(extractor, prompt, kind):
    [finding] = extractor.extract(exchange(prompt)).findings
    assert (finding.text, finding.kind, finding.by_user) == (prompt, kind, True)


@pytest.mark.parametrize(
    "rule",
    [
        "dont touch the migrations folder",
        "pls no force push, ever",
        "leave .env alone",
        "stop using npm, we're on bun",
        "ugh. no inline styles, tailwind only",
        "legacy/ is off limits",
        "NEVER run the reset script, it wipes my db",
        "别碰 vendor 目录",
        "main 브랜치에 직접 푸시하지 마",
        "no toques la carpeta de migraciones",
        "nunca faça deploy na sexta",
    ],
)
def test_a_rule_is_captured_as_it_is_typed(extractor, rule):
    before = [Turn("0", "user", "ok now the checkout page", 0), Turn("1", "assistant", "I made the change.", 0)]
    for earlier in ([], before):
        [finding] = extractor.extract(exchange(rule, "Sorry, I'll redo it."), earlier).findings
        assert finding.kind in RULES
        assert finding.text == rule.removeprefix("ugh. ")


@pytest.mark.parametrize(
    "prompt", ["never mind, just run it", "commit and push", "Should we always use Postgres?", "请运行测试。", ""]
)
def test_chatter_is_only_evidence(extractor, prompt):
    extraction = extractor.extract(exchange(prompt, "Let me run the tests. All 48 pass."))
    assert extraction.findings == []
    assert " ".join(passage.text for passage in extraction.passages).startswith(prompt)


@pytest.mark.parametrize(
    ("question", "cause"),
    [
        ("why is the version wrong in CI?", "The runner only fetches the last commit, so git describe finds no tag."),
        (
            "why do uploads hang?",
            "The proxy buffers the whole body, so anything over 50 MB hits its 60 s idle timeout.",
        ),
        ("why are rows lost?", "The driver skips a whole batch when one of its rows breaks a constraint."),
        ("why is the map blank?", "The tile server rejects requests without a referrer, and the web view strips it."),
    ],
)
def test_a_cause_is_found_without_a_cue_word(extractor, question, cause):
    [finding] = extractor.extract(exchange(question, f"Let me read the code.\n\n{cause}\n\nShall I fix it?")).findings
    assert finding.kind == "fact"
    assert finding.text.partition(" (re: ")[0] == cause


def test_a_rule_is_found_deep_in_a_long_turn_and_the_same_each_time(extractor):
    log = "".join(f"Step {n} finished.\n" for n in range(150))
    turns = exchange(f"{log}\nNever log card numbers.\n\n{log}")
    extraction = extractor.extract(turns)
    assert [finding.spans for finding in extraction.findings] == [(("u", 150),)]
    assert extraction == extractor.extract(turns)


def test_sentences_that_share_a_run_do_not_see_each_other():
    rule, *others = (Line(text, "user") for text in ("Never log card numbers.", "Run it again.", "What is this file?"))
    alone, amid = SalienceModel.load().read([rule])[0], SalienceModel.load().read([*others, rule])[-1]
    assert np.abs(alone - amid)[:LEAD].max() < 0.4  # they still share the scale of the 8-bit arithmetic


def test_a_dropped_model_is_freed_at_once():
    model = SalienceModel.load()
    Extractor(model).extract(exchange("Never log card numbers."))
    gone = weakref.ref(model)
    gc.disable()
    try:
        del model
        assert gone() is None
    finally:
        gc.enable()


def test_the_record_is_of_the_weights_that_ship():
    recorded = json.loads((WEIGHTS / "salience.json").read_text())["files"]
    shipped = (path for path in WEIGHTS.glob("salience*") if path.name != "salience.json")
    assert recorded == {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in shipped}
    assert json.loads((WEIGHTS / "form-options.json").read_text())["reader"] == recorded["salience.onnx"]


def test_with_damaged_weights_evidence_is_kept_and_the_cause_is_named(tmp_path):
    (tmp_path / "salience.onnx").write_bytes(b"cut short")
    damaged = Extractor.load(tmp_path)
    assert "salience.onnx" in damaged.problem
    assert "capture --again" in damaged.problem
    extraction = damaged.extract(exchange("Never log card numbers."))
    assert (extraction.findings, extraction.passages[0].text) == ([], "Never log card numbers.")


@pytest.mark.parametrize(
    "prompt",
    [
        "why is there a ts-ignore?? never do that",
        "who told you to edit the lockfile? dont do that again",
        "nobody asked you to run vercel --prod. never again",
        "you just rewrote the generated client by hand. dont.",
    ],
)
def test_a_bare_refusal_is_one_rule_with_what_it_refuses(extractor, prompt):
    [finding] = extractor.extract(exchange(prompt)).findings
    assert (finding.text, finding.kind in RULES) == (prompt, True)


@pytest.mark.parametrize(
    ("opening", "command"),
    [
        ("never run this:", "prisma migrate reset"),
        ("dont ever run", "git clean -fdx"),
        ("Do NOT use this:", "terraform destroy"),
    ],
)
def test_a_rule_keeps_the_fenced_command_that_it_leads_up_to(extractor, opening, command):
    earlier = exchange("add search", "I added the search box and reset the database.")
    [finding] = extractor.extract([Turn("n", "user", f"{opening}\n```sh\n{command}\n```", 0)], earlier).findings
    assert (finding.text, finding.kind) == (f"{opening} {command}", "hard_constraint")


def picked(extractor, question, label, description, *typed):
    form = {"question": question, "options": [{"label": label, "description": description}]}
    turns = answered(Turn("c", "user", "", 0), [form], [[label, *typed]])
    found = extractor.extract([Turn("u", "user", "Add invoice exports.", 0), *turns]).findings
    return [(finding.kind, without_subject(finding.text)) for finding in found]


def test_a_chosen_option_is_one_decision_and_the_case_for_it_is_no_rule(extractor):
    question, label = "How should large exports be produced?", "Background queue"
    description = "Exports move to a Sidekiq worker instead of the request. No new dependencies. Must be idempotent."
    assert picked(extractor, question, label, description) == [("decision", f"{question} {label}: {description}")]


@pytest.mark.parametrize(
    ("question", "label", "text"),
    [
        ("Which database should we use?", "Postgres", "Which database should we use? Postgres"),
        ("How many rows should an export hold?", "5000", "How many rows should an export hold? Answer: 5000"),
    ],
)
def test_a_bare_choice_is_kept_with_its_question(extractor, question, label, text):
    assert picked(extractor, question, label, "") == [("decision", text)]


def test_an_option_that_only_steers_the_work_in_hand_is_not_kept(extractor):
    description = "I open the pull request now. You review it in one pass. No further commits."
    assert picked(extractor, "Ready to go on?", "Yes, go on", description) == []


def test_an_option_that_is_labelled_as_a_standing_rule_is_one(extractor):
    [(kind, text)] = picked(extractor, "May exports hold card numbers?", "Never export card numbers", "Masked instead.")
    assert kind in RULES and "Never export card numbers" in text


def test_what_the_user_adds_to_a_chosen_option_is_their_own_word(extractor):
    found = picked(extractor, "Ready to go on?", "Yes, go on", "I open the pull request.", "never push to main")
    assert found == [("hard_constraint", "never push to main")]
