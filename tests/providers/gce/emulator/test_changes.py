"""Growing and shrinking: what is accepted, what is lost, and when reads show it."""

import uuid

import pytest
from google.cloud import compute_v1

REGIONAL = {"region": "us-central1", "redistribution": "NONE"}
STOCK_OUT = "ZONE_RESOURCE_POOL_EXHAUSTED"


def outcome(response):
    """`ok`, the HTTP status of a refused call, or the code of a failed operation."""
    if not response.ok:
        return response.status_code
    return response.json().get("error", {"errors": [{"code": "ok"}]})["errors"][0]["code"]


def causes(rig):
    return [deletion.cause for deletion in rig.emulator.deletions]


@pytest.mark.parametrize("regional", [False, True])
def test_googles_client_grows_waits_and_shrinks(start, regional):
    rig = start(REGIONAL if regional else {}, operation_time=5)
    where = {"project": "demo"} | (
        {"region": "us-central1"} if regional else {"zone": "us-central1-a"}
    )
    prefix = "region_" if regional else ""
    groups = rig.client(getattr(compute_v1, f"{'Region' * regional}InstanceGroupManagersClient"))
    operations = rig.client(
        getattr(compute_v1, f"{'Region' if regional else 'Zone'}OperationsClient")
    )
    mig = where | {"instance_group_manager": "web"}

    def body(verb, instance):
        key = f"{prefix}instance_group_managers_{verb}_instances_request_resource"
        return mig | {key: {"instances": [instance]}}

    started = groups.create_instances_unary(body("create", {"name": "extra"}))
    early = operations.wait(**where, operation=started.name)
    rig.clock.sleep(5)
    late = operations.get(**where, operation=started.name)
    groups.delete_instances_unary(body("delete", rig.listed()["extra"]["instance"]))
    groups.resize_unary(**mig, size=4)

    status = compute_v1.Operation.Status
    assert (early.status, late.status) == (status.RUNNING, status.DONE)
    assert [(c.method, c.names, c.size_before, c.size_after) for c in rig.emulator.changes] == [
        ("createInstances", ("extra",), 2, 3),
        ("deleteInstances", ("extra",), 3, 2),
        ("resize", (), 2, 4),
    ]


def test_a_member_gets_a_vm_then_runs_then_goes(start):
    rig = start({"size": 0}, boot_time=10, delete_time=5)
    seen = []

    def look():
        member = rig.listed()["vm"]
        stable = rig.get()["status"]["isStable"]
        seen.append((member["currentAction"], member.get("instanceStatus"), "id" in member, stable))
        rig.clock.sleep(5)

    rig.create("vm")
    for _ in range(3):
        look()
    rig.delete(*rig.emulator.members("web"))
    look()

    assert seen == [
        ("CREATING", None, False, False),
        ("CREATING", "STAGING", True, False),
        ("NONE", "RUNNING", True, True),
        ("DELETING", "STOPPING", True, False),
    ]
    assert (rig.listed(), rig.get()["status"]["isStable"]) == ({}, True)


@pytest.mark.parametrize("members_lag", [False, True])
@pytest.mark.parametrize(("visibility", "shows_at"), [("accepted", 0), ("done", 3), ("after", 5)])
def test_reads_trail_the_truth(start, visibility, shows_at, members_lag):
    behaviour = {"visibility": visibility, "members_lag": members_lag, "lag": 2}
    rig = start(operation_time=3, behaviour=behaviour)
    listed_at = shows_at + 2 * members_lag

    rig.resize(3)

    assert rig.emulator.target_size("web") == len(rig.emulator.members("web")) == 3
    for second in range(8):
        mig = rig.get()
        assert mig["targetSize"] == 2 + (second >= shows_at)
        assert len(rig.listed()) == 2 + (second >= listed_at)
        assert mig["status"]["isStable"] == (second >= max(3, listed_at))
        rig.clock.sleep(1)


def test_changes_show_in_the_order_they_were_accepted(start):
    rig = start(operation_time=10, behaviour={"visibility": "done"})
    rig.resize(5)
    rig.emulator.resize("web", 1)
    rig.clock.sleep(10)

    assert rig.get()["targetSize"] == len(rig.listed()) == 1


@pytest.mark.parametrize(
    ("switch", "status", "same"),
    [("first", 200, True), ("conflict", 409, False), ("noop", 200, False)],
)
def test_a_repeated_request_is_applied_once(start, switch, status, same):
    rig = start(behaviour={"repeated_request": switch})
    request_id = str(uuid.uuid4())

    first, again = (rig.create(name, requestId=request_id) for name in "ab")

    assert (again.status_code, again.json() == first.json()) == (status, same)
    assert first.json()["clientOperationId"] == request_id
    assert [change.request_id for change in rig.emulator.changes] == [request_id]


