"""A pool's max_cpus and max_cost, from what Compute Engine says of each VM."""

import pytest

from cloudprovider.errors import FailedPreconditionError
from cloudprovider.planner.facts import Pool
from providers.gce.emulator import Fault
from tests.support.rig import rigged

SMALL = {"name": "small", "machine_type": "e2-standard-2"}
LARGE = {"name": "large", "machine_type": "e2-standard-8"}
ENTRIES = [{"name_regex": ".*", "max": 50, "pool": "p"}]


def pooled(migs, entries=ENTRIES, before=None, **limits):
    return rigged(migs, entries, pools=[Pool("p", **limits)], before=before)


def rooms(rig):
    return [rig.plan(name).prospects.room for name in rig.names()]


def test_each_group_is_offered_what_is_left_in_machines_of_its_own_size():
    with pooled([LARGE | {"size": 1}, SMALL | {"size": 1}], max_cpus=28) as rig:
        assert rooms(rig) == [2, 9]
        with pytest.raises(FailedPreconditionError, match="make 34, above its max_cpus of 28"):
            rig.increase("large", 3)
        rig.increase("large", 2)
        assert rooms(rig) == [0, 1]
        assert rig.plan("large").limits.maximum_set_by.source == "pool_max_cpus"


def test_the_tightest_limit_counts_and_an_exact_sum_fits():
    entries = [ENTRIES[0] | {"price": 0.1}]
    with pooled([LARGE, SMALL], entries, max=12, max_cpus=40, max_cost=1) as rig:
        assert rooms(rig) == [5, 10]
        rig.increase("small", 7)
        rig.increase("small", 3)
        with pytest.raises(FailedPreconditionError, match="raise max_cost in pools"):
            rig.increase("small", 1)


def test_a_vm_on_an_earlier_template_counts_as_what_it_is_also_after_a_restart():
    with pooled([LARGE | {"size": 2}], max_cpus=20) as rig:
        rig.emulator.update_mig("large", machine_type="e2-standard-2")
        for _ in range(2):
            rig.run(12)
            assert rooms(rig) == [2]
            rig.restart()


def test_where_compute_engine_picks_the_machine_the_largest_counts():
    choices = ["n2-standard-4", "n2-standard-16"]
    mig = {"name": "any", "region": "us-central1", "instance_flexibility": choices}
    with pooled([mig | {"target_shape": "ANY", "redistribution": "NONE"}], max_cpus=40) as rig:
        assert rooms(rig) == [2]


@pytest.mark.parametrize(("size", "room"), [(0, 50), (1, 0)])
def test_a_machine_that_cannot_be_read_takes_all_the_room(size, room):
    refusal = Fault("status", "instanceTemplates.get", mig="large", status=403)
    migs = [LARGE | {"size": size}, SMALL]
    with pooled(migs, before=lambda cloud: cloud.add_fault(refusal), max_cost=100) as rig:
        assert rooms(rig) == [0, room]
        assert ("large, which cannot be read" in str(rig.plan("small").notes)) == (not room)
        with pytest.raises(FailedPreconditionError):
            rig.increase("large", 1)


def test_a_floor_stops_at_the_budget():
    with pooled([LARGE, SMALL], min=9, max_cpus=10) as rig:
        assert [rig.plan(name).limits.minimum for name in rig.names()] == [0, 5]


def test_a_template_that_has_just_changed_is_not_admitted_at_its_old_size():
    with pooled([SMALL], max_cpus=16) as rig:
        rig.emulator.update_mig("small", machine_type="e2-standard-8")
        with pytest.raises(FailedPreconditionError, match="next machine is not known"):
            rig.increase("small", 8)
        rig.run(12)
        assert rooms(rig) == [2]


def test_a_canary_may_be_the_next_machine():
    canary = {"machine_type": "e2-standard-8", "size": 1}
    with pooled([SMALL | {"canary": canary}], max_cpus=16) as rig:
        rig.run(12)
        assert rooms(rig) == [2]
