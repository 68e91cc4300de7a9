"""What a release offered, every later one offers. No name is ever taken out of surface.txt."""

from formats import surface


def test_nothing_public_has_gone_and_what_is_new_is_pinned(member):
    declared = set(surface.declared())
    assert surface.pinned() - declared - surface.answered(member("ana"), member("ben")) == set()
    assert declared - surface.pinned() == set(), "run `python tests/formats/surface.py`"