def test_malformed_changes_are_refused_and_leave_no_trace(start):
    rig = start()

    responses = [
        rig.resize(3, requestId=str(uuid.UUID(int=0))),
        rig.resize(3, requestId="again"),
        rig.resize(-1),
        rig.resize(None),
        rig.resize(1001),
        rig.create(),
        rig.create("Upper"),
        rig.delete(("us-central1-b", "elsewhere")),
        rig.send("POST", f"{rig.web}/deleteInstances", {"instances": ["bare-name"]}),
        rig.send("POST", f"{rig.web}/deleteInstances", ["not", "an", "object"]),
    ]

    assert {outcome(response) for response in responses} == {400}
    assert not rig.emulator.changes


@pytest.mark.parametrize(
    ("web", "behaviour", "expected"),
    [
        ({"update_type": "PROACTIVE"}, {}, "CONDITION_NOT_MET"),
        ({"update_type": "PROACTIVE"}, {"create_precondition": "narrow"}, "CONDITION_NOT_MET"),
        ({"autoscaler": True}, {"precondition_error": "http"}, 412),
        ({"region": "us-central1"}, {}, "CONDITION_NOT_MET"),
        ({"region": "us-central1"}, {"create_precondition": "narrow"}, "ok"),
        ({"base_instance_name": "vm-#"}, {}, 409),
        ({"base_instance_name": "vm-#"}, {"duplicate_name_error": "operation"}, "ALREADY_EXISTS"),
    ],
)
def test_preconditions_of_creating_by_name(start, web, behaviour, expected):
    rig = start(web, behaviour=behaviour)

    assert outcome(rig.create("fresh", "vm-1")) == expected
    assert rig.emulator.target_size("web") == (4 if expected == "ok" else 2)


@pytest.mark.parametrize(
    ("form", "expected"), [("http", 400), ("conflict", 409), ("operation", "INVALID")]
)
def test_without_the_skip_flag_one_stranger_fails_the_whole_deletion(start, form, expected):
    rig = start(behaviour={"invalid_member_error": form})

    response = rig.delete(*rig.emulator.members("web"), ("us-central1-a", "stranger"), skip=False)

    assert (outcome(response), causes(rig)) == (expected, [])


def test_with_the_skip_flag_each_bad_entry_gets_a_warning(start):
    rig = start(REGIONAL | {"size": 3}, delete_time=10)
    going, misplaced, good = rig.emulator.members("web")
    rig.delete(going)

    operation = rig.delete(going, (good.zone, misplaced.name), good).json()

    assert [warning["data"][0]["value"] for warning in operation["warnings"]] == [
        f"projects/demo/zones/{going.zone}/instances/{going.name}",
        f"projects/demo/zones/{good.zone}/instances/{misplaced.name}",
    ]
    assert (rig.emulator.changes[-1].names, rig.get()["targetSize"]) == ((good.name,), 1)


def test_a_shrinking_resize_can_take_a_working_vm_before_a_failed_member(start):
    rig = start()
    rig.emulator.update_mig("web", spot=True, creation_error=STOCK_OUT)
    rig.resize(3)

    rig.resize(2)

    assert [(d.cause, d.had_vm) for d in rig.emulator.deletions] == [("resize", True)]


@pytest.mark.parametrize(("policy", "extra"), [("PROACTIVE", ["redistribution"]), ("NONE", [])])
def test_redistribution_deletes_a_vm_that_nobody_named(start, policy, extra):
    rig = start({"region": "us-central1", "size": 6, "redistribution": policy})

    rig.delete(*(m for m in rig.emulator.members("web") if m.zone == "us-central1-a"))

    assert (causes(rig), rig.get()["targetSize"]) == (["named", "named", *extra], 4)


def test_a_stock_out_lasts_until_it_is_cleared(start):
    rig = start({"creation_error": STOCK_OUT})
    rig.create("vm")
    rig.clock.sleep(3600)

    member = rig.listed()["vm"]
    assert member["lastAttempt"]["errors"]["errors"][0]["code"] == STOCK_OUT
    assert (member["currentAction"], "id" in member) == ("CREATING", False)
    assert not rig.get()["status"]["isStable"]
    rig.emulator.update_mig("web", creation_error=None)
    assert "lastAttempt" not in rig.listed()["vm"]
    assert rig.get()["status"]["isStable"]


