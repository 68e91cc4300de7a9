import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ck_node.federation import addresses
from ck_node.federation.address_book import AddressBook
from ck_node.federation.limits import MAX_ADDRESSES
from ck_node.federation.rate import Rate
from ck_node.federation.tokens import Invite, read_invite, read_recovery, recovery_text
from ck_node.machine.errors import CkError
from ck_node.machine.home import Home

INVITE = Invite(bytes(range(32)), bytes(16), ("192.0.2.7:7477", "[2001:db8::1]:7477", "desk.example:9"), team=True)


def test_a_token_survives_wrapping_and_capitals():
    token = INVITE.token
    assert token.startswith("ck1-team-")
    assert read_invite(f" {token[:40]}\n  {token[40:].upper()}\n") == INVITE


def test_every_slip_of_one_character_and_every_cut_is_caught():
    token = INVITE.token
    for at in range(len(token)):
        for wrong in (token[:at] + ("a" if token[at] != "a" else "b") + token[at + 1 :], token[:at]):
            with pytest.raises(CkError, match=r"mistyped|no invite"):
                read_invite(wrong)


def test_the_kind_of_a_token_cannot_be_changed_or_mistaken():
    with pytest.raises(CkError, match="mistyped"):
        read_invite(INVITE.token.replace("-team-", "-me-"))
    with pytest.raises(CkError, match="no invite"):
        read_invite(recovery_text(bytes(32)))
    with pytest.raises(CkError, match="no recovery key"):
        read_recovery(INVITE.token)
    with pytest.raises(CkError, match="newer ck-node"):
        read_invite(INVITE.token.replace("ck1", "ck2"))


@settings(derandomize=True, deadline=None)
@given(st.text())
def test_any_text_is_refused_in_one_line(text):
    with pytest.raises(CkError) as refused:
        read_invite("ck1-me-" + text)
    assert "\n" not in str(refused.value)


def test_only_plain_addresses_are_kept():
    given = [
        "desk",
        "[::1]:5",
        "0.0.0.0:1",
        "[::]:1",
        "a:0",
        "a:70000",
        "unix:/tmp/x",
        "a b:1",
        "dns:///a",
        "desk:7477",
    ]
    assert addresses.dialable(given) == ["desk:7477", "[::1]:5"]
    assert addresses.from_setting("listen", ":8000") == ("::", 8000)


def test_hearsay_cannot_push_out_an_address_that_worked(tmp_path):
    address_book = AddressBook(Home(tmp_path))
    address_book.note(b"n", ["desk:1"], "static")
    address_book.note(b"n", [f"elsewhere:{port}" for port in range(1, 30)] + ["desk:1"], "gossip", first=False)
    known = AddressBook(Home(tmp_path)).addresses(b"n")
    assert next(iter(known.items())) == ("desk:1", "static")
    assert len(known) == MAX_ADDRESSES


def test_a_rate_limit_allows_a_burst_and_then_delays():
    rate = Rate(10)
    assert [rate.delay(5, now=100) for _ in range(4)] == [0, 0, 0.5, 1]
    assert rate.delay(5, now=200) == 0
