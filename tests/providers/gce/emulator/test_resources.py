"""Inserting and deleting templates and groups, and the lists that go with that."""

import uuid

import pytest
from google.cloud import compute_v1

from providers.gce.emulator import Fault
from tests.providers.gce.emulator.conftest import REGION, ZONE
from tests.providers.gce.emulator.copies import (
    MIGS,
    TEMPLATES,
    finish,
    insert_mig,
    insert_template,
    make,
)

WHERE = {"project": "demo", "zone": "us-central1-a"}
IN_USE = {
    "http": "resourceInUseByAnotherResource",
    "operation": "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE",
}
CHANGES = {
    "instanceTemplates.insert": lambda rig, **query: insert_template(rig, "other", **query),
    "instanceTemplates.delete": lambda rig, **q: rig.send("DELETE", f"{TEMPLATES}/copy", **q),
    "insert": lambda rig, **query: insert_mig(rig, **query),
    "delete": lambda rig, **query: rig.send("DELETE", f"{MIGS}/spare", **query),
}


@pytest.fixture
def rig(start):
    """Ready for each of CHANGES."""
    rig = start(migs=[{"name": "spare"}])
    finish(rig, insert_template(rig))
    return rig


def existing(rig):
    return {*rig.emulator.migs(), *rig.emulator.templates()}


def test_googles_client_makes_and_deletes_both_in_their_real_times(start):
    rig = start()
    templates = rig.client(compute_v1.InstanceTemplatesClient)
    groups = rig.client(compute_v1.InstanceGroupManagersClient)
    everywhere = rig.client(compute_v1.GlobalOperationsClient)
    zonal = rig.client(compute_v1.ZoneOperationsClient)

    def ends_after(seconds, started):
        client, where = (zonal, WHERE) if started.zone else (everywhere, {"project": "demo"})
        for step, status in ((seconds - 0.5, "RUNNING"), (0.5, "DONE")):
            rig.clock.sleep(step)
            assert client.get(**where, operation=started.name).status.name == status
        return started.operation_type

    copy = templates.get(project="demo", instance_template="web-v1")
    copy.name = "copy"
    mig = {"name": "made", "target_size": 1, "instance_template": f"{TEMPLATES}/copy"}
    types = [
        ends_after(1, templates.insert_unary(project="demo", instance_template_resource=copy)),
        ends_after(20, groups.insert_unary(**WHERE, instance_group_manager_resource=mig)),
        ends_after(70, groups.delete_unary(**WHERE, instance_group_manager="made")),
        ends_after(1, templates.delete_unary(project="demo", instance_template="copy")),
    ]

    assert types == [
        "compute.instanceTemplates.insert",
        "compute.instanceGroupManagers.insert",
        "compute.instanceGroupManagers.delete",
        "delete",
    ]
    assert {each.operation_type for each in zonal.list(**WHERE)} == set(types[1:3])
    assert existing(rig) == {"web", "web-v1"}
    assert [(c.method, c.mig, c.size_before, c.size_after) for c in rig.emulator.changes] == [
        ("instanceTemplates.insert", "copy", 0, 0),
        ("insert", "made", 0, 1),
        ("delete", "made", 1, 0),
        ("instanceTemplates.delete", "copy", 0, 0),
    ]


def test_a_template_is_served_back_whole(start):
    raw = {"future": {"a": [1]}, "disks": [{"initializeParams": {"novel": True}}]}
    rig = start({"template_properties": raw, "template_labels": {"team": "a"}})
    rig.clock.sleep(60)
    insert_template(rig)

    base, copy = rig.get(f"{TEMPLATES}/web-v1"), rig.get(f"{TEMPLATES}/copy")

    properties = copy["properties"]
    assert properties == base["properties"]
    assert (properties["future"], properties["labels"]) == ({"a": [1]}, {"team": "a"})
    assert properties["disks"][0]["initializeParams"].keys() == {"sourceImage", "novel"}
    assert copy["description"] == "ours"
    assert all(copy[key] != base[key] for key in ("id", "selfLink", "creationTimestamp"))
    assert rig.emulator.templates()["copy"] == copy


