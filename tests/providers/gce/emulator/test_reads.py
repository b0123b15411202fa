"""Groups, members, templates and machines, through Google's client and on the wire."""

import pytest
from google.api_core import exceptions
from google.cloud import compute_v1

from providers.gce.emulator import machines

HERE = {"project": "demo", "zone": "us-central1-a"}


def test_googles_client_follows_a_group_to_its_machine_and_image(start):
    rig = start({"machine_type": "g2-standard-4", "metadata": {"kube-env": "A: b"}})

    groups = rig.client(compute_v1.InstanceGroupManagersClient)
    mig = groups.get(**HERE, instance_group_manager="web")
    members = list(groups.list_managed_instances(**HERE, instance_group_manager="web"))
    properties = (
        rig.client(compute_v1.InstanceTemplatesClient)
        .get(project="demo", instance_template=mig.instance_template.rpartition("/")[2])
        .properties
    )
    machine = rig.client(compute_v1.MachineTypesClient).get(
        **HERE, machine_type=properties.machine_type
    )
    images = rig.client(compute_v1.ImagesClient)
    image = images.get_from_family(project="cos-cloud", family="cos-stable")

    assert (mig.target_size, mig.status.is_stable) == (2, True)
    assert [(m.instance_status, m.current_action) for m in members] == [("RUNNING", "NONE")] * 2
    assert [(item.key, item.value) for item in properties.metadata.items] == [("kube-env", "A: b")]
    assert (machine.guest_cpus, machine.memory_mb) == (4, 16384)
    assert machine.accelerators[0].guest_accelerator_type == "nvidia-l4"
    assert images.get(project="cos-cloud", image=image.name).disk_size_gb == 10


def test_a_regional_group_is_only_in_the_regional_collection(start):
    project, zones = "example.com:acme", ["us-central1-b", "us-central1-f"]
    rig = start(
        {"project": project, "region": "us-central1", "zones": zones, "regional_template": True}
    )
    where = {"project": project, "region": "us-central1"}

    (mig,) = rig.client(compute_v1.RegionInstanceGroupManagersClient).list(**where)
    template = rig.client(compute_v1.RegionInstanceTemplatesClient).get(
        **where, instance_template="web-v1"
    )
    region = rig.client(compute_v1.RegionsClient).get(**where)

    assert template.self_link == mig.instance_template
    assert {zone.zone for zone in mig.distribution_policy.zones} < set(region.zones)
    assert [member.zone for member in rig.emulator.members("web")] == zones
    with pytest.raises(exceptions.NotFound):
        rig.client(compute_v1.InstanceGroupManagersClient).get(
            project=project, zone=zones[0], instance_group_manager="web"
        )


@pytest.mark.parametrize("short_pages", [False, True])
def test_googles_pagers_see_everything_once(start, short_pages):
    migs = [{"name": f"m{n}"} for n in range(4)] + [{"name": "wide", "region": "us-east1"}]
    behaviour = {"page_size": 2, "short_pages": short_pages}
    rig = start({"size": 5, "paginated": True}, migs, behaviour=behaviour)
    client = rig.client(compute_v1.InstanceGroupManagersClient)

    pages = list(client.list(**HERE).pages)
    everywhere = client.aggregated_list(project="demo")
    members = client.list_managed_instances(**HERE, instance_group_manager="web")

    zonal = ["m0", "m1", "m2", "m3", "web"]
    assert [mig.name for page in pages for mig in page.items] == zonal
    assert [len(page.items) for page in pages] == ([0, 1] * 5 if short_pages else [2, 2, 1])
    # A page's scopes are a protobuf map, which has no order.
    found = sorted(m.name for _, s in everywhere for m in s.instance_group_managers)
    assert found == [*zonal, "wide"]
    assert [m.name for m in members] == sorted(m.name for m in rig.emulator.members("web"))


def test_a_pageless_group_ignores_the_page_size(start):
    assert len(start(behaviour={"page_size": 1}).listed()) == 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("name eq ci", []),
        ("name eq ci-.*", ["ci-a", "ci-b"]),
        ('name ne "ci-(a|b)"', ["web"]),
        ("(name eq ci-(a|b)) (name ne .*(a))", ["ci-b"]),
        ('name = "ci-.*"', []),
        ("targetSize >= 2", ["ci-b", "web"]),
        ("(name = web) OR (name = ci-a) AND targetSize != 0", ["web"]),
        ("status.isStable = true description:*", ["ci-a"]),
    ],
)
def test_filters(start, text, expected):
    rig = start(migs=[{"name": "ci-a", "description": "x"}, {"name": "ci-b", "size": 10}])

    reply = rig.get("zones/us-central1-a/instanceGroupManagers", filter=text)

    assert [mig["name"] for mig in reply.get("items", [])] == expected


