"""A decision belongs to its branch until that is merged."""

import pytest

from ck_node.machine.merges import Repository
from federation.cluster import found_team
from machines import until

REST, GRAPHQL, GRPC = "The API speaks REST!", "The API speaks GraphQL!", "The API speaks gRPC!"
SCHEMA = "".join(f"type Order{n} {{ id: ID }}\n" for n in range(10))


@pytest.fixture
def tried(ana, judging):
    """Main has REST. The branch `try/graphql`, which is checked out, has two commits and GraphQL."""
    judging(ana, "replaces", (REST, GRAPHQL), (GRAPHQL, GRPC))
    ana.commit({"api.ts": "rest\n"})
    ana.say(REST)
    ana.git("checkout", "-qb", "try/graphql")
    ana.commit({"schema.graphql": SCHEMA})
    ana.say(GRAPHQL)
    ana.commit({"api.ts": "graphql\n"})
    return ana


def test_a_choice_holds_on_its_branch_and_elsewhere_ends_nothing(tried):
    assert f"just now] {GRAPHQL}" in tried.block() and REST not in tried.block()
    assert [hit["text"] for hit in tried.call("recall", query="API speaks", evidence=False)["hits"]] == [GRAPHQL]
    assert "on the branch try/graphql" in tried.why(REST)["doubt"]
    tried.git("checkout", "-qb", "stacked")
    assert f"just now] {GRAPHQL}" in tried.block() and REST not in tried.block()
    tried.git("checkout", "-q", "main")
    assert f"just now] {REST}" in tried.block() and f"on the unmerged branch try/graphql] {GRAPHQL}" in tried.block()
    assert tried.current() == {REST, GRAPHQL} and not tried.doubts()


@pytest.mark.parametrize("merge", [("--ff-only",), ("--squash",)])
def test_a_choice_on_a_detached_head_waits_for_its_commits_to_be_merged(ana, judging, merge):
    judging(ana, "replaces", (REST, GRAPHQL))
    ana.commit({"api.ts": "rest\n"})
    ana.git("checkout", "-q", "--detach")
    ana.say(REST, branch="HEAD")
    ana.commit({"schema.graphql": SCHEMA})
    ana.say(GRAPHQL, branch="HEAD")
    ana.commit({"api.ts": "graphql\n"})
    assert f"just now] {GRAPHQL}" in ana.block() and REST not in ana.block()
    tip = ana.git("rev-parse", "HEAD").strip()
    ana.git("checkout", "-q", "main")
    assert f"just now] {REST}" in ana.block() and "on the unmerged branch detached:" in ana.block()
    ana.git("merge", *merge, tip)
    ana.commit({})
    assert f"just now] {GRAPHQL}" in ana.block() and ana.current() == {GRAPHQL}


def test_a_head_that_is_detached_at_a_branch_speaks_for_that_branch(tried):
    tried.git("checkout", "-q", "--detach")
    tried.call("remember", text="Errors are typed unions")
    tried.git("checkout", "-q", "main")
    assert "on the unmerged branch try/graphql] Errors are typed unions" in tried.block()


MERGES = {
    "fast-forward": [("merge", "--ff-only", "try/graphql")],
    "merge": [("merge", "--no-ff", "-m", "Take it", "try/graphql")],
    "squash": [("merge", "--squash", "try/graphql"), ("commit", "-m", "Take it")],
    "rebase": [("cherry-pick", "main..try/graphql")],
}


@pytest.mark.parametrize("way", MERGES)
def test_a_merge_of_any_kind_ends_the_old_choice_for_everyone(tried, way):
    tried.node.truth.worker.stop()  # so that the node sees none of it happen
    tried.git("checkout", "-q", "main")
    if way != "fast-forward":
        tried.commit({"other.ts": "meanwhile\n"})
    for command in MERGES[way]:
        tried.git(*command)
    tried.git("branch", "-D", "try/graphql")
    tried.commit({"schema.graphql": "rewritten\n", "api.ts": "rewritten\n"})
    tried.restart()
    assert f"just now] {GRAPHQL}" in tried.block() and tried.current() == {GRAPHQL}
    assert [one["text"] for one in tried.why(REST)["replaced_by"]] == [GRAPHQL]


