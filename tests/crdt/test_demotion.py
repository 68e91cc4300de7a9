from dataclasses import replace

from ck_crdt.circle import evaluate
from ck_crdt.members import Demotion, Grant, Purge, Rank, Removal
from crdt.circles import TEAM, team


def demote(ledger, signer, node):
    ends = tuple(e.id for e in ledger.entries if isinstance(e.body, Grant) and e.body.node == node.encode())
    ledger.sign(signer, Demotion(ends, ledger.circle().standing.get(node.encode(), ())))


def test_only_what_a_demoted_admin_did_before_still_counts():
    ledger = team()
    ledger.revoke("ada", "max")
    demote(ledger, "founder", "ada")
    ledger.revoke("ada", "mia")
    ledger.sign("ada", Purge(b"mia", 0, 1))
    assert ledger.active() == {"founder", "ada", "mia"} and not ledger.circle().purged
    assert ledger.member("ada").rank == Rank.MEMBER

    ledger.grant("founder", "mia")
    ledger.revoke("mia", "ada")
    assert ledger.active() == {"founder", "mia"}


def test_only_a_higher_rank_demotes():
    ledger = team()
    ledger.grant("founder", "mia")
    demote(ledger, "mia", "ada")
    demote(ledger, "max", "ada")
    assert ledger.member("ada").rank == Rank.ADMIN
    demote(ledger, "recovery", "ada")
    assert ledger.member("ada").rank == Rank.MEMBER


def test_a_node_that_knows_no_demotions_holds_the_same_entries():
    ledger = team()
    ledger.admit("max", "guest")
    demote(ledger, "founder", "ada")
    ledger.sign("ada", Removal(b"max", ()))
    unaware = [replace(e, body=None) if isinstance(e.body, Demotion) else e for e in ledger.entries]
    old, new = evaluate(TEAM, b"anyone", unaware), ledger.circle()
    assert old.members.keys() == new.members.keys()
    assert all(old.reaches(one, other) == new.reaches(one, other) for one in old.members for other in old.members)
