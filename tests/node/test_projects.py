import json
import os
import shutil

import pytest

from ck_node.machine import git
from ck_node.machine.system import native_path
from ck_node.projects.remotes import name_of, remote_of


@pytest.mark.parametrize(
    "url",
    [
        "git@Example.com:Acme/shop.git",
        "ssh://git@example.com:2222/acme/shop",
        "https://ana:hunter2@example.com/acme/shop.git/",
    ],
)
def test_every_spelling_of_a_remote_is_one_project(url):
    assert name_of(url) == "example.com/acme/shop"


@pytest.mark.parametrize(
    ("name", "urls"),
    [
        ("github.com/acme/shop", "ssh://git@ssh.github.com:443/acme/shop.git https://www.github.com/acme/shop"),
        ("gitlab.com/scm/acme/shop", "ssh://git@altssh.gitlab.com:443/scm/acme/shop https://gitlab.com/scm/acme/shop"),
        (
            "dev.azure.com/acme/web%20app/_git/shop",
            "https://acme@dev.azure.com/acme/Web%20App/_git/shop git@ssh.dev.azure.com:v3/acme/Web%20App/shop "
            "https://acme.visualstudio.com/DefaultCollection/Web%20App/_git/shop "
            "https://acme.visualstudio.com/Web%20App/_git/_optimized/shop "
            "ssh://acme@acme.visualstudio.com:22/Web%20App/_ssh/shop "
            "acme@vs-ssh.visualstudio.com:v3/acme/Web%20App/shop",
        ),
        ("dev.azure.com/acme/shop/_git/shop", "https://dev.azure.com/acme/_git/shop"),
        (
            "code.example.com/web/shop",
            "https://code.example.com/scm/WEB/shop.git ssh://git@code.example.com:7999/web/shop.git "
            "https://code.example.com/bitbucket/scm/web/shop.git",
        ),
    ],
)
def test_a_services_addresses_are_one_project(name, urls):
    assert set(map(name_of, urls.split())) == {name}


needs_ssh = pytest.mark.skipif(not shutil.which("ssh"), reason="host aliases are read by ssh")


def ssh_config(home, hosts):
    (home / ".ssh").mkdir(exist_ok=True)
    (home / ".ssh/config").write_text("".join(f"Host {alias}\n  HostName {real}\n" for alias, real in hosts.items()))


@needs_ssh
def test_an_alias_or_shorthand_is_spelled_out_and_a_private_way_there_is_not(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    ssh_config(tmp_path, {"Work": "example.com", "example.com-me": "example.com", "example.com": "192.0.2.7"})
    rewrites = {"ex:": "git@Work:", "https://example.com/": "https://mirror.example/of/"}
    (tmp_path / ".gitconfig").write_text("".join(f'[url "{to}"]\ninsteadOf = {of}\n' for of, to in rewrites.items()))
    git.ask(tmp_path, "init")
    for start in ("git@Work:", "ssh://git@Work:22/", "example.com-me:", "git@example.com:", *rewrites):
        git.ask(tmp_path, "config", "remote.origin.url", f"{start}acme/shop.git")
        assert remote_of(tmp_path).name == "example.com/acme/shop", start


@needs_ssh
def test_a_project_that_was_named_by_an_alias_keeps_its_memory_and_its_team(machine):
    a = machine(remote="git@work:acme/shop.git")  # with no ssh settings, it is named as an earlier version named it
    a.call("team_create", name="acme")
    a.call("share", team="acme")
    a.remember("Prices are kept in cents")
    a.stop()
    saved = json.loads((a.state / "checkouts.json").read_text())
    for row in saved["checkouts"].values():
        del row["written"], row["remote"]
    (a.state / "checkouts.json").write_text(json.dumps(saved))
    ssh_config(a.user_home, {"work": "example.com"})
    a.git("init", "-q", clone := a.root / "clone")
    a.git("remote", "add", "origin", "https://example.com/acme/shop", cwd=clone)

    assert a.json("status", cwd=clone)["project"] == "work/acme/shop" and a.recall("prices")
    assert a.call("remember", text="Refunds need a reason")["audience"] == "acme"
    assert next(p for p in a.call("projects")["projects"] if p["here"])["aliases"] == ["example.com/acme/shop"]

    ssh_config(a.user_home, {"work": "other.example"})
    a.git("config", "core.abbrev", "9")  # so that the remote is read again now
    assert a.call("remember", text="Taxes are rounded")["audience"] == "me"


def test_a_submodule_is_the_enclosing_project_until_it_is_opted_in_or_out_itself(node, tmp_path):
    node.git("init", "-q", library := tmp_path / "library")
    node.git("commit", "-q", "--allow-empty", "-m", "a library", cwd=library)
    node.git("-c", "protocol.file.allow=always", "submodule", "add", library, "libs/ui")
    inside = node.project / "libs/ui"
    assert project_of(node, inside) == project_of(node, node.project)
    own = node.connection(cwd=inside).call("init")["project"]
    assert project_of(node, inside) == (own, True) != project_of(node, node.project)
    node.connection(cwd=inside).call("off")
    assert project_of(node, inside) == (own, False) and project_of(node, node.project)[1]


def test_a_remote_on_a_disk_names_no_project():
    assert name_of("/srv/git/shop.git") == name_of("file:///srv/shop") == ""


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
    from ck_node.machine import settings
    from ck_node.machine.home import Home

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
    node.run("share", "me")
    assert node.call("remember", text="Builds run nightly")["audience"] == "me"


def test_a_worktree_has_the_identity_approved_for_its_checkout(machine):
    a = machine(init=False)
    a.git("commit", "-q", "--allow-empty", "-m", "first")
    a.call("init", identity="acme/monorepo")
    a.git("worktree", "add", "-q", a.root / "feature")
    state = a.connection(cwd=a.root / "feature").call("status")
    assert (state["project"], state["opted_in"]) == ("acme/monorepo", True)


@pytest.mark.parametrize("driver", ["plain", "a=b"])
def test_a_checkouts_filter_is_never_run(node, driver):
    (node.project / ".gitattributes").write_text(f"*.txt filter={driver}\n")
    (node.project / "a.txt").write_text("one")
    node.git("add", "-A")
    node.git("commit", "-qm", "first")
    node.git("config", f"filter.{driver}.clean", "touch ran; cat")
    node.git("config", f"filter.{driver}.required", "true")
    (node.project / "a.txt").write_text("two")
    assert node.call("why", thought=node.remember("Prices are in euros"))["where"].endswith("+dirty")
    assert not (node.project / "ran").exists()


def test_an_empty_git_folder_above_does_not_widen_what_is_opted_in(member, tmp_path):
    (tmp_path / ".git").mkdir()
    ana = member("ana")
    assert ana.node.projects.at(ana.clone).root == ana.clone


def test_asking_what_changed_leaves_the_index_to_the_users_own_git(machine):
    a = machine(init=False)
    for name in ("touched", "edited", "staged", "deleted"):
        (a.project / name).write_text(name)
    a.git("add", "."), a.git("commit", "-qm", "first")
    for name in ("edited", "staged"):
        (a.project / name).write_text("changed")
    a.git("add", "staged")
    (a.project / "deleted").unlink()
    os.utime(a.project / "touched", (1e9, 1e9))
    before = (a.project / ".git/index").read_bytes()
    assert git.changed_files(a.project) == ["deleted", "edited", "staged"]
    assert git.differing(a.project, "HEAD", "--name-status", "--find-renames", "--diff-filter=R") == []
    assert (a.project / ".git/index").read_bytes() == before