@pytest.mark.parametrize(
    ("text", "kind", "by_commit"),
    [
        ("The tax report still needs a CSV download.", "task", True),
        ("The tax report still needs a CSV download.", "task", False),
        ("The CSV download of the tax report is currently broken.", "fact", True),
    ],
)
def test_work_that_is_finished_on_a_branch_stays_open_elsewhere_until_the_merge(ana, judging, text, kind, by_commit):
    subject = "Add the CSV download of the tax report"
    judging(ana, "finishes", (text, f"Committed: {subject}" if by_commit else "Added the CSV download."))
    ana.commit({"api.ts": "rest\n"})
    ana.call("remember", text=text, kind=kind)
    ana.git("checkout", "-qb", "csv")
    ana.commit({"csv.ts": SCHEMA})
    ana.git("commit", "--allow-empty", "-qm", subject)
    commit = ana.git("rev-parse", "HEAD")[:12] * by_commit
    ana.node.commits.read(ana.node.projects.at(ana.root), ana.root)
    ana.say("go on", "Added the CSV download.")
    assert text not in ana.block() and [end["commit"] for end in ana.why(text)["replaced_by"]] == [commit]
    ana.git("checkout", "-q", "main")
    assert text in ana.block() and not ana.why(text)["replaced_by"] and ana.current() == {text}
    ana.git("merge", "--squash", "csv")
    ana.git("commit", "-m", "Take it")
    assert text not in ana.block() and not ana.current()
    assert [end["commit"] for end in ana.why(text)["replaced_by"]] == [commit]


def test_an_abandoned_choice_is_history_until_someone_takes_it_up(tried):
    tried.say("Tried subscriptions, and the proxy cuts them off!")
    tried.git("checkout", "-q", "main")
    tried.git("branch", "-D", "try/graphql")
    assert REST in tried.block() and "GraphQL" not in tried.block() and "just now] Tried subs" in tried.block()
    assert GRAPHQL not in tried.member.texts()
    hit = tried.call("recall", query="GraphQL", evidence=False)["hits"][0]
    assert (hit["text"], hit["labels"]) == (GRAPHQL, ["tried on the abandoned branch try/graphql"])
    assert list(tried.doubts()) == [GRAPHQL] and "deleted without being merged" in tried.why(GRAPHQL)["doubt"]

    tried.call("mark", verdict="holds", thoughts=[tried.id(GRAPHQL)])
    assert f"on branch try/graphql] {GRAPHQL}" in tried.block() and not tried.doubts()
    tried.call("review_undo")

    tried.git("checkout", "-qb", "try/graphql")  # other work under the same name
    tried.commit({"other.ts": "other\n"})
    tried.block()
    tried.git("checkout", "-q", "main")
    tried.git("merge", "try/graphql")
    assert REST in tried.block() and "GraphQL" not in tried.block()

    assert tried.call("undo", thought=tried.id(GRAPHQL))["undone"] == "abandonment"
    assert f"just now] {GRAPHQL}" in tried.block() and REST not in tried.current()


def test_a_branch_that_is_renamed_or_carried_on_is_not_abandoned(tried):
    tried.git("branch", "-m", "graphql")
    tried.git("commit", "--amend", "-m", "Reworded")
    tried.git("checkout", "-qb", "later")
    tried.git("branch", "-D", "graphql")
    tried.git("checkout", "-q", "main")
    assert f"on the unmerged branch try/graphql] {GRAPHQL}" in tried.block()
    tried.git("merge", "later")
    tried.block()
    assert tried.current() == {GRAPHQL}


def test_a_branch_without_commits_is_not_merged(ana, judging):
    judging(ana, "replaces", (REST, GRAPHQL))
    ana.commit({"api.ts": "rest\n"})
    ana.say(REST)
    ana.git("checkout", "-qb", "idea")
    ana.say(GRAPHQL), ana.say("Prices are in cents!")
    ana.git("checkout", "-q", "main")
    ana.git("branch", "-d", "idea")
    assert REST in ana.block() and GRAPHQL not in ana.block() and "on branch idea] Prices are in" in ana.block()


def test_a_first_commit_in_the_middle_of_a_survey_is_no_merge(ana, monkeypatch):
    ana.node.truth.worker.stop()
    ana.commit({"api.ts": "rest\n"})
    ana.git("checkout", "-qb", "idea")
    base, project = Repository.base, ana.node.projects.at(ana.root)

    def overtaken(repository, tip):
        monkeypatch.setattr(Repository, "base", base)
        ana.commit({"api.ts": "graphql\n"})
        return base(repository, tip)

    monkeypatch.setattr(Repository, "base", overtaken)
    assert ana.node.branches.is_unmerged(project, "idea", at=1.0) and Repository.base is base


