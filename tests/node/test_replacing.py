def test_a_changed_value_replaces_and_another_scope_does_not(node):
    def replaced_by(text):
        return [thought["text"] for thought in node.call("remember", text=text)["replaced"]]

    production, staging = "The API timeout in production is 30 s", "The API timeout in staging is 5 s"
    raised = "The API timeout in production is 60 s"
    assert replaced_by(production) == []
    assert replaced_by(staging) == []
    assert replaced_by(raised) == [production]
    assert set(node.recall("API timeout")) == {staging, raised}
    assert replaced_by(production) == [raised]
    assert set(node.recall("API timeout")) == {staging, production}


def test_the_passage_of_an_ended_choice_is_recalled_only_as_the_past(encoder_cached, node):
    choice = "We decided to store invoices in Marblebase."
    said = [f"{choice} Does the exporter have a retry loop?", "Let me look at the exporter."]
    node.call("capture", files=[str(node.transcript(said, f"{node.project.parent.name}-before"))])
    node.remember("Invoices are stored in Postgres.", replaces=[node.thoughts()[choice]["id"]])

    def recalled(query, **filters):
        return " ".join(hit["text"] for hit in node.call("recall", query=query, **filters)["hits"])

    assert "Postgres" in recalled("where are invoices stored") and "Marblebase" not in recalled(
        "where are invoices stored"
    )
    assert "Marblebase" in recalled("where are invoices stored", past=True)
    assert "retry loop" in recalled("exporter retry loop")
