"""Large fleets and large mistakes cost no more calls than they must, and starve no one."""

import threading

from cloudprovider.fleet import Fleet
from cloudprovider.runtime.workers import SLOW, Workers
from providers.gce.emulator import Fault
from providers.gce.groups.listing import POLL
from providers.gce.provider import GceProvider
from tests.support.programs import eventually
from tests.support.rig import rigged


def test_an_empty_stable_mig_has_no_members_to_read():
    with rigged([{"name": "empty"}, {"name": "standby", "stopped": 1}]) as rig:
        assert (rig.names(), rig.emulator.calls["listManagedInstances"]) == (
            ["empty", "standby"],
            1,
        )
        rig.emulator.resize("empty", 1)
        rig.run(POLL)
        assert len(rig.ids("empty")) == 1


def test_entries_in_a_mistyped_zone_are_not_read_one_by_one(caplog):
    wrong = [f"0:1:projects/demo/zones/us-central1-x/instanceGroups/m{n}" for n in range(500)]
    with rigged([{"name": "web"}], [*wrong, {"mig": "web", "max": 1}]) as rig:
        rig.run(1)
        assert (rig.fleet.ready, rig.names(), rig.emulator.calls["get"]) == (True, ["web"], 50)
        assert caplog.text.count("no such MIG exists") == 500
        rig.emulator.add_mig({"name": "m99", "zone": "us-central1-x"})
        rig.run(POLL)
        assert rig.names() == ["m99", "web"]


def test_it_is_not_ready_while_our_rate_limit_holds_groups_back():
    migs = [{"name": f"m{n}", "size": 1} for n in range(20)]
    with rigged(migs, gce={"calls_per_minute": 40}) as rig:
        while not rig.fleet.ready:
            rig.run(1)
        assert rig.compute.calls_delayed
        assert len(rig.names()) == 20


def test_it_is_not_ready_while_googles_rate_limit_holds_groups_back():
    fault = Fault("status", "listManagedInstances", mig="db", status=429)
    migs = [{"name": name, "size": 1} for name in ("db", "web")]
    with rigged(migs, before=lambda it: it.add_fault(fault)) as rig:
        rig.run(60, step=5)
        assert not rig.fleet.ready
        rig.run(30, step=5)  # But no one group keeps the others waiting for good.
        assert (rig.fleet.ready, rig.names()) == (True, ["web"])


def test_groups_that_hang_hold_up_a_healthy_one_only_for_seconds():
    migs = [{"name": name, "size": 1} for name in ("a", "b", "c", "d", "web")]
    with rigged(migs) as rig:
        for name in "abcd":
            rig.emulator.add_fault(Fault("hang", "listManagedInstances", mig=name))
        fleet, workers = Fleet(), Workers(size=2, clock=rig.clock)
        provider = GceProvider(rig.config, fleet, rig.compute, workers, rig.clock)

        def hanging():
            provider.step()
            return rig.emulator.hanging

        for count in (2, 4):
            eventually(lambda count=count: hanging() == count)
            assert fleet.groups() == []
            rig.clock.sleep(SLOW)
        eventually(lambda: hanging() == 4 and [each.name for each in fleet.groups()] == ["web"])
        for _ in range(2):  # A read that has not ended may be merely slow.
            rig.clock.sleep(8)
            provider.step()
        assert not fleet.ready
        rig.emulator.clear_faults()
        rig.emulator.release_hangs()
        workers.wait()


def test_a_job_that_outlives_every_deadline_counts_as_stuck():
    with rigged([{"name": "web"}]) as rig:
        workers, release = Workers(clock=rig.clock), threading.Event()
        workers.submit("listing", release.wait)
        rig.clock.sleep(1801)
        provider = GceProvider(rig.config, Fleet(), rig.compute, workers, rig.clock)
        assert provider.is_stuck()
        release.set()
        workers.wait()
        assert not provider.is_stuck()
