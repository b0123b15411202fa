"""Which groups exist, how fast changes show, and what faults may not disturb."""

import pytest
from google.cloud import compute_v1

from providers.gce.compute import translate
from providers.gce.config.settings import GroupEntry
from providers.gce.emulator import Fault
from providers.gce.groups.listing import POLL
from providers.gce.groups.refresher import RESYNC
from providers.gce.groups.selection import SearchScope, Selector
from providers.gce.model.names import MigRef
from tests.support.fleets import group_id, provider_id
from tests.support.programs import free_port
from tests.support.rig import rigged

PATH = "projects/demo/zones/us-central1-a/instanceGroupManagers"
TWO = [{"name": "web", "size": 1}, {"name": "db", "size": 2, "zone": "us-central1-b"}]
NAMED = [
    {"mig": f"{PATH}/web", "max": 9},
    {"mig": "projects/demo/zones/us-central1-b/instanceGroups/db", "max": 9},
]
FORBIDDEN = {"status": 403, "reason": "forbidden"}
both_ways = pytest.mark.parametrize("entries", [NAMED, None], ids=["named", "discovered"])


def warnings(caplog):
    return [record.message for record in caplog.records if record.levelname == "WARNING"]


def test_a_named_mig_wins_and_then_the_first_pattern():
    migs = [
        {"name": n}
        for n in ("ci-", "ci-a", "ci-b", "a-batch-1", "xa-batch-1", "old-ci-c")
        if n[-1] != "-"
    ]
    entries = [
        {"name_prefix": "ci-", "max": 1},
        {"name_regex": "[a-f]-batch-.*|ci-.*", "max": 2},
        {"mig": "ci-b", "max": 3},
        {"name_prefix": "old-ci-c", "max": 4},  # A prefix needs one more character.
    ]
    with rigged(migs, entries) as rig:
        limits = {group.name: group.max_size for group in rig.fleet.groups()}
        assert limits == {"ci-a": 1, "ci-b": 3, "a-batch-1": 2}


@pytest.mark.parametrize(
    ("locations", "expected"),
    [
        (["us-central1-a"], ["a"]),
        (["us-central1"], ["a", "b", "r"]),
        (["us-central1-b", "europe-west4"], ["b", "e"]),
    ],
)
def test_discovery_keeps_to_its_locations_and_project(locations, expected):
    migs = [
        {"name": "a"},
        {"name": "b", "zone": "us-central1-b"},
        {"name": "r", "region": "us-central1"},
        {"name": "e", "zone": "europe-west4-a"},
        {"name": "p", "project": "other"},
    ]
    with rigged(migs, gce={"locations": locations}) as rig:
        assert rig.names() == expected


def test_a_named_mig_may_be_anywhere():
    migs = [{"name": "far", "project": "other", "zone": "asia-east1-a", "size": 1}]
    with rigged(migs, ["0:3:projects/other/zones/asia-east1-a/instanceGroups/far"]) as rig:
        assert rig.group("far").id == group_id("far", "asia-east1-a", "other")
        assert rig.ids("far")[0].startswith("gce://other/asia-east1-a/far-")


@pytest.mark.parametrize(
    ("entry", "text"),
    [
        ({"name_prefix": "workers-"}, "Near misses: b-workers-k8s (us-central1-b)"),
        ({"name_prefix": "bacth-"}, "Near misses: batch-1 (us-central1-a)"),
        ({"name_regex": "batch"}, "Near misses: batch-1"),
        ({"name_prefix": "eu-"}, "Matches in other locations: eu-1 (europe-west4-a)"),
        ({"mig": "twin"}, "is ambiguous. It could be: twin"),
        ({"mig": f"{PATH}/eu-1"}, "Near misses: eu-1 (europe-west4-a)"),
    ],
)
def test_an_entry_that_selects_nothing_is_warned_of_once(entry, text, caplog):
    migs = [
        {"name": "b-workers-k8s", "zone": "us-central1-b"},
        {"name": "batch-1"},
        {"name": "eu-1", "zone": "europe-west4-a"},
        {"name": "twin"},
        {"name": "twin", "zone": "us-central1-b"},
    ]
    with rigged(migs, [{**entry, "max": 1}]) as rig:
        rig.run(70)
        assert (rig.fleet.ready, rig.names()) == (True, [])
        (warning,) = warnings(caplog)
        assert text in warning


@pytest.mark.parametrize("short", [True, False])
@pytest.mark.parametrize("omit", [True, False])
def test_every_page_is_read(short, omit):
    migs = [{"name": f"m{n}", "size": n, "paginated": True} for n in range(8)]
    with rigged(
        migs, behaviour={"page_size": 3, "short_pages": short, "omit_empty_arrays": omit}
    ) as rig:
        assert [len(group.instances) for group in rig.fleet.groups()] == list(range(8))


