"""The report is true of the emulator, however that is set, and finds risk where there is risk."""

import contextlib
import json
import typing

import pytest

from cloudprovider.errors import UnavailableError
from providers.gce.compute import fields
from providers.gce.emulator import Behaviour, Fault, Fleet, Report
from providers.gce.emulator.operations import Operations
from providers.gce.selftest.checks import CHECKS
from providers.gce.selftest.scratch import Scratch
from tests.providers.gce.scaling.walk import walk
from tests.support.rig import rigged
from tests.support.selftest import WEB, selftesting

DEFAULTS = Behaviour().model_dump()
SWITCHES = [each.switch for each in CHECKS.values() if each.switch]
SLOW = {"operation_time": 20, "boot_time": 300}
LATE = ("visibility", "members_lag")
MIGS = [WEB, {"name": "wide", "region": "us-central1"}]
# Switches that cannot hide each other share a run.
SETTINGS = [
    {"members_lag": True, "repeated_request": "conflict", "region_quotas": "warning"},
    {"visibility": "after", "repeated_request": "noop", "region_quotas": "absent"},
    {"visibility": "after", "members_lag": True, "region_quotas": "error"},
    {"visibility": "done", "stable_before_shown": True, "field_mask_header": False},
    {"hides_running_operations": True, "field_mask_header": "refuse", "e2_quota": "E2_CPUS"},
    {"fingerprint_follows_size": True, "refuse_overlapping": True, "in_use_error": "operation"},
    {"names_are_stateful": True, "duplicate_name_error": "operation", "omit_architecture": True},
    {"busy_name_error": "not_ready", "permission_test": "absent", "omit_empty_arrays": False},
    {"regional_in_aggregated": False, "permission_test": "forbidden"},
    {"omit_target_status": True, "omit_accelerators": True, "short_pages": True},
]
HAZARDS = {
    "forgets_request_ids": {"forgets_request_ids": True},
    "skipping_lowers_size": {"skipping_lowers_size": True},
    "stable_means_shown": {"stable_before_shown": True, "visibility": "done", "members_lag": True},
    "others_can_tell": {"hides_running_operations": True, "members_lag": True, "lag": 10},
    "lag": {"visibility": "after", "lag": 25},
}


def values_of(annotation):
    if annotation is bool:
        return {True, False}
    parts = typing.get_args(annotation)
    return set().union(*map(values_of, parts)) if parts else {annotation}


@pytest.mark.parametrize("switch", SWITCHES)
def test_each_value_of_a_switch_has_an_answer_and_a_run_here(switch):
    tried = {(DEFAULTS | each)[switch] for each in (*SETTINGS, *HAZARDS.values())}
    assert (
        set(CHECKS[switch].answers) == values_of(Behaviour.model_fields[switch].annotation) == tried
    )
    assert next(iter(CHECKS[switch].answers)) == DEFAULTS[switch]


@pytest.mark.parametrize("settings", SETTINGS, ids=lambda each: ",".join(each))
def test_each_switch_is_reported_as_it_is_set(settings):
    truth = DEFAULTS | settings
    with selftesting(MIGS, behaviour=truth) as site:
        assert site.run(), site.lines
        assert site.is_clean
    unseen = {"e2_quota"} if "region_quotas" in settings else set()
    unseen |= {"stable_before_shown"} if settings.keys().isdisjoint(LATE) else set()
    seen = site.document["switches"]
    assert {name: seen.get(name) for name in SWITCHES} == {
        name: None if name in unseen else truth[name] for name in SWITCHES
    }
    assert site.results("differs") == settings.keys() & set(SWITCHES)
    assert site.document["rules_at_risk"] == []


