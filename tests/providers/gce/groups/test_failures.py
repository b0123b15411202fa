"""A server learns of the failed creations that another replica has met and cleared."""

import time
from concurrent.futures import Future

import pytest

from cloudprovider.model import FailureCause
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import ProblemLog
from cloudprovider.runtime.workers import Workers
from providers.gce.emulator import Fault
from providers.gce.groups import failures
from providers.gce.groups.failures import FailureReader
from providers.gce.groups.operation_lister import OperationLister
from providers.gce.model.resources import MemberError
from tests.support.fleets import REGION, ZONE, group_id
from tests.support.programs import eventually
from tests.support.rig import InlineWorkers, rigged

STOCK_OUT = "ZONE_RESOURCE_POOL_EXHAUSTED"
WEB = {"name": "web", "creation_error": STOCK_OUT}
ELSEWHERE = {**WEB, "name": "db", "zone": "us-central1-b"}


def reader_of(rig, workers=None, clock=None):
    clock = clock or rig.clock
    lister = OperationLister(rig.compute, ProblemLog(failures.log), rig.clock)
    reader = FailureReader(rig.compute, lister, workers or InlineWorkers(), clock)

    def read(seconds=4):
        return reader.read(rig.provider._discovery.groups(), clock.monotonic() + seconds)

    return read


def fail_unseen(rig, name="web", seconds=5):
    """Another replica grows the group, and its autoscaler clears the member that fails."""
    other = rig.replica()
    other.increase(name, 1)
    other.run(seconds)
    (failed,) = other.failures(name)
    other.delete(name, failed)
    other.run(2)


@pytest.mark.parametrize(
    "keys",
    [{}, {"region": REGION, "redistribution": "NONE"}, {"update_type": "PROACTIVE"}],
    ids=["zonal", "regional", "by resize"],
)
def test_the_latest_failure_is_found_after_its_member_has_gone(keys):
    with rigged([{**WEB, **keys}, {"name": "sound"}], behaviour={"page_size": 2}) as rig:
        began = rig.clock.monotonic()
        fail_unseen(rig, seconds=100)
        rig.run(30)
        assert not rig.emulator.members("web")
        ((found, (failure, when)),) = reader_of(rig)().items()
        assert found == group_id("web", keys.get("region", ZONE))
        assert (failure.code, failure.cause) == (STOCK_OUT, FailureCause.STOCK_OUT)
        assert when == pytest.approx(began + 90, abs=1)


def test_a_restarted_server_finds_its_own_failure_and_a_running_one_does_not_ask():
    with rigged([WEB]) as rig:
        rig.increase("web", 1)
        rig.run(5)
        rig.delete("web", *rig.failures("web"))
        rig.run(30)
        assert (reader_of(rig)(), rig.emulator.calls["listErrors"]) == ({}, 0)
        rig.restart()
        assert list(reader_of(rig)()) == [group_id("web")]


def test_an_old_failure_is_left_out_even_when_the_group_is_asked():
    with rigged([WEB]) as rig:
        fail_unseen(rig)
        rig.clock.sleep(700)
        assert (reader_of(rig)(), rig.emulator.calls["listErrors"]) == ({}, 0)
        rig.emulator.resize("web", 0)
        assert (reader_of(rig)(), rig.emulator.calls["listErrors"]) == ({}, 1)


@pytest.mark.parametrize("by", ["the same member", "this server", "another replica"])
def test_a_later_vm_overtakes_a_failure(by):
    with rigged([WEB], boot_time=4) as rig:
        if by == "the same member":
            rig.emulator.resize("web", 1)
        else:
            fail_unseen(rig)
        rig.run(20)
        assert reader_of(rig)()
        rig.emulator.update_mig("web", creation_error=None)
        if by != "the same member":
            (rig if by == "this server" else rig.replica()).increase("web", 1)
        rig.run(30 if by == "another replica" else 10)
        assert reader_of(rig)() == {}


