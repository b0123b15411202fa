"""A group hands out immutable state, and publishes outside its lock."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from cloudprovider.fleet import Fleet
from providers.gce.config.settings import GroupEntry
from providers.gce.groups.changes import Change, Kind, ReadStamp
from providers.gce.groups.group import Group
from providers.gce.groups.state import NextNode
from providers.gce.model.names import MigRef, ProviderIdFormat
from providers.gce.model.resources import Mig, Operation
from providers.gce.prices.pricelist import Price
from tests.support.clock import FakeClock
from tests.support.programs import eventually

MIG = Mig(MigRef("demo", "us-central1-a", "web"), ("us-central1-a",), "web")
ENTRY = GroupEntry(mig="web", max=9)


@pytest.fixture
def fleet():
    return Fleet()


@pytest.fixture
def group(fleet):
    group = Group(MIG, ReadStamp(0), ENTRY, ProviderIdFormat(), fleet, FakeClock())
    group.template_read(NextNode(None, Price(()), None, 100), None)
    group.members_read([], ReadStamp(0))
    return group


def test_an_event_is_published_before_it_returns_and_leaves_earlier_state_alone(group, fleet):
    before, change = group.state, Change(Kind.CREATE, ("web-a",))
    group.change_planned(change)
    group.change_accepted(change, Operation("op"))
    assert (fleet.get(MIG.ref.id).target_size, group.state.size) == (1, 1)
    assert (before.size, before.ledger.changes) == (0, ())


def test_a_slow_publication_blocks_no_event_and_the_latest_state_lands_last(
    group, fleet, monkeypatch
):
    entered, release, put = threading.Event(), threading.Event(), fleet.put
    monkeypatch.setattr(fleet, "put", lambda it: (entered.set(), release.wait(30), put(it)))
    with ThreadPoolExecutor(2) as pool:
        pool.submit(group.mig_read, replace(MIG, target_size=1), ReadStamp(1))
        assert entered.wait(30)
        pool.submit(group.mig_read, replace(MIG, target_size=2), ReadStamp(2))
        eventually(lambda: group.state.size == 2, timeout=20)
        release.set()
    assert fleet.get(MIG.ref.id).target_size == 2


def test_of_two_selections_that_cross_the_later_stands(group, fleet):
    group.selection_made(None, 2)
    group.selection_made(ENTRY, 1)
    assert fleet.groups() == []
