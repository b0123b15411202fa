"""Orders of events that are hard to bring about over HTTP."""

from dataclasses import replace

import pytest

from providers.gce.groups.changes import LAG, Change, Kind, ReadStamp
from providers.gce.groups.ledger import Ledger
from providers.gce.model.names import MigRef
from providers.gce.model.resources import Member, Mig, Operation
from providers.gce.scaling import guards

MIG = Mig(MigRef("demo", "us-central1-a", "web"), ("us-central1-a",), "web", target_size=1)
OLD, NEW = Member("web-old1", status="RUNNING"), Member("web-new1", status="RUNNING")


def grown():
    ledger = Ledger(MIG, ReadStamp(0))
    ledger.observe_members([OLD], ReadStamp(0))
    change = Change(Kind.CREATE, (NEW.name,))
    ledger.begin(change, 0)
    ledger.accept(change, Operation("op", done=True), 0)
    return ledger


def test_a_read_that_began_earlier_and_ends_later_is_ignored():
    ledger = grown()
    early, late = ReadStamp(1), ReadStamp(LAG + 1)
    ledger.observe_mig(replace(MIG, target_size=2), late)
    ledger.observe_members([OLD, NEW], late)
    ledger.observe_mig(MIG, early)
    ledger.observe_members([OLD], early)
    assert (ledger.view.target_size, len(ledger.view.members), list(ledger.view.changes)) == (
        2,
        2,
        [],
    )


def test_a_read_that_began_later_but_was_served_first_is_ignored():
    ledger = grown()
    first, second = ReadStamp(1), ReadStamp(1)
    assert ledger.observe_members([OLD, NEW], first)
    assert not ledger.observe_members([OLD], second)
    assert ledger.view.target_size == 2


def test_a_listing_that_lags_behind_the_members_does_not_roll_the_size_back():
    ledger = grown()
    ledger.observe_members([OLD, NEW], ReadStamp(1))
    ledger.observe_mig(MIG, ReadStamp(2))
    assert ledger.view.target_size == 2


def test_a_change_outlives_an_outage_in_which_the_size_could_not_be_read():
    ledger = grown()
    ledger.observe_members([OLD, NEW], ReadStamp(10 * LAG))
    assert ledger.view.target_size == 2


def test_no_resize_from_a_size_that_was_read_just_before_a_deletion_showed():
    ledger = Ledger(replace(MIG, target_size=2), ReadStamp(0))
    ledger.observe_members([OLD, NEW], ReadStamp(0))
    change = Change(Kind.DELETE, (OLD.name,))
    ledger.begin(change, 0)
    ledger.accept(change, Operation("op", done=True), 0)
    ledger.observe_members([NEW], ReadStamp(1))
    with pytest.raises(guards.NotYetError):
        guards.growth(ledger.view, 1, 9, by_name=False)
    ledger.observe_mig(MIG, ReadStamp(2))
    assert guards.growth(ledger.view, 1, 9, by_name=False).size == 2


def test_a_hidden_change_is_noticed_though_a_background_read_overtakes_the_scalers():
    ledger = Ledger(MIG, ReadStamp(0))
    scalers, background = ReadStamp(1), ReadStamp(1)
    ledger.observe_members([OLD], background)
    ledger.observe_mig(replace(MIG, stable=False), scalers)
    ledger.observe_members([OLD], scalers)
    assert ledger.view.has_unseen_change


@pytest.mark.parametrize(
    ("action", "status"),
    [("RECREATING", ""), ("RECREATING", "TERMINATED"), ("CREATING", "PROVISIONING")],
)
def test_every_kind_of_failed_member_stays_owned_for_a_while(action, status):
    failed = replace(OLD, action=action, status=status, errors=(("QUOTA_EXCEEDED", ""),))
    ledger = Ledger(MIG, ReadStamp(0))
    for time, listed in enumerate([[failed], [replace(failed, action="DELETING")], []]):
        ledger.observe_members(listed, ReadStamp(time))
    assert list(ledger.view.departed) == [OLD.name]
    ledger.observe_members([], ReadStamp(1000))
    assert ledger.view.departed == {}