@pytest.mark.parametrize(
    "query",
    [
        {"filter": "name eq (?=a)"},
        {"filter": "(name eq a) (targetSize > 0)"},
        {"filter": "(name = a) (name eq b)"},
        {"filter": "(name = a"},
        {"filter": "name = a", "orderBy": "name"},
        {"maxResults": 501},
        {"pageToken": "made-up"},
        {"fields": "items(name"},
    ],
)
def test_bad_list_parameters_are_refused(start, query):
    response = start().send("GET", "zones/us-central1-a/instanceGroupManagers", **query)

    assert (response.status_code, response.json()["error"]["errors"][0]["reason"]) == (
        400,
        "invalid",
    )


@pytest.mark.parametrize(
    ("signs", "code", "named"),
    [
        ("both", "UNREACHABLE", True),
        ("warning", "UNREACHABLE", False),
        ("unreachables", "NO_RESULTS_ON_PAGE", True),
        ("none", "NO_RESULTS_ON_PAGE", False),
    ],
)
def test_an_unreachable_zone_is_missing_from_a_successful_list(start, signs, code, named):
    rig = start(behaviour={"unreachable_signs": signs})
    rig.emulator.set_unreachable(["us-central1-a"])

    reply = rig.get("aggregated/instanceGroupManagers")

    assert reply["items"]["zones/us-central1-a"]["warning"]["code"] == code
    assert reply.get("unreachables") == (["zones/us-central1-a"] if named else None)
    assert rig.send("GET", rig.web).status_code == 503


def test_json_has_the_services_types(start):
    rig = start({"size": 0, "disk_size_gb": 50})

    mig = rig.get()
    disk = rig.follow(mig["instanceTemplate"])["properties"]["disks"][0]

    assert mig["id"].isdigit()
    assert disk["initializeParams"]["diskSizeGb"] == "50"
    assert mig["targetSize"] == mig["currentActions"]["creating"] == 0
    assert mig["creationTimestamp"].endswith(("-07:00", "-08:00"))
    assert mig["versions"] == [
        {"instanceTemplate": mig["instanceTemplate"], "targetSize": {"calculated": 0}}
    ]
    assert rig.send("POST", f"{rig.web}/listManagedInstances").text == "{}"


def test_switches_take_fields_away_while_running(start):
    rig = start({"region": "us-central1"})

    def optional_fields():
        machine = rig.get("zones/us-central1-a/machineTypes/g2-standard-4")
        return [
            "instanceRedistributionType" in rig.get()["updatePolicy"],
            all("targetStatus" in member for member in rig.listed().values()),
            "architecture" in machine,
            "accelerators" in machine,
            "items" in rig.get("zones/us-central1-a/instanceGroupManagers"),
            "regions/us-central1" in rig.get("aggregated/instanceGroupManagers")["items"],
        ]

    rig.emulator.configure(omit_empty_arrays=False)
    assert all(optional_fields())
    rig.emulator.configure(
        omit_default_redistribution=True,
        omit_target_status=True,
        omit_architecture=True,
        omit_accelerators=True,
        omit_empty_arrays=True,
        regional_in_aggregated=False,
    )
    assert not any(optional_fields())


def test_field_masks(start):
    rig = start()
    path, header = "aggregated/instanceGroupManagers", {"X-Goog-FieldMask": "name,status.isStable"}

    listed = rig.get(path, fields="items/*/instanceGroupManagers(name,targetSize)")

    groups = {"instanceGroupManagers": [{"name": "web", "targetSize": 2}]}
    assert listed == {"items": {"zones/us-central1-a": groups}}
    assert rig.get(headers=header) == {"name": "web", "status": {"isStable": True}}
    rig.emulator.configure(field_mask_header=False)
    assert rig.get(headers=header) == rig.get()


def test_gzip_needs_the_word_in_the_user_agent_too(start):
    rig = start()

    plain, packed = (rig.send("GET", rig.web, headers={"User-Agent": a}) for a in ("x", "x (gzip)"))

    assert [r.headers.get("Content-Encoding") for r in (plain, packed)] == [None, "gzip"]
    assert plain.json() == packed.json()