@pytest.mark.parametrize("visibility", ["accepted", "done"])
def test_the_emulator_takes_its_delays_and_switches_from_a_report(visibility):
    times = {"operation_time": 3, "boot_time": 30, "delete_time": 40, "template_time": 5}
    times |= {"mig_insert_time": 23, "mig_delete_time": 77}  # The slowest on record.
    behaviour = {"lag": 4, "members_lag": True, "usage_lag": 20, "repeated_request": "noop"}
    behaviour["visibility"] = visibility
    with selftesting(behaviour=DEFAULTS | behaviour, **times) as site:
        assert site.run()
    assert site.clock.monotonic() < 300
    assert site.results("not_seen") == {"regional_in_aggregated"}
    own = Fleet(migs=[WEB], boot_time=1, behaviour={"page_size": 7, "repeated_request": "conflict"})
    fleet = Report.model_validate(site.document).over(own)
    assert fleet.model_dump(include=set(times)) == pytest.approx(times, abs=0.6)
    seen = fleet.behaviour.model_dump(include={*behaviour, "page_size"})
    assert seen == pytest.approx(behaviour | {"page_size": 7}, abs=0.6)
    assert fleet.migs == own.migs


def test_what_is_over_at_once_is_not_seen_and_sets_no_switch():
    times = dict.fromkeys(("operation_time", "boot_time", "mig_insert_time"), 0)
    with selftesting(MIGS, behaviour=DEFAULTS, **times) as site:
        assert site.run()
        assert site.is_clean
    quick = {"visibility", "stable_before_shown", "hides_running_operations", "busy_name_error"}
    assert site.results("not_seen") == quick | {"refuse_overlapping", "cancel"}
    assert quick.isdisjoint(site.document["switches"])


def size_falls_back(report):
    with rigged([WEB], behaviour=report["switches"], operation_time=1) as rig:
        rig.increase("web", 1)
        for _ in range(30):
            rig.run(1)
            assert rig.size("web") == 3, "a read is behind"


def two_replicas(report):
    """The first swaps a VM for one that is yet to boot. The second must not take another."""
    switches, entries = report["switches"], [{"mig": "web", "min": 2, "max": 9}]
    is_late = switches["visibility"] == "done"
    with rigged([WEB | {"size": 3}], entries, behaviour=switches, **SLOW) as rig:
        other, (first, second, _) = rig.replica(), rig.ids("web")
        if not is_late:  # With all members idle, an unstable MIG would give the change away.
            rig.increase("web", 1)
            rig.run(25)
        rig.increase("web", 1)
        rig.delete("web", first)
        rig.clock.sleep(21 * is_late)
        with contextlib.suppress(UnavailableError):
            other.delete("web", second)
        assert rig.emulator.changes[-1].running_after == 2, "went below min"


@pytest.mark.parametrize(
    ("check", "rule", "serve", "breach"),
    [
        ("forgets_request_ids", 2, lambda _: walk(3000), "applied twice"),
        ("skipping_lowers_size", 1, lambda _: walk(3000), "lost a VM"),
        ("stable_means_shown", 2, two_replicas, "went below min"),
        ("others_can_tell", 2, two_replicas, "went below min"),
        ("lag", 4, size_falls_back, "a read is behind"),
    ],
    ids=HAZARDS,
)
def test_a_rule_is_at_risk_where_the_server_breaks_it(
    check, rule, serve, breach, tmp_path, monkeypatch
):
    with selftesting(behaviour=DEFAULTS | HAZARDS[check]) as site:
        site.run()
        assert site.is_clean
    assert (site.results("at_risk"), site.document["rules_at_risk"]) == ({check}, [rule])
    assert site.document["switches"].items() >= HAZARDS[check].items()
    (tmp_path / "report.json").write_text(json.dumps(site.document))
    monkeypatch.setenv("SELFTEST_REPORT", str(tmp_path / "report.json"))
    with pytest.raises(AssertionError, match=breach):
        serve(site.document)


@pytest.mark.parametrize("visibility", ["accepted", "done"])
def test_two_replicas_keep_the_rule_without_those_hazards(visibility):
    two_replicas(
        {"switches": DEFAULTS | {"visibility": visibility, "members_lag": True, "lag": 10}}
    )


def test_a_lag_just_within_the_servers_wait_is_no_risk():
    with selftesting(behaviour=DEFAULTS | {"visibility": "after", "lag": 14}) as site:
        assert site.run()
    assert site.document["rules_at_risk"] == []
    size_falls_back(site.document)


