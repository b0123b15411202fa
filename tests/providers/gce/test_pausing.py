"""A pause holds where the provider acts later, or sees only a part of the fleet."""

from cloudprovider.planner.facts import pause_key
from providers.gce.emulator import Fault
from tests.providers.gce.scaling.test_unseen_changes import SLOW
from tests.support.fleets import PROJECT, ZONE
from tests.support.machines import choosing
from tests.support.rig import rigged


def pause(rig, name):
    rig.fleet.set_pauses(frozenset([pause_key("group", f"{PROJECT}/{ZONE}/{name}")]))
    rig.controller.current()


def test_a_copy_is_paused_although_its_base_cannot_be_read():
    with choosing({"zones": ["us-central1-b"]}) as site:
        site.wait(1, 1)
        site.run(120)
        (name,), _ = site.made()
        site.cloud.set_unreachable([ZONE])
        site.restart()
        site.rig.run(100, step=10)
        pause(site.rig, "base")
        assert site.rig.names() == [name]
        assert "resume group/" in site.rig.plan(name).pause


def test_a_deletion_that_has_failed_is_not_sent_again_after_a_pause():
    with rigged([{"name": "web", "size": 2}], **SLOW) as rig:
        rig.emulator.add_fault(Fault("operation_error", "deleteInstances", times=1))
        rig.delete("web", rig.ids("web")[0])
        pause(rig, "web")
        rig.run(120, step=5)
        assert (rig.emulator.calls["deleteInstances"], rig.emulator.target_size("web")) == (1, 2)
