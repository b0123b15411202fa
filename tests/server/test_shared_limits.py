"""A pool's limits and a quota hold through the real server, whatever cannot be read."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from providers.gce.emulator import Fault
from tests.support.fleets import emulator_for, group_id, provider_id
from tests.support.programs import eventually
from tests.support.server import Deployment, migscaler, refused

ZONE_B = "us-central1-b"
BY_PATTERN = [{"name_prefix": "web-", "max": 6, "pool": "web"}]
BY_PATH = [
    {"mig": group_id("web-a"), "max": 6, "pool": "web"},
    {"mig": group_id("web-b", ZONE_B), "max": 6, "pool": "web"},
]


@pytest.fixture
def serve(tmp_path):
    with contextlib.ExitStack() as stack:

        def serve(migs, entries, pool, before=lambda emulator: None, **settings):
            emulator = stack.enter_context(emulator_for(migs, **settings))
            before(emulator)
            deployment = Deployment(tmp_path, emulator, entries, pools={"web": pool})
            return emulator, stack.enter_context(deployment.serving())

        yield serve


def listed(client, name):
    client.Refresh()
    return client.groups()[name]


@pytest.mark.parametrize("entries", [BY_PATTERN, BY_PATH], ids=["pattern", "path"])
def test_a_zone_that_cannot_be_read_at_the_start_counts_against_the_max(serve, entries):
    migs = [{"name": "web-a"}, {"name": "web-b", "zone": ZONE_B, "size": 4}]
    emulator, client = serve(migs, entries, {"max": 6}, lambda e: e.set_unreachable([ZONE_B]))
    group = listed(client, "web-a")
    assert (group.maxSize, "cannot be read" in group.debug) == (0, True)
    with refused("FAILED_PRECONDITION", "cannot be read"):
        client.increase("web-a", 6)
    emulator.set_unreachable([])
    eventually(lambda: listed(client, "web-a").maxSize)
    with refused("FAILED_PRECONDITION", "above its max of 6"):
        client.increase("web-a", 3)
    client.increase("web-a", 2)


@pytest.mark.parametrize(("size", "room"), [(6, 0), (4, 2)])
def test_a_group_that_was_never_readable_takes_its_room_from_the_listing(serve, size, room):
    forbidden = Fault("status", "listManagedInstances", mig="web-b", status=403)
    migs = [{"name": "web-a"}, {"name": "web-b", "size": size}]
    emulator, client = serve(migs, BY_PATTERN, {"max": 6}, lambda e: e.add_fault(forbidden))
    assert listed(client, "web-a").maxSize == room
    if room:
        client.increase("web-a", room)
    with refused("FAILED_PRECONDITION", "above its max of 6"):
        client.increase("web-a", 1)
    assert emulator.target_size("web-a") == room


def test_a_deletion_of_unknown_outcome_counts_against_the_min(serve):
    migs = [{"name": "web-a", "size": 2}, {"name": "web-b", "size": 2}]
    emulator, client = serve(migs, BY_PATTERN, {"min": 3})
    first, second = (provider_id(emulator.members(each["name"])[0]) for each in migs)
    emulator.add_fault(Fault("hang", "deleteInstances", mig="web-a", applied="after"))
    with refused("UNAVAILABLE"):
        client.delete("web-a", first, timeout=2)
    with refused("UNAVAILABLE", "an earlier deletion may have brought it to its min"):
        client.delete("web-b", second, timeout=3)
    emulator.release_hangs()
    eventually(lambda: emulator.target_size("web-a") == 1)
    assert emulator.target_size("web-b") == 2


@pytest.mark.parametrize("count", [2, 40])
def test_a_pool_of_any_size_is_read_afresh(serve, count):
    migs = [{"name": f"web-{n}", "size": 2 * (n < 2)} for n in range(count)]
    emulator, client = serve(migs, BY_PATTERN, {"min": 3, "max": 6})
    emulator.resize("web-1", 4)
    with refused("FAILED_PRECONDITION", "above its max of 6"):
        client.increase("web-0", 1)
    emulator.resize("web-1", 1)
    with refused("FAILED_PRECONDITION", "below its min of 3"):
        client.delete("web-0", provider_id(emulator.members("web-0")[0]))


@pytest.mark.parametrize("is_listed", [True, False])
@pytest.mark.parametrize("most", [3, 9])
def test_groups_that_grow_at_once_share_their_quota(serve, is_listed, most):
    names = ["web-a", "web-b", "web-c"]
    migs = [{"name": name, "machine_type": "n2-standard-2"} for name in names]
    quotas = [{"metric": "N2_CPUS", "limit": 6}]
    entries = [{"name_prefix": "web-", "max": most}]
    emulator, client = serve(migs, entries, {}, quotas=quotas, latency=0.1)
    eventually(lambda: client.groups()["web-a"].maxSize == 3)
    eventually(lambda: emulator.calls["regions.get"] and emulator.calls["projects.get"])
    if is_listed:
        listed(client, "web-a")
    with ThreadPoolExecutor(3) as threads:
        calls = [threads.submit(client.increase, name, 3) for name in names]
    assert sum(map(emulator.target_size, names)) == 3
    errors = [each.exception().details() for each in calls if each.exception()]
    assert ["quota N2_CPUS" in each for each in errors] == ([] if is_listed else [True, True])


def test_increases_that_arrive_at_once_keep_to_the_pools_cpus(serve, tmp_path):
    sizes = {"web-a": 2, "web-b": 4, "web-c": 8}
    migs = [{"name": name, "machine_type": f"e2-standard-{n}"} for name, n in sizes.items()]
    emulator, client = serve(migs, BY_PATTERN, {"max_cpus": 12}, latency=0.1)
    rooms = {name: listed(client, name).maxSize for name in sizes}
    with ThreadPoolExecutor() as pool:
        list(pool.map(client.increase, rooms, rooms.values()))
    bought = sum(emulator.target_size(name) * cpus for name, cpus in sizes.items())
    assert (list(rooms.values()), bought in (8, 10, 12)) == ([6, 3, 1], True)
    text = f"{bought} of its max_cpus of 12 is used"
    assert text in migscaler("why", "group/web-a", "--config", tmp_path / "config.yaml").stdout