def test_templates_are_listed_by_filter_and_page(start):
    rig = start(behaviour={"page_size": 1})
    for name in ("migscaler-b", "migscaler-a"):
        insert_template(rig, name)
    request = {"project": "demo", "filter": "name eq migscaler-.*"}

    listed = rig.client(compute_v1.InstanceTemplatesClient).list(request)

    assert [[each.name for each in page.items] for page in listed.pages] == [
        ["migscaler-a"],
        ["migscaler-b"],
    ]
    assert rig.get(TEMPLATES, fields="items(name)") == {"items": [{"name": "migscaler-a"}]}


@pytest.mark.parametrize(
    ("name", "properties", "outcome"),
    [
        ("web-v1", {}, "alreadyExists"),
        ("x" * 64, {}, "invalid"),
        ("copy", {"disks": "none"}, "invalid"),
        ("copy", {"machineType": None}, "required"),
        ("copy", {"machineType": f"{ZONE}/machineTypes/e2-small"}, "INTERNAL_ERROR"),
    ],
)
def test_a_refused_template_leaves_nothing(start, name, properties, outcome):
    rig = start()

    assert finish(rig, insert_template(rig, name, properties)) == outcome
    assert (existing(rig), rig.emulator.changes) == ({"web", "web-v1"}, [])


@pytest.mark.parametrize(
    ("fields", "outcome"),
    [
        ({"name": "web"}, "alreadyExists"),
        ({"targetSize": None}, "required"),
        ({"baseInstanceName": "x" * 59}, "invalid"),
        ({"versions": []}, "invalid"),
        ({"versions": [{"instanceTemplate": f"{TEMPLATES}/gone"}]}, "notFound"),
        ({"updatePolicy": {"instanceRedistributionType": "NONE"}}, "invalid"),
        ({"distributionPolicy": {"targetShape": "ANY"}}, "invalid"),
    ],
)
def test_a_refused_group_leaves_nothing(start, fields, outcome):
    rig = start()

    assert (make(rig, **fields), rig.emulator.migs()) == (outcome, ["web"])


def test_a_group_shows_what_it_was_given(start):
    rig = start({"health_check": "up", "target_pools": ["lb"], "named_ports": {"http": 80}})
    base = rig.get()
    fields = {key: base[key] for key in ("autoHealingPolicies", "targetPools", "namedPorts")} | {
        "description": "ours",
        "baseInstanceName": "vm",
        "allInstancesConfig": {"properties": {"metadata": {"a": "b"}, "labels": {"c": "d"}}},
        "instanceLifecyclePolicy": {"defaultActionOnFailure": "DO_NOTHING", "novel": "YES"},
    }
    make(rig, **fields)

    made = rig.get(f"{MIGS}/made")

    assert base["targetPools"][0].endswith(f"/{REGION}/targetPools/lb")
    assert {key: made[key] for key in fields} == fields
    assert made["creationTimestamp"] > base["creationTimestamp"]
    assert made in rig.get(MIGS)["items"]
    assert made in rig.get("aggregated/instanceGroupManagers")["items"][ZONE][MIGS.split("/")[2]]


@pytest.mark.parametrize(
    ("form", "taken"), [("conflict", "alreadyExists"), ("not_ready", "resourceNotReady")]
)
def test_what_is_being_made_or_deleted_is_not_ready(start, form, taken):
    rig = start(behaviour={"busy_name_error": form})

    def attempts():
        resize = rig.send("POST", f"{MIGS}/made/resize", size=1)
        calls = (resize, rig.send("DELETE", f"{MIGS}/made"), insert_mig(rig))
        return [finish(rig, each) for each in calls]

    template = insert_template(rig)
    assert finish(rig, insert_mig(rig)) == "resourceNotReady"
    finish(rig, template)
    for change in (insert_mig, lambda rig: rig.send("DELETE", f"{MIGS}/made")):
        started = change(rig)
        assert attempts() == ["resourceNotReady", "resourceNotReady", taken]
        assert not rig.get(f"{MIGS}/made")["status"]["isStable"]
        assert finish(rig, rig.send("DELETE", f"{TEMPLATES}/copy")) == IN_USE["http"]
        assert finish(rig, started) == "ok"
    assert finish(rig, insert_mig(rig)) == "ok"


