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
