"""Which groups have free places in a reservation, and what follows from that."""

import pytest

from cloudprovider.model import FailureCause
from providers.gce.capacity.readings import READ_EVERY
from providers.gce.provider import findings_of
from tests.support.fleets import AT_ONCE, emulator_for, group_id
from tests.support.programs import eventually
from tests.support.rig import rigged
from tests.support.server import Deployment

N2 = {"machine_type": "n2-standard-4"}
PAID = {"name": "paid", "count": 2, **N2}
NAMED = {"name": "web", "reservation": "paid", **N2}
T4 = {"machine_type": "n1-standard-4", "gpu_type": "nvidia-tesla-t4"}
MINUTE = READ_EVERY + 10


def reserved(rig):
    return [rig.group(name).supply.reserved for name in rig.names()]


def misses(rig):
    return [each.text for each in findings_of(rig.provider.status()) if "misses" in each.text]


@pytest.mark.parametrize(
    ("web", "paid", "field"),
    [
        ({}, {}, None),
        (T4, T4, None),
        ({"machine_type": "a2-ultragpu-1g"}, {"machine_type": "a2-ultragpu-1g"}, None),
        (
            {"local_ssds": 2, "placement_policy": "near"},
            {"local_ssds": 2, "placement_policy": "near"},
            None,
        ),
        ({"reservation": "paid"}, {"specific": True}, None),
        (
            {},
            {"zone": "us-central1-b"},
            "zone (us-central1-a, where the reservation has us-central1-b)",
        ),
        ({}, {"machine_type": "n2-standard-8"}, "machine type"),
        ({}, {"min_cpu_platform": "Intel Ice Lake"}, "minimum CPU platform"),
        (T4, T4 | {"gpu_count": 2}, "GPUs (1 nvidia-tesla-t4,"),
        ({"local_ssds": 1}, {}, "local SSDs (1 NVME, where the reservation has none)"),
        ({"local_ssds": 1}, {"local_ssds": 1, "local_ssd_interface": "SCSI"}, "local SSDs"),
        ({}, {"placement_policy": "near"}, "placement policy"),
        ({"spot": True}, {}, "provisioning model"),
        ({"use_reservations": False}, {}, "reservation affinity (none,"),
        ({}, {"specific": True}, "reservation affinity (any that matches,"),
    ],
)
def test_a_group_has_places_just_where_its_vm_takes_one(web, paid, field):
    behaviour = AT_ONCE | {"reservation_shows_platform": True}
    with rigged(
        [{"name": "web", **N2, **web}], reservations=[PAID | paid], behaviour=behaviour
    ) as rig:
        assert reserved(rig) == [0 if field else 2]
        assert [f"only by its {field}" in each for each in misses(rig)] == [True] * bool(field)

        rig.increase("web", 1)
        rig.restart()

        (listed,) = rig.provider.status().capacity.reservations["demo"].reservations
        assert listed.in_use == (0 if field else 1)


def test_a_miss_is_not_reported_by_two_fields_or_where_the_reservation_is_anothers():
    migs = [
        {"name": "user", **N2},
        {"name": "elsewhere", "zone": "us-central1-b", **N2},
        {"name": "far", "local_ssds": 1, "spot": True, **N2},
    ]
    with rigged(migs, reservations=[PAID]) as rig:
        assert misses(rig) == []


@pytest.mark.parametrize("lag", [0, 50])
def test_groups_share_the_places_and_their_quota(lag):
    migs = [{"name": "a", **N2}, {"name": "b", **N2}, {"name": "c", "zone": "us-central1-b", **N2}]
    quotas = [{"metric": "N2_CPUS", "limit": 12}]
    with rigged(migs, reservations=[PAID], quotas=quotas, behaviour={"usage_lag": lag}) as rig:

        def stays(places, rooms):
            for _ in range(3):
                assert reserved(rig) == places
                assert [rig.group(name).supply.room for name in "abc"] == rooms
                rig.run(61, step=61)

        stays([2, 2, 0], [3, 3, 1])
        rig.increase("a", 1)
        stays([1, 1, 0], [2, 2, 1])
        rig.increase("b", 2)
        stays([0, 0, 0], [0, 0, 0])
        assert [rig.group(name).supply.prepaid for name in "abc"] == [1, 2, 0]
        rig.delete("a", *rig.ids("a"))
        rig.run(5)
        stays([0, 0, 0], [1, 1, 1])  # The VM that had no place has taken the free one.


@pytest.mark.parametrize(
    ("paid", "room", "words"),
    [
        ({"used": 1}, 1, "has 1 of its 2 usable places taken"),
        ({"assured": 1}, 1, "has 0 of its 1 usable"),
        ({"status": "CREATING"}, 0, "has 0 of its 0 usable"),
        ({"name": "other"}, 0, "does not exist"),
    ],
)
def test_a_group_that_names_its_reservation_is_capped_at_the_free_places(paid, room, words):
    with rigged([NAMED], reservations=[PAID | {"specific": True} | paid]) as rig:
        assert rig.group("web").max_size == room
        assert f"reservation paid in us-central1-a {words}" in rig.group("web").notes[0]


