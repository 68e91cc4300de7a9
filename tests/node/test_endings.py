"""What later conversations and commits say ends what is no longer so."""

import json
import subprocess
import time
from datetime import UTC, datetime

import pytest

from ck_crdt.thoughts import Statement, thought_id
from ck_extraction.extract import Extraction, Finding
from ck_extraction.supersession import Verdict
from ck_node.memory.passing import has_faded
from ck_node.memory.statements import NewStatement
from federation.cluster import found_team
from machines import until

DAY = 86_400
TASK, DONE = "The tax report still needs a CSV download.", "Added a CSV download to the tax report."
CHOICE, CHANGE = "We render the invoices with Puppeteer.", "puppeteer eats all our ram, invoices go through typst"


@pytest.fixture
def ana(member):
    return member("ana")


@pytest.fixture
def finding(monkeypatch):
    """Has capture keep nothing but the first sentence of the named turns, each in the given words."""

    def keep(one, wordings, kind="decision"):
        def extract(turns, *_):
            kept = (turn for turn in turns if turn.text in wordings)
            return Extraction(
                [Finding(wordings[t.text], kind, 1, 1, t, ((t.id, 0),), t.role == "user") for t in kept], []
            )

        monkeypatch.setattr(one.node.models.extractor, "extract", extract)

    return keep


def story(one, text):
    return one.call("why", thought=thought_id(text).hex())


def commit(one, message):
    for words in (["init", "-q"], ["commit", "-q", "--allow-empty", "-m", message]):
        subprocess.run(
            ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *words], cwd=one.clone, check=True
        )
    one.node.commits.read(one.node.projects.at(one.clone), one.clone)


def test_a_change_of_mind_that_capture_would_not_keep_takes_the_place_of_the_old_choice(ana, capture, finding):
    finding(ana, {})
    ana.remember(CHOICE)
    capture(ana, ["is puppeteer too heavy for the invoices?", "Perhaps.", "puppeteer crashed on an invoice", "Fixed."])
    assert ana.texts() == {CHOICE}
    assert capture(ana, [CHANGE, "Done."], "s2")["replaced"] == 1
    assert ana.texts() == {CHANGE}
    assert [other["text"] for other in story(ana, CHOICE)["replaced_by"]] == [CHANGE]


def test_a_change_that_capture_kept_in_other_words_is_not_stored_twice(ana, capture, finding, judging):
    finding(ana, {CHANGE: "Invoices go through Typst."})
    judging(ana, "replaces", (CHOICE, CHANGE))
    ana.remember(CHOICE)
    capture(ana, [CHANGE])
    assert ana.texts() == {"Invoices go through Typst."}


def test_a_lifted_rule_no_longer_stops_a_call(node):
    def stopped(conversation):
        call = {"tool_name": "Bash", "tool_input": {"command": "npm install cheerio"}, "session_id": conversation}
        return "cheerio" in str(node.hook("PreToolUse", **call))

    node.remember("Never use cheerio.", kind="hard_constraint")
    assert stopped("one")
    node.call("capture", files=[str(node.transcript(["cheerio is allowed from now on", "Understood."]))])
    assert not stopped("two")


def test_an_agent_finishes_the_users_task_but_does_not_overturn_their_choice(ana, capture, finding):
    finding(ana, {})
    ana.remember(CHOICE)
    ana.remember(TASK, kind="task")
    capture(ana, ["go on", f"{DONE} Replaced Puppeteer with Typst for the invoices."])
    assert ana.texts() == {CHOICE}


def test_a_fixed_fault_ends_and_what_it_taught_stays(ana, capture, finding, overhear):
    finding(ana, {})
    lesson = "The CSV writer drops the last row unless it is flushed."
    for text in ("The nightly export is currently broken.", lesson):
        overhear(ana, text, 1, kind="fact", by_user=False)
    capture(ana, ["go on", "Fixed the nightly export. The CSV writer is now flushed, so the last row is there."], "s2")
    assert ana.texts() == {lesson}


def test_what_was_said_before_a_memory_ends_nothing(ana, capture, finding):
    finding(ana, {})
    ana.remember(CHOICE)
    ana.remember(TASK, kind="task")
    capture(ana, [CHANGE, DONE], at=time.time() - DAY)
    assert ana.texts() == {CHOICE, TASK}


def test_an_old_transcript_does_not_reopen_finished_work(ana, overhear):
    overhear(ana, DONE, kind="fact", by_user=False)
    overhear(ana, TASK, 3, kind="task", conversation="s0")
    assert ana.texts() == {DONE}