def test_going_back_on_the_branch_and_undoing_there(tried):
    tried.say(GRPC)
    assert GRPC in tried.block() and REST not in tried.block()
    tried.say(REST)
    assert REST in tried.block() and tried.current() == {REST}
    tried.say(GRAPHQL)
    undone = tried.call("undo", thought=tried.id(REST))
    assert [rival["text"] for rival in undone["conflicts"]] == [GRAPHQL] and "CONFLICTS WITH" in tried.block()
    tried.git("checkout", "-q", "main")
    tried.git("branch", "-D", "try/graphql")
    assert REST in tried.block() and "GraphQL" not in tried.block() and not tried.call("conflicts")["conflicts"]


def test_where_git_cannot_tell_a_choice_replaces_and_names_its_branch(ana, judging):
    judging(ana, "replaces", (REST, GRAPHQL))
    ana.commit({"api.ts": "rest\n"})
    ana.say(REST), ana.say(GRAPHQL, branch="never-seen")
    assert f"on branch never-seen] {GRAPHQL}" in ana.block() and ana.current() == {GRAPHQL}
    ana.git("checkout", "-qb", "other")
    ana.commit({"api.ts": "graphql\n"})
    ana.git("checkout", "-q", "main")
    ana.git("merge", "--no-ff", "-m", "Merge pull request #7 from acme/never-seen", "other")
    assert f"just now] {GRAPHQL}" in ana.block()


def test_what_was_replaced_while_git_could_not_tell_returns_with_the_abandonment(ana, judging):
    judging(ana, "replaces", (REST, GRAPHQL))
    ana.commit({"api.ts": "rest\n"})
    ana.say(REST), ana.say(GRAPHQL, branch="idea")
    assert ana.current() == {GRAPHQL}
    ana.git("checkout", "-qb", "idea")
    ana.commit({"api.ts": "graphql\n"})
    ana.git("checkout", "-q", "main")
    ana.git("branch", "-D", "idea")
    assert REST in ana.block() and GRAPHQL not in ana.block()


def test_a_correction_belongs_where_the_thought_did(tried):
    tried.call("correct", thought=tried.id(REST), text="The API speaks REST and JSON")
    tried.git("checkout", "-q", "main")
    tried.call("correct", thought=tried.id(GRAPHQL), text="The API speaks GraphQL only")
    assert "just now] The API speaks REST and JSON" in tried.block() and REST not in tried.current()
    assert "try/graphql] The API speaks GraphQL only" in tried.block()


def test_an_older_transcript_is_not_ended_by_an_unmerged_branch(ana, judging):
    judging(ana, "replaces", (REST, GRAPHQL))
    ana.commit({"api.ts": "rest\n"})
    ana.git("checkout", "-qb", "idea")
    ana.commit({"api.ts": "graphql\n"})
    ana.say(GRAPHQL), ana.say(REST, branch="main", at=1_700_000_000)
    assert ana.current() == {REST, GRAPHQL} and REST not in ana.block()


def test_a_teammate_is_told_by_their_own_checkout(tried, developer):
    ben = developer("ben")
    found_team(tried.member, ben.member)
    tried.call("share", team="acme", existing=True)
    until(lambda: ben.current() == {REST, GRAPHQL})
    assert f"] {REST}" in ben.block() and f"on branch try/graphql] {GRAPHQL}" in ben.block()
    ben.git("fetch", "-q", tried.root, "refs/heads/*:refs/remotes/origin/*")
    ben.git("checkout", "-qb", "try/graphql", "origin/try/graphql")
    assert GRAPHQL in (block := ben.block()) and REST not in block and "branch" not in block
    tried.git("checkout", "-q", "main")
    tried.git("merge", "try/graphql")
    until(lambda: ben.current() == {GRAPHQL})


def test_a_choice_on_a_branch_that_a_clone_never_saw_does_not_hide_the_one_that_it_quotes(ana, developer, judging):
    old, new = "We bundle with Webpack!", "We bundle with Vite instead of Webpack, it starts faster!"
    judging(ana, "replaces", (old, new))
    ana.commit({"app.ts": "app\n"})
    ana.say(old)
    ana.git("checkout", "-qb", "vite")
    ana.commit({"vite.config.ts": "vite\n"})
    ana.say(new)
    ben = developer("ben")
    found_team(ana.member, ben.member)
    ana.call("share", team="acme", existing=True)
    until(lambda: ben.current() == {old, new})
    assert f"] {old}" in (block := ben.block()) and f"on branch vite] {new}" in block
