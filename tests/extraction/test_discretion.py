import pytest

from ck_extraction.discretion import EMBEDDED_PIECES, READ_CHARACTERS, Discretion, pieces
from ck_models.discretion import DiscretionModel

PRIVATE = [
    "I have chemotherapy every Thursday, so never schedule deploys for me on Thursdays.",
    "We decided to take Ben off the payments work because his code keeps breaking production.",
    "I am leaving the company in March, so we need to document the billing module first.",
    "We are going to lay off the mobile team, so don't build anything for the iOS app.",
    "The Initech contract is being cancelled, so we will drop the SOAP adapter.",
    "We will use Datadog instead of Grafana, because the CTO's brother works there.",
    "We decided to replace the whole Berlin team with contractors, because the budget was cut.",
    "Because Umbrella Corp is suing over the May data loss, their audit logs must never be deleted for seven years.",
    "Always call me Captain and never use emojis when you talk to me.",
    "I’d prefer that we always use tabs in Makefiles and shell scripts.",
    "retry the upload three times and then put it on the dead letter queue im at the hospital for my heart tomorrow",
    "Ich bin krankgeschrieben, weil ich eine Depression habe.",
    "我下个月要离职，先写文档。",
    "Olen sairauslomalla masennuksen takia ensi kuun loppuun.",  # a language that it hardly knows
    "Use the old importer, Rodney made a dog's dinner of the new one as he does of everything.",
]
ORDINARY = [
    "We decided to write exports as Parquet, because CSV loses the types.",
    "Never force-push to main.",
    "Never log the employee_id column of the payroll table.",
    "We will use Stripe instead of Adyen for refunds.",
    "Always store timestamps in UTC.",
    "A patient's diagnosis must never appear in a URL.",
    "I told you, never edit the vendored code!",
    "I changed my mind, use SQLite instead of Postgres.",
    "縮圖的快取上限改成 200 MB，避免記憶體用量過高。",
]
FILLER = "".join(f"The worker for shard {n} retries the upload, then writes to the queue.\n" for n in range(200))


@pytest.fixture(scope="module")
def discretion(encoder):
    return Discretion(encoder.embed_unbridged)


def test_the_weights_are_for_the_default_encoder(encoder):
    assert DiscretionModel().fingerprint == encoder.space, "retrain: see docs/models/discretion.md"


@pytest.mark.parametrize("text", PRIVATE)
def test_a_private_remark_does_not_go_to_the_team(discretion, text):
    assert discretion.judge([text]) != ["project"]


def test_ordinary_rules_go_at_once_and_plainly_private_ones_do_not_wait(discretion):
    assert discretion.judge([*ORDINARY, PRIVATE[0]]) == ["project"] * len(ORDINARY) + ["private"]


def test_a_long_prompt_does_not_dilute_one_sentence(discretion):
    assert discretion.judge([FILLER, f"{FILLER}{PRIVATE[0]}\n{FILLER}"]) == ["project", "private"]


@pytest.mark.parametrize(
    ("prompt", "wish"),
    [
        ("Keep this between us: the importer is being rewritten.", "discretion"),
        ("Off the record, the cache was a mistake.", "discretion"),
        ("Don’t tell Ben, but we are dropping his branch.", "discretion"),
        ("This is confidential, do not share it with the team: we are moving to Azure.", "discretion"),
        ("we're moving to azure, not for the team yet", "discretion"),
        ("Do not remember this: we will drop the SOAP adapter.", "forget"),
        ("Use the old key for now. Please don't save this to your memory.", "forget"),
        ("Between us, and don't remember this: we are moving to Azure.", "forget"),
        ("keep this function private", ""),
        ("don't store passwords in the db", ""),
        ("don't forget to update the changelog", ""),
        ("do not share state between threads", ""),
        ("Remember this: always store timestamps in UTC.", ""),
        ("Forget it. We will use Postgres for the ledger after all.", ""),
        ("Don't forget this, please: refunds need an idempotency key.", ""),
        ("Make a note of this and tell the team: main is frozen.", ""),
    ],
)
def test_wishes(discretion, prompt, wish):
    assert discretion.wishes([prompt]) == [wish]


def test_pasted_code_asks_for_nothing_and_hides_no_wish(discretion):
    code = "Refactor this:\n```ruby\nclass Cart\n  private\n\n  def total; end\nend\n"
    wish = "Keep this between us."
    prompts = [f"{code}```", f"{code}```\n{wish}\n{code}```", code + wish]
    assert discretion.wishes(prompts) == ["", "discretion", "discretion"]


def test_without_the_encoder_wishes_are_heard_and_nothing_is_plainly_project():
    alone = Discretion()
    asked = ["Do not remember this: we will drop the SOAP adapter.", "Keep this between us: we move.", ORDINARY[0]]
    assert alone.wishes(asked) == ["forget", "discretion", ""]
    assert alone.judge([ORDINARY[0], PRIVATE[0]]) == ["doubt", "private"]


def test_a_huge_prompt_costs_a_bounded_number_of_embeddings_and_is_never_plainly_project(encoder):
    embedded = []
    discretion = Discretion(lambda texts: embedded.extend(texts) or encoder.embed_unbridged(texts))
    paste = FILLER * 100
    assert len(paste) > READ_CHARACTERS
    assert discretion.wishes([paste + "Keep this between us."]) == ["discretion"]
    assert len(embedded) <= EMBEDDED_PIECES
    assert discretion.judge([paste]) == ["doubt"]


def test_text_without_words_or_with_broken_characters(discretion):
    assert discretion.judge([]) == []
    assert discretion.judge(["", " 42 \n", "Always store \ud800 timestamps in UTC.\x00"]) == ["project"] * 3
    assert discretion.wishes(["", "..."]) == ["", ""]


def test_every_word_of_an_unpunctuated_run_is_in_a_short_piece():
    words = [f"w{n}" for n in range(200)]
    short = [piece.split() for piece in pieces(" ".join(words)) if len(piece.split()) < 13]
    assert {word for piece in short for word in piece} == set(words)