def test_a_failing_member_can_change_zone_and_keep_its_error(start):
    web = REGIONAL | {"target_shape": "ANY", "creation_error": STOCK_OUT, "size": 0}
    rig = start(web, behaviour={"retry_in_another_zone": True, "errors_linger": True})
    rig.create("vm")
    before = rig.listed()["vm"]

    rig.emulator.update_mig("web", creation_error=None)

    after = rig.listed()["vm"]
    assert after["instance"] != before["instance"]
    assert (after["instanceStatus"], "lastAttempt" in after) == ("RUNNING", True)


def test_a_queued_member_has_an_id_but_no_url_or_vm(start):
    rig = start({"queued": True, "size": 0})
    rig.create("vm")

    member = rig.listed()["vm"]

    assert (member["instanceStatus"], "id" in member, "instance" in member) == (
        "PENDING",
        True,
        False,
    )
    assert not rig.emulator.members("web")[0].has_vm


@pytest.mark.parametrize("deletable", [False, True])
def test_a_member_without_a_url(start, deletable):
    behaviour = {"url_before_vm": False, "delete_without_url": deletable}
    rig = start(REGIONAL, boot_time=10, behaviour=behaviour)
    rig.create("vm")
    assert "instance" not in rig.listed()["vm"]

    rig.delete(("us-central1-f", "vm"))

    assert [d.had_vm for d in rig.emulator.deletions] == [False] * deletable


def test_growth_draws_on_the_standby_pool_and_refills_it(start):
    pool = {"stopped": 1, "suspended": 1, "standby_mode": "SCALE_OUT_POOL", "standby_delay": 30}
    rig = start({"size": 0} | pool)
    suspended = rig.emulator.members("web")[1].name

    rig.resize(1)

    assert [m["instanceStatus"] for m in rig.listed().values()].count("RUNNING") == 2
    rig.clock.sleep(30)
    statuses = {name: member["instanceStatus"] for name, member in rig.listed().items()}
    assert statuses.pop(suspended) == "RUNNING"
    assert sorted(statuses.values()) == ["SUSPENDED", "TERMINATED"]
    assert [rig.get()[f"target{kind}Size"] for kind in ("", "Stopped", "Suspended")] == [1, 1, 1]


def test_gces_autoscaler_undoes_or_refuses_a_resize(start):
    rig = start({"autoscaler": True})

    assert (outcome(rig.resize(5)), rig.get()["targetSize"]) == ("ok", 5)
    rig.clock.sleep(2)
    assert rig.get()["targetSize"] == 2
    rig.emulator.configure(autoscaler_overrides=False)
    assert outcome(rig.resize(5)) == 412
    assert outcome(start(REGIONAL | {"autoscaler": True}).resize(5)) == 412


def test_overlapping_changes_can_be_refused(start):
    rig = start(operation_time=5, behaviour={"refuse_overlapping": True})
    rig.resize(3)

    assert rig.resize(4).json()["error"]["errors"][0]["reason"] == "resourceNotReady"
    rig.clock.sleep(5)
    assert outcome(rig.resize(4)) == "ok"


@pytest.mark.parametrize("switch", [False, True])
def test_side_effects_that_may_or_may_not_happen(start, switch):
    rig = start(behaviour={"fingerprint_follows_size": switch, "names_are_stateful": switch})
    before = rig.get()

    rig.create("vm")

    assert (rig.get()["fingerprint"] != before["fingerprint"]) == switch
    assert rig.get()["status"]["stateful"]["hasStatefulConfig"] == switch


def test_an_operation_is_forgotten_after_an_hour(start):
    rig = start()
    path = f"zones/us-central1-a/operations/{rig.resize(3).json()['name']}"
    assert rig.get(path)["status"] == "DONE"

    rig.clock.sleep(3601)

    assert rig.send("GET", path).status_code == 404


def test_a_group_deleted_in_mid_change_can_come_back(start):
    rig = start(boot_time=10, operation_time=5, behaviour={"visibility": "done"})
    rig.create("vm")

    rig.emulator.delete_mig("web")

    assert (rig.send("GET", rig.web).status_code, causes(rig)) == (404, ["outside"] * 3)
    rig.emulator.add_mig({"name": "web"})
    assert outcome(rig.create("vm")) == "ok"
    rig.clock.sleep(60)
    assert [(m.name, m.running) for m in rig.emulator.members("web")] == [("vm", True)]