@both_ways
def test_outside_changes_show_within_one_poll(entries):
    with rigged(TWO, entries) as rig:
        rig.emulator.resize("web", 3)
        rig.emulator.update_mig("web", machine_type="n2-standard-8")
        rig.emulator.delete_mig("db")
        rig.run(POLL)
        assert (rig.names(), rig.size("web"), len(rig.ids("web"))) == (["web"], 3, 3)
        assert rig.group("web").template.capacity["cpu"] == 8
        rig.emulator.add_mig(TWO[1])
        rig.run(POLL)
        assert rig.size("db") == 2


def test_a_refresh_prompts_a_poll():
    with rigged(TWO) as rig:
        rig.emulator.resize("web", 3)
        rig.provider.refresh()
        rig.run(1, step=0.25)  # The last poll is too recent at first, and the hint must keep.
        assert rig.size("web") == 3


def test_the_sweep_finds_a_change_that_left_no_trace_on_the_mig():
    with rigged(TWO) as rig:
        (old,) = rig.ids("web")
        rig.emulator.resize("web", 0)
        rig.emulator.resize("web", 1)
        rig.run(RESYNC, step=POLL)
        assert len(rig.ids("web")) == 1
        assert rig.ids("web") != [old]


def test_members_are_read_again_after_an_outage():
    with rigged(TWO) as rig:
        rig.emulator.add_fault(Fault("status"))
        rig.emulator.resize("web", 0)
        rig.emulator.resize("web", 1)
        rig.run(40, step=POLL)
        rig.emulator.clear_faults()
        rig.run(POLL + 1)
        assert rig.ids("web") == [provider_id(rig.emulator.members("web")[0])]


def test_fifty_groups_cost_few_calls_to_start_and_fewer_when_idle():
    # Each zone that has spot VMs costs a call of its own.
    zones = [f"us-central1-{letter}" for letter in "abcf"]
    migs = [{"name": f"m{n}", "size": 2, "zone": zones[n % 4], "spot": True} for n in range(50)]
    with rigged(migs) as rig:
        assert rig.fleet.ready
        assert rig.emulator.calls.total() <= 130
        totals = [rig.emulator.calls.total()]
        for _ in range(66):
            rig.provider.refresh()
            rig.run(10, step=2.5)
            totals.append(rig.emulator.calls.total())
        assert max(after - before for before, after in zip(totals, totals[3:], strict=False)) <= 20
        reads = rig.emulator.calls["listManagedInstances"]
        assert 100 <= reads <= 150


@both_ways
@pytest.mark.parametrize("kind", ["status", "drop", "truncate", "garbage", "empty"])
def test_an_outage_changes_nothing_but_the_age_and_is_one_log_line(entries, kind, caplog):
    with rigged(TWO, entries) as rig:
        before = rig.group("db")
        rig.emulator.add_fault(Fault(kind))
        rig.run(RESYNC + 60, step=30)
        during = rig.group("db")
        assert (during.instances, during.template) == (before.instances, before.template)
        assert "stale: last read at 2026-01-01T00:00:00Z" in during.notes
        assert len(warnings(caplog)) == 1
        rig.emulator.clear_faults()
        rig.run(2 * POLL)
        assert rig.group("db") == before


@pytest.mark.parametrize(
    ("fault", "calm"),
    [(Fault("status"), 100), (Fault("status", "listManagedInstances", **FORBIDDEN), 0)],
)
def test_a_group_that_cannot_be_read_invites_no_drain(fault, calm):
    with rigged(TWO) as rig:
        rig.emulator.add_fault(fault)
        rig.emulator.update_mig("db", base_instance_name="other")  # So that its members are due.
        rig.run(calm, step=POLL)
        assert rig.group("db").min_size == 0
        rig.run(25, step=POLL)
        assert rig.group("db").min_size == 2
        rig.emulator.clear_faults()
        rig.run(2 * POLL)
        assert rig.group("db").min_size == 0


@both_ways
@pytest.mark.parametrize("signs", ["both", "unreachables", "warning", "none"])
def test_an_unreachable_zone_drops_no_group_and_stops_no_other(entries, signs):
    with rigged(TWO, entries, behaviour={"unreachable_signs": signs}) as rig:
        rig.emulator.set_unreachable(["us-central1-b"])
        rig.increase("web", 1)
        rig.run(70)
        assert (rig.size("db"), len(rig.ids("web"))) == (2, 2)


def test_a_listing_that_breaks_halfway_drops_no_group():
    with rigged(TWO, behaviour={"page_size": 1}) as rig:
        rig.emulator.add_fault(Fault("status", "aggregatedList", skip=1))
        for _ in range(70):
            rig.run(1)
            assert rig.names() == ["db", "web"]