def test_an_older_vm_does_not_overtake_a_failure_nor_does_an_order_that_has_no_vm_yet():
    with rigged([{"name": "web"}]) as rig:
        rig.increase("web", 1)
        rig.run(30)
        rig.emulator.update_mig("web", creation_error=STOCK_OUT)
        fail_unseen(rig)
        rig.emulator.configure(boot_time=200)
        rig.replica().increase("web", 1)
        rig.run(40)
        assert list(reader_of(rig)()) == [group_id("web")]


def test_a_member_that_waits_in_a_queue_has_not_failed():
    with rigged([{"name": "web", "queued": True}]) as rig:
        rig.emulator.resize("web", 1)
        rig.run(10)
        assert rig.compute.list_errors(rig.provider._discovery.groups()[0].state.ref)
        assert reader_of(rig)() == {}


@pytest.mark.parametrize(
    ("action", "code", "counts"),
    [
        ("CREATING", "PERMISSIONS_ERROR", True),
        ("RECREATING", STOCK_OUT, True),
        ("DELETING", "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE", False),
        ("", STOCK_OUT, True),
        ("", "PERMISSIONS_ERROR", False),
    ],
)
def test_only_errors_of_creation_count(action, code, counts, monkeypatch):
    with rigged([WEB]) as rig:
        rig.emulator.resize("web", 1)
        error = MemberError(code, "", rig.clock.monotonic(), action, "")
        monkeypatch.setattr(rig.compute, "list_errors", lambda ref: [error])
        assert bool(reader_of(rig)()) is counts


def test_it_lists_each_place_once_and_asks_only_the_groups_that_grew_last():
    names = [f"web-{number}" for number in range(12)]
    with rigged([*({**WEB, "name": name} for name in names), ELSEWHERE]) as rig:
        for name in names:
            rig.emulator.resize(name, 1)
            rig.clock.sleep(1)
        before = rig.emulator.calls.copy()
        assert set(reader_of(rig)()) == set(map(group_id, names[-8:]))
        assert rig.emulator.calls - before == {"operations.list": 2, "listErrors": 8}


@pytest.mark.parametrize("method", ["operations.list", "listErrors"])
@pytest.mark.parametrize("fault", [{"status": 403}, {"status": 503}, {"kind": "garbage"}])
def test_a_fault_gives_nothing_and_is_logged_once_at_most(method, fault, caplog):
    with rigged([WEB]) as rig:
        fail_unseen(rig)
        rig.emulator.add_fault(Fault(**{"kind": "status", **fault}, method=method))
        caplog.clear()
        read = reader_of(rig)
        assert read() == read() == {}
        assert len(caplog.records) == (fault == {"status": 403})


class RunningClock(Clock):
    """Starts where the rig's does, but moves while a call hangs."""

    def __init__(self):
        self._start = time.monotonic()

    def monotonic(self):
        return time.monotonic() - self._start


class WatchedWorkers(Workers):
    def __init__(self):
        super().__init__()
        self.started: list[Future] = []

    def start(self, function):
        self.started.append(super().start(function))
        return self.started[-1]


@pytest.mark.parametrize("method", ["operations.list", "listErrors"])
def test_a_call_that_hangs_costs_only_its_own_answer(method):
    with rigged([WEB, ELSEWHERE]) as rig:
        rig.emulator.resize("web", 1)
        rig.emulator.resize("db", 1)
        rig.emulator.add_fault(Fault("hang", method=method, times=1))
        workers = WatchedWorkers()
        assert len(reader_of(rig, workers, RunningClock())(4)) == 1
        assert rig.emulator.hanging == 1
        rig.emulator.release_hangs()
        eventually(lambda: all(each.done() for each in workers.started))


def test_nothing_is_asked_once_the_time_is_up():
    with rigged([WEB]) as rig:
        fail_unseen(rig)
        before = rig.emulator.calls.copy()
        assert (reader_of(rig)(0), rig.emulator.calls) == ({}, before)
