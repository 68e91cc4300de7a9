import pytest

from ck_node.git import normalise_remote
from ck_node.system import native_path


@pytest.mark.parametrize(
    "url",
    [
        "git@Example.com:Acme/shop.git",
        "ssh://git@example.com:2222/acme/shop",
        "https://ana:hunter2@example.com/acme/shop.git/",
    ],
)
def test_every_spelling_of_a_remote_is_one_project(url):
    assert normalise_remote(url) == "example.com/acme/shop"


def test_a_remote_on_a_disk_names_no_project():
    assert normalise_remote("/srv/git/shop.git") == normalise_remote("file:///srv/shop") == ""


def test_a_windows_path_is_its_wsl_path():
    assert native_path("C:\\repo\\src") == native_path("/mnt/c/repo/src")


def project_of(node, folder):
    status = node.connection(cwd=folder).call("status")
    return status["project"], status["opted_in"]


def test_subfolders_worktrees_and_clones_are_one_project_and_a_nested_repository_is_not(node, tmp_path):
    node.git("commit", "-q", "--allow-empty", "-m", "first")
    (node.project / "src/vendor").mkdir(parents=True)
    node.git("worktree", "add", "-q", tmp_path / "tree")
    node.git("clone", "-q", node.project, tmp_path / "clone")
    node.git("remote", "set-url", "origin", node.git("remote", "get-url", "origin"), cwd=tmp_path / "clone")
    node.git("init", "-q", cwd=node.project / "src/vendor")
    here = project_of(node, node.project)
    assert {project_of(node, f) for f in (node.project / "src", tmp_path / "tree", tmp_path / "clone")} == {here}
    assert project_of(node, node.project / "src/vendor")[1] is False


def test_a_project_keeps_its_first_id_and_a_later_remote_is_a_retractable_alias(node):
    first = node.call("status")["project"]
    node.remember("Prices are kept in cents")
    node.git("remote", "set-url", "origin", "https://example.com/renamed/shop")
    assert node.recall("prices") and node.call("status")["project"] == first
    assert next(p for p in node.json("projects")["projects"] if p["here"])["aliases"] == ["example.com/renamed/shop"]
    assert node.json("project", "unlink", "example.com/renamed/shop")["aliases"] == []
    assert next(p for p in node.call("projects")["projects"] if p["here"])["aliases"] == []


def test_a_remote_that_git_fails_to_name_adds_no_alias(node):
    node.git("remote", "remove", "origin")
    assert next(p for p in node.call("projects")["projects"] if p["here"])["aliases"] == []


def test_a_fork_is_only_suggested_until_it_is_linked(node, tmp_path):
    node.git("commit", "-q", "--allow-empty", "-m", tmp_path.name)
    node.git("config", "core.abbrev", "9")
    node.remember("Taxes are rounded half up")
    fork = tmp_path / "fork"
    node.git("clone", "-q", node.project, fork)
    node.git("remote", "set-url", "origin", "https://example.com/someone/shop", cwd=fork)
    original = node.call("status")["project"]
    assert node.json("init", cwd=fork)["forks"] == [original]
    assert node.json("recall", "taxes", cwd=fork)["hits"] == []
    node.run("project", "link", original, cwd=fork)
    assert len(node.json("recall", "taxes", cwd=fork)["hits"]) == 1


def test_nothing_is_written_outside_an_opted_in_project(node):
    node.remember("Refunds need a reason")
    node.run("off")
    assert "ck-node init" in node.fails("remember", "Refunds are instant")
    assert node.recall("refunds") == ["Refunds need a reason"]


def test_a_cloned_settings_file_cannot_choose_identity_or_endpoints(node, tmp_path):
    from ck_node import settings
    from ck_node.home import Home

    clone = tmp_path / "clone"
    node.git("init", "-q", clone)
    (clone / ".ck-node.toml").write_text('project_identity = "theirs"\npeers = ["127.0.0.1:9"]\nreview = true\n')
    result = node.json("init", cwd=clone)
    assert result["project"] != "theirs" and any("theirs" in note for note in result["notes"])
    chosen = settings.load(Home(node.state), clone)
    assert (chosen.peers, chosen.review) == ((), True)
    node.run("init", "--identity", "theirs", cwd=clone)
    assert "theirs" in next(p for p in node.json("projects", cwd=clone)["projects"] if p["here"])["aliases"]


def test_init_local_keeps_writes_on_this_machine(node):
    node.run("init", "--local")
    assert node.call("remember", text="The staging key rotates monthly")["audience"] == "local"
    node.run("unshare")
    assert node.call("remember", text="Builds run nightly")["audience"] == "me"


def test_a_worktree_has_the_identity_approved_for_its_checkout(machine):
    a = machine(init=False)
    a.git("commit", "-q", "--allow-empty", "-m", "first")
    a.call("init", identity="acme/monorepo")
    a.git("worktree", "add", "-q", a.root / "feature")
    state = a.connection(cwd=a.root / "feature").call("status")
    assert (state["project"], state["opted_in"]) == ("acme/monorepo", True)