def test_a_new_group_may_show_only_after_its_operation(rig):
    rig.emulator.configure(visibility="after", lag=5)

    finish(rig, insert_mig(rig))
    early = rig.send("GET", f"{MIGS}/made").status_code, len(rig.get(MIGS)["items"])
    rig.clock.sleep(5)

    assert early == (404, 2)
    assert rig.get(f"{MIGS}/made") in rig.get(MIGS)["items"]


def test_deleting_a_group_takes_every_member_and_says_so(start):
    rig = start({"stopped": 1})
    names = tuple(member.name for member in rig.emulator.members("web"))

    assert finish(rig, rig.send("DELETE", rig.web)) == "ok"

    (change,) = rig.emulator.changes
    assert (change.names, change.size_before, change.running_before) == (names, 3, 2)
    assert [each.cause for each in rig.emulator.deletions] == ["group"] * 3
    assert (rig.emulator.vms(), existing(rig)) == ([], {"web-v1"})


@pytest.mark.parametrize("form", IN_USE)
def test_what_is_in_use_cannot_be_deleted(start, form):
    rig = start({"backend_service": "lb"}, behaviour={"in_use_error": form})

    template, group = rig.send("DELETE", f"{TEMPLATES}/web-v1"), rig.send("DELETE", rig.web)

    assert (finish(rig, template), finish(rig, group)) == (IN_USE[form], IN_USE[form])
    assert (existing(rig), len(rig.emulator.vms())) == ({"web", "web-v1"}, 2)


@pytest.mark.parametrize("method", CHANGES)
@pytest.mark.parametrize(
    ("form", "outcome"), [("first", "ok"), ("noop", "ok"), ("conflict", "alreadyExists")]
)
def test_a_change_whose_reply_was_lost_is_not_applied_again(rig, method, form, outcome):
    rig.emulator.configure(repeated_request=form)
    rig.emulator.add_fault(Fault("status", method=method, applied=True, times=1))
    request_id, before = str(uuid.uuid4()), existing(rig)

    lost = CHANGES[method](rig, requestId=request_id)
    rig.clock.sleep(100)

    assert lost.status_code == 503
    assert finish(rig, CHANGES[method](rig, requestId=request_id)) == outcome
    assert [(c.method, c.request_id) for c in rig.emulator.changes[1:]] == [(method, request_id)]
    assert len(existing(rig) ^ before) == 1


@pytest.mark.parametrize("method", CHANGES)
@pytest.mark.parametrize(
    ("kind", "outcome"), [("status", "backendError"), ("operation_error", "BACKEND_ERROR")]
)
def test_a_change_that_a_fault_fails_has_no_effect(rig, method, kind, outcome):
    name = {"insert": "made", "delete": "spare", "instanceTemplates.insert": "other"}
    rig.emulator.add_fault(Fault(kind, method=method, mig=name.get(method, "copy")))
    before = existing(rig)

    assert finish(rig, CHANGES[method](rig)) == outcome
    assert existing(rig) == before


