"""`init` offers what a project already has."""

import os
import re
import subprocess
import sys

import pytest

from extraction.test_importers_stores import adr, fill


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_init_offers_what_is_there_and_asks_only_on_a_terminal(machine):
    a = machine(init=False)
    rule = "---\nglobs: web/*.ts\n---\nUse tabs\n"
    fill(
        a.project, {"docs/adr/1-poll.md": adr(1, "Poll", "Accepted"), "AGENTS.md": "Lint", ".cursor/rules/a.mdc": rule}
    )
    memory = a.user_home / ".claude/projects" / re.sub("[^A-Za-z0-9]", "-", str(a.project)) / "memory"
    fill(memory, {"MEMORY.md": "- The staging port is 81"})
    (a.project / "CLAUDE.md").symlink_to(fill(a.user_home, {"diary.md": "Dear diary"}) / "diary.md")

    said = a.run("init", stdin="y\n" * 4)
    assert re.findall("ck-node import (.*)", said) == ["docs/adr", "AGENTS.md", ".cursor/rules", str(memory)]
    assert not a.thoughts()

    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\nn\ny\ny\n")
    command = [sys.executable, "-m", "ck_node.cli.main", "init"]
    subprocess.run(command, cwd=a.project, env=a.env, stdin=terminal, stdout=terminal, stderr=terminal, check=True)
    os.close(keyboard)
    os.close(terminal)
    stored = {text: row["statements"][0] for text, row in a.thoughts().items()}
    assert set(stored) == {"Poll: We will poll.", "Use tabs", "The staging port is 81"}
    assert stored["Use tabs"]["files"] == ["web/*.ts"] and stored["The staging port is 81"]["details"] == {"kept": "me"}