def test_a_canary_has_two_versions_and_no_template_field(start):
    rig = start({"size": 3, "spot": True, "canary": {"machine_type": "n2-standard-8"}})

    mig = rig.get()
    canary, main = mig["versions"]
    properties = rig.follow(canary["instanceTemplate"])["properties"]

    assert "instanceTemplate" not in mig
    assert [canary["targetSize"], main["targetSize"]] == [
        {"fixed": 1, "calculated": 1},
        {"calculated": 2},
    ]
    assert properties["machineType"] == "n2-standard-8"
    assert properties["scheduling"]["provisioningModel"] == "SPOT"
    assert sum("name" in member["version"] for member in rig.listed().values()) == 1


def test_a_new_machine_type_makes_a_new_template_and_spares_a_shared_one(start):
    rig = start({"template": "shared", "local_ssds": 1}, [{"name": "twin", "template": "shared"}])

    rig.emulator.update_mig("web", machine_type="n2-standard-8")

    new = rig.follow(rig.get()["instanceTemplate"])["properties"]
    old = rig.follow(rig.get(rig.web.replace("web", "twin"))["instanceTemplate"])
    assert (new["machineType"], new["disks"][1]["type"]) == ("n2-standard-8", "SCRATCH")
    assert old["properties"]["machineType"] == "e2-standard-2"
    assert {m["version"]["instanceTemplate"] for m in rig.listed().values()} == {old["selfLink"]}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("e2-micro", (2, 1024, "X86_64")),
        ("f1-micro", (1, 614, None)),
        ("t2a-standard-4", (4, 16384, "ARM64")),
        ("custom-6-23040", (6, 23040, "X86_64")),
        ("n2-custom-2-65536-ext", (2, 65536, "X86_64")),
        ("e2-custom-small-3072", (2, 3072, "X86_64")),
    ],
)
def test_machine_types(start, name, expected):
    machine = start().get(f"zones/us-central1-a/machineTypes/{name}")

    assert (machine["guestCpus"], machine["memoryMb"], machine.get("architecture")) == expected


def test_only_real_machine_types_exist():
    assert len(machines.predefined()) == 566
    assert not any(map(machines.find, ["e2-standard-3", "custom-2-1000", "zz-custom-2-2048"]))


def test_operations_are_listed_newest_first_with_those_of_outside_changes(start):
    rig = start(operation_time=20)
    rig.send("POST", f"{rig.web}/resize", size=3).raise_for_status()
    rig.emulator.resize("web", 4)
    path, order = "zones/us-central1-a/operations", "creationTimestamp desc"
    assert [each["status"] for each in rig.get(path, orderBy=order)["items"]] == ["DONE", "RUNNING"]
    assert rig.send("GET", path, orderBy=order, filter="status = DONE").status_code == 400
    assert "items" not in rig.get("regions/us-central1/operations")


@pytest.mark.parametrize("place", [{}, {"region": "us-central1"}], ids=["zonal", "regional"])
def test_errors_are_a_history_with_repeats_and_members_long_gone(start, place):
    rig = start({"size": 0, "creation_error": "QUOTA_EXCEEDED", **place})
    assert rig.get(f"{rig.web}/listErrors") == {}
    rig.emulator.resize("web", 1)
    (member,) = rig.emulator.members("web")
    rig.clock.sleep(299)
    rig.emulator.resize("web", 0)
    rig.clock.sleep(3600)

    kind = "RegionInstanceGroupManagersClient" if place else "InstanceGroupManagersClient"
    request = {"project": "demo", "instance_group_manager": "web", "max_results": 3}
    errors = list(rig.client(getattr(compute_v1, kind)).list_errors(request | (place or HERE)))

    times = [each.timestamp for each in errors]
    assert len(set(times)) == len(times) == 10
    assert times not in (sorted(times), sorted(times, reverse=True))
    for each in errors:
        assert each.error.code == "QUOTA_EXCEEDED"
        assert each.instance_action_details.action == "CREATING"
        assert each.instance_action_details.instance.endswith(f"/instances/{member.name}")


def test_the_last_500_errors_are_kept_for_8_days(start):
    rig = start({"size": 0, "creation_error": "QUOTA_EXCEEDED"})
    rig.emulator.resize("web", 501)
    assert len(rig.listed()) == 501
    rig.emulator.resize("web", 0)
    rig.clock.sleep(8 * 86_400 - 1)
    reply = rig.get(f"{rig.web}/listErrors")
    assert (len(reply["items"]), reply.get("nextPageToken")) == (500, None)
    rig.clock.sleep(2)
    assert rig.get(f"{rig.web}/listErrors") == {}
