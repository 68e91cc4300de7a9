"""A thought stands alone: it has its subject and its reason, and no chatter. Each test says what is salient."""

import pytest

from ck_extraction.context import context
from ck_extraction.dialogue import Turn
from ck_extraction.findings import findings
from ck_extraction.salience import Verdict
from ck_extraction.script import script_of
from ck_extraction.subjects import as_compared


def found(*texts, private=(), **salient):
    """Turns alternate, the user's first. Each keyword is a kind, with a word of the sentence that has it."""
    turns = [Turn(str(i), "assistant" if i % 2 else "user", t, 0, private=i in private) for i, t in enumerate(texts)]
    script = script_of(turns)
    kinds = [{kind: 1.0 for kind, word in salient.items() if word in said.line.text} for said in script]
    return findings(script, [Verdict(0.95 * bool(kind), kind) for kind in kinds])


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        ("## 2. Stripe webhooks\n\n- Only the newest is kept.", "Stripe webhooks: Only the newest is kept."),
        ("# Stripe webhooks\n## Summary\n\nOnly the newest is kept.", "Stripe webhooks: Only the newest is kept."),
        ("In `billing/sync.py`:\n- only the newest is kept", "In billing/sync.py: only the newest is kept"),
        ("Here's what I changed in `app/billing/sync.py`:\n- the newest row wins", "sync.py: the newest row wins"),
        ("Two things stand out from your Stripe logs:\n- only the newest is kept", "only the newest is kept"),
        ("## Three things worth noting\n\nOnly the newest is kept.", "Only the newest is kept."),
        ("## Stripe webhooks\n\nOnly the newest Stripe webhook is kept.", "Only the newest Stripe webhook is kept."),
        ("Stripe redelivers webhooks. We keep the newest.", "Stripe redelivers webhooks. We keep the newest."),
        ("Good catch — only the newest is kept.", "only the newest is kept."),
        ("## 订单缓存策略\n\n只保留 newest 的。", "订单缓存策略: 只保留 newest 的。"),
    ],
)
def test_a_subject_is_added_where_it_says_something(reply, text):
    [finding] = found("go on", reply, decision="newest")
    assert finding.text == text


ASKED = "why are Stripe invoices duplicated?", "I read the invoices job.\n\nThe cause is a missing lock."


def test_an_answer_names_its_question_and_cites_it():
    [finding] = found(*ASKED, fact="cause")
    assert finding.text == "The cause is a missing lock. (re: why are Stripe invoices duplicated?)"
    assert (finding.spans, finding.cited) == (
        (("1", 1),),
        (("0", 0),),
    )  # so that forgetting the question reaches this too


def test_a_private_turn_lends_no_subject():
    [finding] = found(*ASKED, private=[0], fact="cause")
    assert finding.text == "The cause is a missing lock."


SIDEBAR = "let's rework the sidebar in @web/src/shop/(list)/page.tsx", "The sidebar is wide.\nI moved the sidebar."


@pytest.mark.parametrize("said", ["hidden by default then", "now, hidden by default then"])
def test_a_curt_choice_names_the_work_under_way(said):
    [finding] = found(*SIDEBAR, said, decision="hidden")
    assert finding.text == "hidden by default then (re: rework the sidebar in shop/(list)/page.tsx)"


@pytest.mark.parametrize("kind", ["hard_constraint", "soft_constraint"])
def test_a_typed_rule_is_not_narrowed_by_a_subject(kind):
    [finding] = found(*SIDEBAR, "never use inline styles", **{kind: "never"})
    assert finding.text == "never use inline styles"


def test_a_request_that_is_a_memory_lends_only_its_file():
    kept = found(
        "keep sessions in Redis, in `auth/store.py`", "Done.\n\nThey last an hour.", decision="Redis", fact="hour"
    )
    assert kept[-1].text.endswith("They last an hour. (re: auth/store.py)")


def test_an_earlier_prompt_about_something_else_is_no_subject():
    turns = "I need to leave for the dentist's surgery", "Fine.", "go on", "The limit is now an hour."
    assert found(*turns, decision="hour")[0].text == "The limit is now an hour."


PLAN = "Implement the following plan:\n\n# Plan: Retry Stripe webhooks\n\n## Steps\n\nRead the handler."


def test_a_plans_title_is_the_subject_of_the_report_on_it():
    [finding] = found(PLAN, "Done:\n- The limit is now five.", decision="five")
    assert finding.text == "The limit is now five. (re: Retry Stripe webhooks)"


def test_an_item_with_many_words_of_its_own_still_gets_its_subject():
    item = "Gated on jitterEnabled: backoff doubles, idempotency keys expire hourly, poison payloads get quarantined."
    [finding] = found(PLAN, f"Done:\n- {item}", decision="Gated")
    assert finding.text == f"{item} (re: Retry Stripe webhooks)"


def test_a_prompt_long_ago_lends_its_subject_a_turn_at_a_time():
    turns = [Turn("p", "user", PLAN, 0), *(Turn(str(i), "assistant", "Working.", 0) for i in range(20))]
    script = script_of([Turn("n", "assistant", "The limit is now five.", 0)], context(turns))
    [finding] = findings(script, [Verdict(0.9 * said.new, {"decision": 1.0}) for said in script])
    assert (len(context(turns)), finding.text) == (7, "The limit is now five. (re: Retry Stripe webhooks)")


