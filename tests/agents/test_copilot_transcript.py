"""Copilot CLI names its transcript in few hooks, and writes it late."""

from ck_node.agents.adapters import adapters


def test_the_end_names_a_transcript_that_is_not_written_yet(tmp_path, monkeypatch):
    monkeypatch.setenv("COPILOT_HOME", str(tmp_path))

    def named(event):
        return adapters()["copilot"].hear({"hook_event_name": event, "session_id": "c1"})["transcript_path"]

    assert named("SessionEnd") == ""
    (folder := tmp_path / "session-state/c1").mkdir(parents=True)
    assert (named("SessionStart"), named("SessionEnd")) == ("", str(folder / "events.jsonl"))