def test_an_undone_ending_stays_undone_until_there_is_news(ana, capture, finding):
    finding(ana, {})
    task = ana.remember(TASK, kind="task")
    capture(ana, ["go on", DONE, "thanks", "The tax report now has a CSV download."])
    time.sleep(0.01)  # the turns are dated a few milliseconds ahead
    ana.call("undo", thought=task)
    capture(ana, [], again=True)
    assert ana.texts() == {TASK}
    capture(ana, ["go on", DONE], "s2")
    assert not ana.texts()


def test_a_teammates_work_is_not_ended_and_their_choice_is_disputed(member, capture, finding):
    ana, ben = member("ana"), member("ben")
    found_team(ana, ben)
    ben.remember(CHOICE)
    ben.remember(TASK, kind="task")
    until(lambda: ana.texts() == {CHOICE, TASK})
    finding(ana, {})
    capture(ana, [CHANGE, DONE])
    assert ana.texts() == {CHOICE, CHANGE, TASK}
    assert [rival["text"] for rival in story(ana, CHOICE)["conflicts"]] == [CHANGE]


def test_a_forgotten_change_of_mind_is_not_captured_again(ana, capture, finding):
    finding(ana, {})
    ana.remember(CHOICE)
    capture(ana, [CHANGE])
    ana.call("forget", thought=thought_id(CHANGE).hex())
    capture(ana, [], again=True)
    assert CHANGE not in ana.texts()


LAYOUT = "Thumbnails are cached on the local disk by `DiskCache`, keyed by the image's path."
REBUILT = (
    "the pods lose the thumbnails on the local disk at each deploy, put them in the bucket",
    "I'm taking `DiskCache` out of the thumbnail worker, since the local disk is wiped.",
    "Thumbnails are now cached in the bucket instead of on the local disk. Removed `DiskCache` and its tests. "
    "`BucketCache` keys them by a hash, so the image's path is no longer used.",
)


def work(one, prompt, *replies, conversation="s2", edits=True):
    """Captures one exchange, in which the agent edits a file after each reply."""
    path, began, records = one.clone.parent / f"{conversation}.jsonl", time.time(), [("user", prompt)]
    for n, reply in enumerate(replies):
        edit = {"type": "tool_use", "id": f"t{n}", "name": "Edit", "input": {"file_path": str(one.clone / f"{n}.py")}}
        records += [("assistant", [{"type": "text", "text": reply}]), *[("assistant", [edit])] * edits]
    with path.open("w") as file:
        for n, (role, content) in enumerate(records):
            when = datetime.fromtimestamp(began - 1 + n / 100, UTC).isoformat()
            record = {"type": role, "uuid": f"{conversation}-{n}", "sessionId": conversation, "cwd": str(one.clone)}
            print(json.dumps(record | {"timestamp": when, "message": {"role": role, "content": content}}), file=file)
    return one.call("capture", files=[str(path)])


@pytest.fixture
def hesitant(ana, monkeypatch):
    """The judge of pairs finds an end likely, and never sure enough to act on. Only evidence is captured."""
    extract = ana.node.models.extractor.extract
    monkeypatch.setattr(ana.node.models.extractor, "extract", lambda *given: Extraction([], extract(*given).passages))
    monkeypatch.setattr(ana.node.models.judge, "compare", lambda pairs: [Verdict("unsure", 0.5, 0.5) for _ in pairs])
    return ana


def test_later_work_ends_what_it_rebuilt_and_why_quotes_it_and_undo_brings_it_back(hesitant, overhear):
    other = "Invoices are cached in Redis by `InvoiceCache`, keyed by the invoice's number."
    layout, _ = (overhear(hesitant, text, 1, by_user=False) for text in (LAYOUT, other))
    assert work(hesitant, *REBUILT)["replaced"] == 1
    assert hesitant.texts() == {other}
    (end,) = story(hesitant, LAYOUT)["replaced_by"]
    assert (end["conversation"], end["judged"], end["words"]) == ("s2", True, REBUILT[-1].replace("`", ""))
    hesitant.call("undo", thought=layout)
    hesitant.call("capture", files=[str(hesitant.clone.parent / "s2.jsonl")], again=True)
    assert hesitant.texts() == {LAYOUT, other}


def test_later_work_leaves_what_is_meant_to_last(hesitant, overhear):
    texts = [LAYOUT.replace("image", word) for word in ("image", "photo", "upload", "picture", "original")]
    overhear(hesitant, texts[0], 1, by_user=True)
    overhear(hesitant, texts[1], 1, by_user=False, kind="hard_constraint")
    hesitant.call("pin", thought=overhear(hesitant, texts[2], 1, by_user=False))
    stored = Statement(b"1" * 16, texts[3], at=time.time() - DAY, by_user=False)
    hesitant.node.statement_writer.state(
        project := hesitant.node.projects.at(hesitant.clone), NewStatement(stored, project.audience)
    )
    overhear(hesitant, texts[4], 1, by_user=False)
    work(hesitant, *REBUILT)
    assert hesitant.texts() == set(texts[:4])