@pytest.mark.parametrize(
    ("older", "newer", "kept"),
    [(" (re: cart)", " (re: cart)", False), (" (re: cart)", "", False), (" (re: cart)", " (re: login)", True)],
)
def test_subjects_are_compared_only_where_they_differ(older, newer, kept):
    pair = f"Use red.{older}", f"Use blue.{newer}"
    assert as_compared(*pair) == (pair if kept else ("Use red.", "Use blue."))


@pytest.mark.parametrize(
    ("turns", "text"),
    [
        (
            ("tidy", "Should the lockfiles stay in git?", "No, remove those from git"),
            "Should the lockfiles stay in git?",
        ),
        (("draw the mascot in isometric view\nwithout git shadows",), "draw the mascot in isometric view"),
        (("the fixtures are huge\nkeep them out of git please",), "the fixtures are huge"),
    ],
)
def test_a_sentence_takes_what_it_leans_on(turns, text):
    finding = found(*turns, decision=turns[-1].splitlines()[-1])[-1]
    assert finding.text.startswith(text) and turns[-1].splitlines()[-1] in finding.text


def test_nothing_of_a_private_turn_is_joined():
    [finding] = found("is the Zurich merger on?", "No. That would leak the Stripe keys.", private=[0], fact="leak")
    assert "Zurich" not in finding.text


def test_a_sentence_that_line_breaks_cut_is_kept_whole():
    lines = "Invoices are rendered by the Typst worker and stored in the", "archive bucket under their tenant."
    [finding] = found("go on", "\n".join(lines), decision="Typst")
    assert finding.text == " ".join(lines)


CHOICE = "Invoice PDFs are rendered by the Typst worker."


@pytest.mark.parametrize(
    ("reply", "because"),
    [
        (f"{CHOICE} This avoids a headless browser.", "avoids a headless browser"),
        (f"Typst should render invoice PDFs because it is fast.\n\nTests pass.\n\n{CHOICE}", "it is fast"),
        (f"Chromium leaks on long invoice PDFs.\n\nTests pass.\n\n{CHOICE}", "Chromium leaks on long invoice PDFs"),
        ("Chromium hangs on Alpine, so we use the Typst worker.", "Chromium hangs on Alpine"),
        ("PDFs moved to the worker so requests return at once.", "requests return at once"),
        ("PDFs stay in one worker — two would race for the lock.", "two would race for the lock"),
        ("PDFs go to the worker (to avoid timeouts) and then out.", "to avoid timeouts"),
        ("浏览器在容器里会崩溃，所以改用 worker。", "浏览器在容器里会崩溃"),
        (f"- Chromium leaks on long invoice PDFs.\n- {CHOICE}", None),
        (f"Chromium leaks on Alpine.\n\n{CHOICE}", None),
        (f"I skipped the linter because it is slow.\n\n{CHOICE}", None),
    ],
)
def test_a_choice_gets_its_own_reason_from_sentences_away(reply, because):
    finding = found("go on", reply, decision="worker", fact="leaks")[-1]
    assert dict(finding.reasons).get("because") == because


PROPOSAL = "I suggest ULIDs for shipment barcodes, since scanners work offline."


@pytest.mark.parametrize(
    ("turns", "accepted", "by_user"),
    [
        (("ids?", PROPOSAL, "yes, do that"), True, True),
        (("ids?", PROPOSAL, "好的，就这样做"), True, True),
        (("ids?", PROPOSAL), False, False),
        (("ids?", PROPOSAL, "ok now the checkout page"), False, False),
        (("use ULIDs for shipment barcodes", "Will do.", "ok"), False, True),
    ],
)
def test_a_proposal_that_the_user_agreed_to_is_marked_as_accepted(turns, accepted, by_user):
    [finding] = found(*turns, decision="ULIDs")
    assert (finding.accepted, finding.by_user) == (accepted, by_user)


def test_an_answer_to_a_form_takes_its_question():
    asked = Turn("q", "assistant", "Where should uploads go?", 0)
    chosen = Turn("a", "user", "MinIO: one bucket for each tenant", 0, midway=True, approved=True)
    [finding] = findings(script_of([asked, chosen]), [Verdict(0, {}), Verdict(0.9, {"decision": 1.0})])
    assert finding.text == "Where should uploads go? MinIO: one bucket for each tenant"


def test_each_chosen_option_takes_its_question_and_its_description():
    asked = Turn("q", "assistant", "Which stores should take uploads? Pick any.", 0)
    options = "MinIO: one bucket for each tenant. No egress fees.\nGlacier: for scans older than a year."
    script = script_of([asked, Turn("a", "user", options, 0, midway=True, approved=True, chosen=True)])
    verdicts = [Verdict(0.9 * (said.by_user and said.sentence.opens_line), {"decision": 1.0}) for said in script]
    [finding] = findings(script, verdicts)
    assert finding.text == "Which stores should take uploads? " + options.replace("\n", " ")


def test_an_option_is_no_thought_until_it_is_chosen():
    offer = "Two ways:\n1. Use RabbitMQ for the queue.\n2. Use Postgres for the queue.\nWhich one do you want?"
    assert found("jobs?", offer, decision="queue") == []
    [finding] = found("jobs?", offer, "option 2 for the queue", decision="queue")
    assert finding.text == "Use Postgres for the queue. option 2 for the queue"


def test_a_rule_is_not_swallowed_by_the_curt_choice_before_it():
    kept = found("We decided on MinIO. Never write to the disk.", decision="decided", hard_constraint="Never")
    assert [finding.kind for finding in kept] == ["decision", "hard_constraint"]
