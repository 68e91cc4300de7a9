"""An agent's proposal that the user accepted is not put in the user's mouth."""

import json

PROPOSAL, OWN = "I suggest a queue for the exports!", "Invoices are numbered by year!"


def test_an_accepted_proposal_is_shown_as_that_and_survives_an_export(ana, developer, tmp_path):
    ana.say(OWN, reply=PROPOSAL)
    assert ana.why(PROPOSAL)["statements"][0]["accepted_proposal"] and "accepted_proposal" not in ana.why(OWN)
    assert f"ana's agent, accepted by ana, just now] {PROPOSAL}" in ana.block()
    assert f" ana, just now] {OWN}" in ana.block()
    assert any(f"{PROPOSAL} (ana's agent, accepted by ana," in row for row in ana.export(markdown=True))

    (file := tmp_path / "memory.jsonl").write_text("\n".join(map(json.dumps, ana.export())))
    ben = developer("ben")
    assert ben.call("import", file=str(file))["left_out"] == []
    assert ben.why(PROPOSAL)["accepted_proposal"]