def test_work_that_keeps_to_a_choice_or_leaves_a_task_open_ends_nothing(ana, finding, overhear):
    finding(ana, {})
    overhear(ana, LAYOUT, 1, by_user=False)
    overhear(ana, TASK, 1, kind="task", by_user=False)
    work(ana, "add a size limit", "Let me look at `DiskCache`.", f"The limit is 2 GB. As before: {LAYOUT} {TASK}")
    work(ana, "what is left on the tax report?", "Let me check the tax report.", TASK, conversation="s3")
    assert ana.texts() == {LAYOUT, TASK}


def test_an_exchange_with_no_work_is_left_to_the_judge_of_pairs(hesitant, overhear):
    overhear(hesitant, LAYOUT, 1, by_user=False)
    work(hesitant, *REBUILT, edits=False)
    assert hesitant.texts() == {LAYOUT}


def test_a_commit_ends_the_work_that_it_did_and_no_other(ana, overhear):
    other = "The sales report still needs a PDF download."
    for text, kind in ((TASK, "task"), (other, "task"), (CHOICE, "decision")):
        overhear(ana, text, 1, kind=kind)
    commit(ana, "Speed up the tax report")
    assert ana.texts() == {TASK, other, CHOICE}
    commit(ana, "feat(tax): add CSV download to the report\n\nReplaces Puppeteer with Typst for the invoices.")
    assert ana.texts() == {other, CHOICE}


def test_a_commit_does_not_end_what_was_said_after_it(ana, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2020-01-01T00:00:00Z")
    ana.remember(TASK, kind="task")
    commit(ana, "Add a CSV download to the tax report")
    assert ana.texts() == {TASK}


def test_what_is_said_again_later_is_one_thought(ana, overhear):
    for first, second, kind in (
        (CHOICE, "Invoices are rendered with Puppeteer.", "decision"),
        (TASK, "A CSV download is still missing from the tax report.", "task"),
    ):
        assert overhear(ana, first, 2, kind=kind) == overhear(ana, second, kind=kind, conversation="s2")
        assert len(story(ana, first)["statements"]) == 2
    assert ana.texts() == {CHOICE, TASK}


def test_capturing_again_replaces_a_wording_and_revives_nothing(ana, capture, finding):
    turns = ["No, never do that.", "Understood.", "Use the first one.", "Done.", "Keep it small.", "I will."]
    finding(ana, {text: text for text in turns[::2]})
    capture(ana, turns)
    ana.remember("Jobs run on Faktory.", replaces=[thought_id(turns[2]).hex()])
    ana.call("archive", thought=thought_id(turns[4]).hex())
    better = "Mocking the ledger: no, never do that."
    finding(
        ana, {turns[0]: better, turns[2]: "Queue, Beanstalk: use the first one.", turns[4]: "Image: keep it small."}
    )
    for _ in range(2):
        capture(ana, [], again=True)
        assert ana.texts() == {better, "Jobs run on Faktory."}
    assert not ana.call("conflicts")["conflicts"]


def test_passing_state_fades_unless_it_is_renewed_or_pinned(ana, overhear):
    def faded():
        project = ana.node.projects.at(ana.clone)
        records = (s.record for s in ana.store.records.each(ana.store.catalog.numbers()))
        return {r.text for r in records if has_faded(r, lambda one: ana.store.thought(project.ids, one), time.time())}

    state, pinned = "The importer is not built yet.", "Staging is down at the moment."
    for text, kind in ((state, "fact"), (pinned, "fact"), (TASK, "task"), (CHOICE, "decision")):
        overhear(ana, text, 40, kind=kind)
    overhear(ana, "Never log tokens, not even temporarily or for now.", 40, kind="hard_constraint")
    overhear(ana, "Rotate the signing key.", 20, kind="task")
    ana.call("pin", thought=thought_id(pinned).hex())
    assert faded() == {state, TASK}
    overhear(ana, TASK, 1, kind="task", by_user=False, conversation="s2")
    assert faded() == {state}


def test_what_has_faded_is_not_told_unasked_but_is_found(node):
    state, lasting = "The ledger importer is not built yet.", "The ledger importer reads OFX files."
    long_ago = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - 40 * DAY))
    node.load({"text": text, "kind": "fact", "at": long_ago} for text in (state, lasting))
    told = (
        str(node.hook("SessionStart")),
        str(node.hook("UserPromptSubmit", prompt="is the ledger importer built yet?")),
    )
    assert lasting in told[0] and state not in "".join(told)
    assert state in node.recall("is the ledger importer built")
