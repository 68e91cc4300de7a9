"""What a command is read to run and to touch."""

import pytest

from ck_node.agents import shell
from guards.typed import call


def started(command, **how):
    return [" ".join([run.program, *run.arguments]) for run in shell.runs(command, **how)]


@pytest.mark.parametrize(
    "command",
    [
        "A=1 sudo -u me env B=2 timeout -s KILL 5 /usr/bin/git -C . push -f",
        "if true; then for b in x; do git push -f; done; fi",
        'echo "$(git push -f)" | cat',
        "x=`git push -f`",
        "bash -lc 'cd a && git \"push\" -f'",
        "sh <<EOF\ngit push -f\nEOF",
        "echo 'git push -f' | bash",
        "cat <<EOF > a.txt && git push -f\n日本語 😀\nEOF",
        "echo 日本語 {😀..1}; \\git push \\\n -f 2>&1",
        "git push >log -f",
        "docker compose -f a.yml exec -T -u root web git push -f",
        "ssh -p 22 host 'git push -f'",
        "uv run --with x python -m git push -f",
        "eval git push -f",
        'pwsh -Command "git push -f"',
        "$env:A='1'; & 'C:\\Program Files\\Git\\git.exe' push -f",
    ],
)
def test_a_command_is_found_wherever_it_runs(command):
    assert "git push -f" in started(command)


@pytest.mark.parametrize(
    "command", ["echo 'git push -f'", "# git push -f", "cat <<'EOF'\n$(git push -f)\nEOF", "command -v git push -f"]
)
def test_one_that_is_only_written_about_is_not(command):
    assert "git push -f" not in started(command)


@pytest.mark.parametrize(
    ("act", "touched"),
    [
        ("$ cd a && (cd b; rm x) && rm y; cd .. && echo 1 > z", ["delete a/b/x", "delete a/y", "create z"]),
        ("$ git -C a restore b 2>/dev/null >&2", ["change a/b"]),
        ("$ sed -i s/a/b/ c && mv d e && git checkout main", ["change c", "move d", "create e"]),
        ("$ cd $DIR && rm x; docker exec web rm /y", []),
        ("$ true && apply_patch <<EOF\\n*** Delete File: a.py\\nEOF", ["delete a.py"]),
        ("> cd a; Remove-Item -Recurse .\\b\\c, 'd e'", ["delete a/b/c", "delete a/d e"]),
        ("> 'x' | Out-File -Encoding utf8 -FilePath a.txt; git log > b.txt", ["create a.txt", "create b.txt"]),
    ],
)
def test_paths_follow_the_folder(act, touched):
    assert [f"{what} {path}" for what, path in call(act).touched] == touched


def test_what_a_command_writes_is_an_edit():
    for act in ("$ cat > a.ts <<'EOF'\\nlet a\\nEOF", "$ echo let a | tee a.ts", "> Set-Content a.ts -Value 'let a'"):
        assert [(one.path, one.new.text.strip()) for one in call(act).changes] == [("a.ts", "let a")]


@pytest.mark.parametrize("piece", ["$(", "'", '"', "a && ", "sudo ", "<<E ", "\0", "@'\n", "`", "> ", "cd ", "\ud800"])
def test_any_text_is_read_within_the_limits(piece):
    for is_powershell in (False, True):
        assert len(shell.runs(piece * 500, is_powershell)) <= shell.MAX_RUNS
