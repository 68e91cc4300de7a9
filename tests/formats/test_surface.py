"""What a release's user docs showed, and what its nodes send, every later release keeps. Additions need no pin."""

from formats import surface


def test_nothing_public_has_gone_and_results_are_of_their_declared_types(member):
    assert surface.pinned() - set(surface.declared()) - surface.answered(member("ana"), member("ben")) == set()