@both_ways
@pytest.mark.parametrize("fault", [{}, FORBIDDEN], ids=["outage", "forbidden"])
def test_started_without_compute_engine_it_is_not_ready(entries, fault):
    with rigged(TWO, entries, before=lambda it: it.add_fault(Fault("status", **fault))) as rig:
        rig.run(120, step=POLL)
        assert not rig.fleet.ready
        rig.emulator.clear_faults()
        rig.run(POLL)
        assert (rig.fleet.ready, rig.names()) == (True, ["db", "web"])


def test_an_empty_listing_from_an_unreachable_zone_is_not_the_truth():
    with rigged(TWO[:1], before=lambda it: it.set_unreachable(["us-central1-a"])) as rig:
        rig.run(60)
        assert not rig.fleet.ready


def test_named_groups_work_without_the_right_to_list():
    fault = Fault("status", "aggregatedList", **FORBIDDEN)
    with rigged(TWO, NAMED, before=lambda it: it.add_fault(fault)) as rig:
        rig.emulator.resize("web", 4)
        rig.run(POLL)
        assert (rig.fleet.ready, rig.size("web")) == (True, 4)


@pytest.mark.parametrize(
    ("fault", "cure"), [(FORBIDDEN, "iam-role.yaml"), ({"status": 500}, "tried again")]
)
def test_a_group_with_unreadable_members_is_left_out_until_it_recovers(fault, cure, caplog):
    fault = Fault("status", "listManagedInstances", mig="db", **fault)
    with rigged(TWO, before=lambda it: it.add_fault(fault)) as rig:
        rig.run(60)
        assert (rig.fleet.ready, rig.names()) == (True, ["web"])
        (warning,) = warnings(caplog)
        assert cure in warning
        rig.emulator.clear_faults()
        rig.run(POLL + 1)
        assert rig.names() == ["db", "web"]


@pytest.mark.parametrize("fault", [FORBIDDEN, {"status": 404}, {"status": 500}])
def test_an_unreadable_template_gives_a_node_that_takes_no_pods(fault, caplog):
    fault = Fault("status", "instanceTemplates.get", mig="db", **fault)
    with rigged(TWO, before=lambda it: it.add_fault(fault)) as rig:
        rig.run(60)
        group = rig.group("db")
        assert rig.fleet.ready
        assert (group.template.unschedulable, group.template.allocatable["pods"]) == (True, 0)
        assert group.hourly_price > 0
        assert len(warnings(caplog)) == 1
        rig.emulator.clear_faults()
        rig.run(POLL + 1)
        assert rig.group("db").template.allocatable["pods"] == 110


def test_new_entries_keep_the_state_of_the_groups_that_stay():
    with rigged(TWO, NAMED[:1], operation_time=20, behaviour={"visibility": "done"}) as rig:
        rig.increase("web", 2)
        rig.reconfigure([{"name_regex": ".*", "max": 5, "template": {"labels": {"a": "b"}}}])
        web = rig.group("web")
        assert (rig.names(), web.target_size, web.max_size) == (["db", "web"], 3, 5)
        assert web.template.labels["a"] == "b"
        rig.reconfigure(NAMED[1:])
        assert rig.names() == ["db"]


def test_an_outage_does_not_resolve_an_ambiguous_name():
    twins = [{"name": "web"}, {"name": "web", "zone": "us-central1-b"}]
    with rigged(twins, [{"mig": "web", "max": 1}]) as rig:
        rig.emulator.set_unreachable(["us-central1-a"])
        rig.run(70)
        assert rig.names() == []


@pytest.mark.parametrize(("named", "searched"), [("demo", "1234"), ("1234", "demo")])
def test_a_mig_is_one_group_under_its_projects_number_and_id(named, searched):
    refs = [MigRef(project, "us-central1-a", "web") for project in (named, searched)]
    entries = [GroupEntry(name_prefix="w", max=1), GroupEntry(mig=refs[0].id, max=2)]
    selector = Selector(entries, SearchScope(searched, ("us-central1",)))
    assert selector.select(refs, {"1234": "demo"}) == {refs[0]: entries[1]}


def test_a_project_that_is_given_by_number_has_its_id_in_provider_ids():
    link = f"https://www.googleapis.com/compute/v1/{PATH}/web"
    message = compute_v1.InstanceGroupManager.pb()(name="web", self_link=link)
    assert translate.mig(message, "1234", "us-central1-a").project_id == "demo"


def test_a_proxy_in_the_environment_is_used(monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{free_port()}")
    for exempt in ("127.0.0.1", "nothing"):
        monkeypatch.setenv("no_proxy", exempt)
        with rigged(TWO) as rig:
            assert rig.fleet.ready == (exempt == "127.0.0.1")