def test_a_change_that_never_shows_in_time_is_a_risk_although_the_run_ends_there():
    with selftesting(behaviour=DEFAULTS) as site:
        site.on_line["Adding a VM by name"] = lambda: site.cloud.configure(
            members_lag=True, lag=450
        )
        site.on_line["Cannot go on"] = lambda: site.cloud.configure(members_lag=False)
        site.slow_down(5)
        assert not site.run()
        assert site.is_clean
    assert (site.results("at_risk"), site.results("failed")) == ({"lag"}, {"grow_by_name"})


@pytest.mark.parametrize(
    ("is_replaced", "checks"), [(False, {"only_named"}), (True, {"only_named", "only_ordered"})]
)
def test_a_member_that_comes_or_goes_unasked_is_a_risk(is_replaced, checks):
    def lose_one():
        site.cloud.end_run(site.plan.ref.name, site.cloud.members(site.plan.ref.name)[-1].name)

    with selftesting(behaviour=DEFAULTS | {"run_limit_lowers_size": not is_replaced}) as site:
        site.on_line["Sending an old"] = lose_one
        assert not site.run()
        assert site.is_clean
    assert site.results("at_risk") == checks


def test_a_read_that_goes_back_is_a_risk_but_no_lost_member(monkeypatch):
    members, stale = Scratch.members, []
    monkeypatch.setattr(Scratch, "members", lambda self: stale.pop() if stale else members(self))
    with selftesting(behaviour=DEFAULTS) as site:
        site.on_line["Sending an old"] = lambda: stale.append({})
        assert site.run()
    assert site.results("at_risk") == {"reads_advance"}


@pytest.mark.parametrize("step", ["Adding a VM by a resize", "Sending an old", "Deleting that VM"])
def test_what_a_person_does_to_the_mig_is_no_risk(step):
    with selftesting(behaviour=DEFAULTS) as site:
        site.on_line[step] = lambda: site.cloud.resize(site.plan.ref.name, 0)
        site.slow_down(2)
        assert not site.run()
        assert site.is_clean
    assert site.results("at_risk") == set()
    assert any("someone else" in each for each in site.lines)


@pytest.mark.parametrize(
    ("step", "fault", "check", "result"),
    [
        ("Ordering", Fault("skip", times=1), "cancel", "failed"),
        ("Adding", Fault("status", "createInstances", status=412), "grow_by_name", "failed"),
        ("Sending", Fault("operation_error", times=1), "forgets_request_ids", "not_seen"),
        ("Sending", Fault("status", "createInstances"), "forgets_request_ids", "not_seen"),
        ("Deleting that", Fault("operation_error", times=2), "skipping_lowers_size", "not_seen"),
    ],
)
def test_a_call_that_fails_proves_neither_safety_nor_risk(step, fault, check, result):
    hazard = {check: True} if check in HAZARDS else {}
    with selftesting(behaviour=DEFAULTS | hazard) as site:
        site.on_line[step] = lambda: site.cloud.add_fault(fault)
        assert not site.run()
        assert site.is_clean
    assert check in site.results(result)
    assert site.results("at_risk") == set()


def test_checks_that_have_no_switch_can_differ_too(monkeypatch):
    monkeypatch.setattr(fields, "ALL_MIGS", fields.ALL_MIGS.replace("fingerprint", "zone"))
    monkeypatch.setattr("providers.gce.emulator.templates.Template.has_run_limit", False)
    render = Operations.render
    monkeypatch.setattr(Operations, "render", lambda *e: render(*e) | {"clientOperationId": ""})
    with selftesting(behaviour=DEFAULTS | {"usage_lag": 90}) as site:
        fault = Fault("status", "deleteInstances", status=400, times=2)
        site.on_line["Deleting that VM"] = lambda: site.cloud.add_fault(fault)
        site.slow_down(0.5)
        assert site.run(), site.lines
    differing = {"list", "run_limit", "usage_lag", "skipped_member", "operation_fields"}
    assert (site.results("differs"), site.results("at_risk")) == (differing, set())
    assert "usage_lag" not in site.document["switches"]


def test_a_list_that_never_shows_the_size_is_a_risk(monkeypatch):
    monkeypatch.setattr(fields, "ALL_MIGS", fields.ALL_MIGS.replace("targetSize,", "zone,"))
    with selftesting(behaviour=DEFAULTS) as site:
        assert site.run()
    assert site.results("at_risk") == {"lag"}
