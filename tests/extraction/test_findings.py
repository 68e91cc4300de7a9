"""Joining and merging, apart from the model: each test says which sentences are salient."""

import numpy as np
import pytest

from ck_extraction.dialogue import Turn
from ck_extraction.findings import findings
from ck_extraction.salience import Verdict
from ck_extraction.script import script_of


def found(*texts, salient, earlier=0, embed=None):
    """Turns alternate, the user's first. A sentence is salient if it holds one of the words in `salient`."""
    turns = [Turn(str(i), "assistant" if i % 2 else "user", text, 0) for i, text in enumerate(texts)]
    script = script_of(turns[earlier:], turns[:earlier])
    verdicts = [Verdict(0.95 * any(word in said.text for word in salient), {"decision": 1.0}) for said in script]
    return findings(script, verdicts, embed)


def test_a_reply_is_joined_to_what_it_is_about_even_in_an_earlier_turn():
    turns = ("uploads go missing", "I looked at it. We could poll the bucket every minute.", "that won't work either")
    [finding] = found(*turns, salient=["either"], earlier=2)
    assert finding.text == "We could poll the bucket every minute. that won't work either"
    assert finding.spans == (("2", 0), ("1", 1))


def test_a_choice_names_its_option():
    offer = "Two ways:\n1. **Keep sessions in Redis**\n2. **Keep sessions in signed cookies**\n\nWhich one?"
    [finding] = found("sessions?", offer, "let's go with option 2", salient=["go with"])
    assert finding.text == "Keep sessions in signed cookies; let's go with option 2"


def test_a_lead_in_takes_its_items():
    [finding] = found("Every release needs:\n- a signed tag\n- a changelog entry\n\nThanks.", salient=["release"])
    assert finding.text == "Every release needs: a signed tag; a changelog entry"


def test_proposal_confirmation_and_summary_are_one_finding_in_the_users_words():
    [finding] = found(
        "exports time out",
        "I suggest sending exports through a queue because the request times out.",
        "good, exports go through a queue",
        "Exports now go through a queue in `jobs/export.py`.",
        salient=["queue"],
    )
    assert (finding.text, finding.by_user) == ("good, exports go through a queue", True)
    assert {turn for turn, _ in finding.spans} == {"1", "2", "3"}
    assert finding.reasons == (("because", "the request times out"),)
    assert finding.files == ("jobs/export.py",)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("The upload timeout for the gateway is 30 s.", "The upload timeout for the gateway is 60 s."),
        ("Retry failed payment calls.", "Don't retry failed payment calls."),
        ("Keep the session cache in Redis.", "Keep the session cache in Memcached."),
        ("keep the session cache in redis", "keep the session cache in memcached"),
    ],
)
@pytest.mark.parametrize("between", [(), ("Fine.",)])
def test_a_change_of_mind_is_not_merged_away(first, second, between):
    kept = found(first, *between, second, salient=["timeout", "payment", "cache"])
    assert [finding.text for finding in kept] == [first, second]


def test_the_user_outranks_the_agent():
    user, agent = found("Amounts are whole cents.", "Stripe redelivers slow webhooks.", salient=["cents", "Stripe"])
    assert user.salience == agent.salience
    assert user.confidence > agent.confidence


def test_no_finding_starts_in_earlier_turns():
    assert found("Amounts are whole cents.", "Fine.", salient=["cents"], earlier=1) == []


PROPOSAL = "I recommend ULIDs for shipment ids rather than auto-increment integers, since scanners work offline."
SUMMARY = "Shipments now use ULIDs as primary keys instead of auto-increment integers."


@pytest.mark.parametrize("earlier", [0, 2])
def test_an_agreed_proposal_and_its_summary_are_one_finding_also_a_turn_at_a_time(earlier):
    [finding] = found("ids?", PROPOSAL, "yes, do that", SUMMARY, salient=["ULIDs"], earlier=earlier)
    assert (finding.text, finding.by_user) == (PROPOSAL, True)
    assert int(finding.turn.id) >= earlier


def test_the_users_words_are_not_merged_into_what_the_agent_said_before():
    [finding] = found("ids?", PROPOSAL, SUMMARY, salient=["ULIDs"], earlier=2)
    assert finding.text == SUMMARY


@pytest.mark.parametrize("reply", ["ok but don't do that", "ok wait", "sure?"])
def test_an_objection_is_no_assent(reply):
    [finding] = found("ids?", PROPOSAL, reply, salient=["ULIDs"])
    assert not finding.by_user


@pytest.mark.parametrize("choice", ["B please", "go with B then", "I want the second one because it is quick"])
def test_an_option_is_known_by_its_letter_or_its_place(choice):
    offer = "Option A: a token bucket in Redis.\n\nOption B: a leaky bucket in the process.\n\nWhich?"
    [finding] = found("limits?", offer, choice, salient=[choice])
    assert finding.text == f"Option B: a leaky bucket in the process. {choice}"


def test_a_bare_answer_takes_its_question():
    turns = "Should we cache addresses on disk?", "No. That would leak them between users."
    [finding] = found(*turns, salient=["leak"])
    assert finding.text == " ".join(turns)


def test_a_summary_need_not_repeat_the_reason():
    proposal = "I suggest we send emails through a background queue, because SMTP blocks the request for seconds."
    summary = "Emails are now sent through a background queue in `jobs/mail.py`."
    [finding] = found("slow", proposal, "sounds good", summary, salient=["queue"], earlier=2)
    assert (finding.text, finding.files) == (proposal, ("jobs/mail.py",))


def test_a_summary_alone_does_not_say_an_earlier_choice_anew():
    [finding] = found("Sessions live in Redis.", "Sessions live in Redis now.", salient=["Redis"], earlier=1)
    assert finding.turn.id == "0"


def test_sentences_that_lean_on_each_other_are_told_once():
    chain = "Stripe redelivers slow webhooks.\nThis doubles the invoices.\nSo the ledger drifts.\nThat upsets audits."
    [finding] = found("go on", chain, salient=["Stripe", "doubles", "ledger", "audits"])
    assert finding.text == chain.replace("\n", " ")


PLANNED = "Queue the invoice exports in batches of 50 with a nightly worker, since requests time out."


@pytest.mark.parametrize(
    ("report", "count"),
    [
        ("A nightly worker now drains pending invoice exports, 50 rows per tenant each round.", 1),
        ("A nightly worker now drains pending invoice exports, 80 rows per tenant each round.", 2),
        ("A nightly worker does not drain pending invoice exports, 50 rows per tenant each round.", 2),
    ],
)
def test_a_report_in_other_words_is_merged_unless_it_differs(report, count):
    def embed(texts):  # any two texts have a cosine of 0.6
        return np.linalg.cholesky(0.6 + 0.4 * np.eye(len(texts)))

    kept = found(PLANNED, report, salient=["nightly"], embed=embed)
    assert (len(kept), kept[0].text) == (count, PLANNED)