@pytest.mark.parametrize("denied", [[], ["compute.reservations.list"]])
def test_a_full_reservation_is_out_of_resources_but_no_stock_out(denied):
    paid = PAID | {"specific": True}
    with rigged([NAMED], reservations=[paid], denied_permissions=denied) as rig:
        rig.emulator.set_reservation(**paid, used=2)
        rig.increase("web", 1)
        rig.run(10, step=5)

        (failure,) = rig.failures("web").values()
        assert failure.cause is FailureCause.RESERVATION
        assert (rig.group("web").supply.room, reserved(rig)) == (0, [0])


def test_a_shared_reservation_is_read_in_its_owners_project():
    paid = PAID | {"specific": True, "project": "owner", "shared_with": ["demo"]}
    with rigged([NAMED | {"reservation": "owner/paid"}], reservations=[paid]) as rig:
        rig.run(1)
        assert (rig.group("web").max_size, reserved(rig)) == (2, [2])


def test_a_zone_that_the_list_lacks_caps_nothing():
    with rigged([NAMED], reservations=[PAID | {"specific": True}]) as rig:
        rig.emulator.set_unreachable(["us-central1-a"])
        rig.run(MINUTE, step=35)
        assert rig.group("web").supply.room is None


def test_unread_reservations_may_hold_the_quota_that_seems_used():
    quotas = [{"metric": "N2_CPUS", "limit": 8}]
    migs = [{"name": "web", **N2}]
    with rigged(migs, gce={"reservations": False}, reservations=[PAID], quotas=quotas) as rig:
        assert (rig.group("web").max_size, reserved(rig)) == (2, [0])
        assert "8 of 8 used" in rig.group("web").supply.risk


def test_a_regional_group_counts_only_the_places_that_every_zone_has():
    migs = [
        {"name": "web", "region": "us-central1", "zones": ["us-central1-a", "us-central1-b"], **N2}
    ]
    reservations = [PAID, PAID | {"zone": "us-central1-b", "count": 1}]
    with rigged(
        migs, reservations=reservations, behaviour={"short_pages": True, "page_size": 1}
    ) as rig:
        assert reserved(rig) == [2]
        rig.emulator.delete_reservation("paid")
        rig.run(MINUTE, step=35)
        assert reserved(rig) == [0]


def test_where_a_full_reservation_does_not_fall_back_the_member_fails_as_out_of_resources():
    behaviour = {"full_reservation_falls_back": False}
    with rigged(
        [{"name": "web", "size": 2, **N2}], reservations=[PAID], behaviour=behaviour
    ) as rig:
        rig.increase("web", 1)
        rig.run(5)
        assert [each.cause for each in rig.failures("web").values()] == [FailureCause.RESERVATION]


def test_beside_a_cheaper_group_it_grows_by_its_places_first_and_shares_no_stock_out():
    migs = [{"name": "paid", **N2}, {"name": "cheap", "machine_type": "e2-standard-4"}]
    with rigged(
        [*migs, {"name": "twin", "use_reservations": False, **N2}], reservations=[PAID]
    ) as rig:
        assert rig.group("paid").max_size == 2
        assert rig.group("paid").offering != rig.group("twin").offering
        assert rig.group("paid").offering.machine_type == rig.group("twin").offering.machine_type

        rig.increase("paid", 2)

        assert rig.group("paid").max_size == 10
        assert rig.group("paid").offering == rig.group("twin").offering


def test_the_price_rpc_prefers_a_free_place_until_all_are_taken(tmp_path):
    def price(name):
        return client.PricingNodePrice(node={"name": f"template-node-for-{group_id(name)}-1"}).price

    migs = [{"name": "paid", **N2}, {"name": "cheap", "machine_type": "e2-standard-4"}]
    with (
        emulator_for(migs, reservations=[PAID]) as emulator,
        Deployment(tmp_path, emulator, [{"name_regex": ".*", "max": 10}]).serving() as client,
    ):
        eventually(lambda: 0 < price("paid") < price("cheap"))
        client.increase("paid", 1)
        assert price("paid") < price("cheap")
        client.increase("paid", 1)
        assert price("paid") > price("cheap")


@pytest.mark.parametrize(
    ("mig", "limit", "cure"),
    [
        (NAMED, {"reservations": [PAID | {"specific": True}]}, "Enlarge the reservation"),
        ({"name": "web", **N2}, {"quotas": [{"metric": "N2_CPUS", "limit": 8}]}, "Have the quota"),
    ],
)
def test_the_cure_for_a_full_group_names_what_is_full(mig, limit, cure):
    with rigged([mig], **limit) as rig:
        rig.increase("web", 2)
        rig.run(MINUTE, step=35)

        (found,) = (each for each in findings_of(rig.provider.status()) if each.cure)
        assert found.cure.startswith(cure)
