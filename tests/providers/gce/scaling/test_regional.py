"""Regional MIGs: members without a zone, and redistribution that would delete unnamed VMs."""

import pytest

from cloudprovider.errors import FailedPreconditionError
from tests.support.fleets import group_id, provider_id
from tests.support.rig import rigged

EVEN = {"name": "web", "region": "us-central1", "size": 6}
FREE = {**EVEN, "redistribution": "NONE", "target_shape": "BALANCED"}
STOCK_OUT = {"creation_error": "ZONE_RESOURCE_POOL_EXHAUSTED"}


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize(
    "entry",
    [
        {"mig": "projects/demo/regions/us-central1/instanceGroupManagers/web"},
        {"mig": "web"},
        {"name_prefix": "w"},
    ],
)
def test_it_is_found_and_scales_both_ways(entry, listed, caplog):
    with rigged([FREE], [{**entry, "max": 9}], behaviour={"regional_in_aggregated": listed}) as rig:
        assert rig.group("web").id == group_id("web", "us-central1")
        members = rig.emulator.members("web")
        assert sorted(rig.ids("web")) == sorted(map(provider_id, members))
        rig.delete("web", provider_id(members[1]))
        rig.increase("web", 2)
        rig.run(40)
        rig.emulator.resize("web", 8)
        rig.run(5)
        assert (rig.size("web"), rig.group("web").min_size) == (8, 0)
        assert [each.name for each in rig.emulator.deletions] == [members[1].name]
        assert caplog.text.count("Compute Engine picks each new VM's") == 1


@pytest.mark.parametrize("omitted", [True, False])
def test_a_mig_that_redistributes_holds_its_size_until_that_is_turned_off(omitted, caplog):
    entries = [{"mig": "web", "max": 7}]
    with rigged([EVEN], entries, behaviour={"omit_default_redistribution": omitted}) as rig:
        rig.increase("web", 1)
        assert rig.group("web").min_size == 7
        with pytest.raises(FailedPreconditionError, match="--instance-redistribution-type=NONE"):
            rig.delete("web", rig.ids("web")[0])
        assert "--region us-central1 --instance-redistribution-type=NONE" in caplog.text
        rig.emulator.resize("web", 9)
        rig.run(30)
        assert (rig.group("web").min_size, rig.group("web").max_size) == (9, 9)
        rig.emulator.update_mig("web", redistribution="NONE")
        rig.run(5)
        assert rig.group("web").min_size == 0
        rig.delete("web", rig.ids("web")[0])
        assert [each.cause for each in rig.emulator.deletions] == ["named"]


def test_its_failed_members_can_be_cleared_only_while_that_leaves_the_zones_even():
    with rigged([{**EVEN, **STOCK_OUT, "size": 0}]) as rig:
        rig.increase("web", 6)
        rig.run(6)
        failed = list(rig.failures("web"))
        with pytest.raises(FailedPreconditionError, match="nobody named"):
            rig.delete("web", *(each for each in failed if "central1-a" in each))
        rig.delete("web", *failed)
        assert {each.cause for each in rig.emulator.deletions} == {"named"}
        assert rig.size("web") == 0


@pytest.mark.parametrize("deletable", [True, False])
@pytest.mark.parametrize("moves", [True, False])
@pytest.mark.parametrize("has_url", [True, False])
def test_a_member_without_a_vm_is_listed_owned_and_cleared(has_url, moves, deletable, caplog):
    behaviour = {
        "url_before_vm": has_url,
        "retry_in_another_zone": moves,
        "delete_without_url": deletable,
    }
    with rigged([{**FREE, **STOCK_OUT, "size": 1}], boot_time=4, behaviour=behaviour) as rig:
        rig.increase("web", 3)
        rig.run(10)
        failed = list(rig.failures("web"))
        assert [rig.owns(each) for each in failed] == [True] * 3
        rig.run(4)
        rig.delete("web", *failed)
        rig.run(60)
        can_go = has_url or deletable
        assert rig.size("web") == rig.emulator.target_size("web") == (1 if can_go else 4)
        assert ("giving up" in caplog.text) is not can_go
        assert not any(each.had_vm for each in rig.emulator.deletions)