@pytest.mark.parametrize(
    ("name", "verb", "path"),
    [
        ("instanceTemplates.create", "POST", TEMPLATES),
        ("instanceTemplates.delete", "DELETE", f"{TEMPLATES}/web-v1"),
        ("instanceTemplates.list", "GET", TEMPLATES),
        ("instanceGroupManagers.create", "POST", MIGS),
        ("instanceTemplates.useReadOnly", "POST", MIGS),
        ("instanceGroupManagers.delete", "DELETE", f"{MIGS}/web"),
        ("globalOperations.get", "GET", "global/operations/any"),
        ("machineTypes.list", "GET", f"{ZONE}/machineTypes"),
        ("backendServices.list", "GET", "aggregated/backendServices"),
    ],
)
def test_each_call_needs_its_permission(start, name, verb, path):
    denied, held = f"compute.{name}", "compute.instances.get"
    rig = start(denied_permissions=[denied])

    reply = rig.send(verb, path)
    test = f"/compute/beta/projects/demo/{rig.web}/testIamPermissions"

    assert (reply.status_code, denied in reply.text) == (403, True)
    assert rig.send("POST", test, {"permissions": [denied, held]}).json() == {"permissions": [held]}


@pytest.mark.parametrize(
    ("account", "outcome"), [(None, "ok"), ("nodes@demo.test", "SERVICE_ACCOUNT_ACCESS_DENIED")]
)
def test_a_service_account_needs_act_as(start, account, outcome):
    rig = start({"service_account": account}, denied_permissions=["iam.serviceAccounts.actAs"])

    assert make(rig) == outcome


@pytest.mark.parametrize("metric", ["INSTANCE_GROUP_MANAGERS", "INSTANCE_GROUPS"])
def test_groups_count_against_their_quotas_until_they_are_gone(start, metric):
    rig = start(quotas=[{"metric": metric, "limit": 2, "used": 1}])

    assert {"metric": metric, "limit": 2, "usage": 2} in rig.get(REGION)["quotas"]
    assert make(rig) == "QUOTA_EXCEEDED"
    deletion = rig.send("DELETE", rig.web)
    rig.emulator.configure(insert_quota_error="http")
    assert finish(rig, insert_mig(rig)) == "quotaExceeded"
    finish(rig, deletion)
    assert finish(rig, insert_mig(rig)) == "ok"


def test_templates_count_against_the_projects_quota(start):
    rig = start(quotas=[{"metric": "INSTANCE_TEMPLATES", "limit": 2}])

    outcomes = [finish(rig, insert_template(rig, name)) for name in "ab"]

    assert outcomes == ["ok", "QUOTA_EXCEEDED"]
    listed = rig.get("/compute/v1/projects/demo")["quotas"]
    assert {"metric": "INSTANCE_TEMPLATES", "limit": 2, "usage": 2} in listed


def test_a_zone_lists_only_the_machine_types_that_it_has(start):
    rig = start(missing_machines={"us-central1-a": ["c3", "n2-standard-8"]})
    client = rig.client(compute_v1.MachineTypesClient)

    here, there = (
        {each.name for each in client.list({"project": "demo", "zone": zone, "max_results": 200})}
        for zone in ("us-central1-a", "us-central1-b")
    )

    assert there - here == {"n2-standard-8", *(name for name in there if name.startswith("c3-"))}
    assert {"c3d-standard-4", "n2-standard-4"} < here
    assert rig.send("GET", f"{ZONE}/machineTypes/c3-standard-4").status_code == 404


def test_backend_services_name_instance_groups(start):
    inner = {"name": "inner", "backend_service": "ilb", "regional_backend_service": True}
    rig = start({"backend_service": "lb"}, [inner, {"name": "plain"}], behaviour={"page_size": 1})

    scopes = rig.client(compute_v1.BackendServicesClient).aggregated_list(project="demo")

    assert [
        (scope, backend.group)
        for scope, each in scopes
        for service in each.backend_services
        for backend in service.backends
    ] == [
        ("global", rig.get()["instanceGroup"]),
        (REGION, rig.get(f"{MIGS}/inner")["instanceGroup"]),
    ]


@pytest.mark.parametrize("key", ["stateful", "per_instance_configs"])
def test_a_stateful_group_says_so(start, key):
    group = start({key: True}).get()

    assert group["status"]["stateful"]["hasStatefulConfig"]
    assert ("statefulPolicy" in group) == (key == "stateful")
