"""Every RPC of the real server over TLS, in both wire generations."""

import json
import subprocess
import sys

import grpc
import pytest
from google.protobuf import descriptor_pb2
from grpc_health.v1 import health_pb2, health_pb2_grpc

from cloudprovider.rpc.wire import externalgrpc_pb2 as pb
from cloudprovider.rpc.wire import kubernetes_pb2 as k8s
from cloudprovider.signals.sources import etcd_pb2
from tests.support.fleets import AT_ONCE, emulator_for, group_id, provider_id
from tests.support.programs import ROOT, eventually
from tests.support.server import SERVICE, Deployment, refused

RECORDED = {
    name: bytes.fromhex(text)
    for name, text in json.loads(
        (ROOT / "tests/data/autoscaler-1.30-requests.json").read_text()
    ).items()
}
MINUTE = 60 * 10**9
N2_STANDARD_4 = 4 * 0.031611 + 16 * 0.004237
BOOT_DISK = 100 * 0.04 / 730


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    migs = [
        {"name": "web", "size": 3, "machine_type": "n2-standard-4"},
        {"name": "tuned", "machine_type": "t2a-standard-4"},
        {"name": "tuned-1", "machine_type": "g2-standard-4"},
        {"name": "grows"},
        {"name": "dry", "creation_error": "ZONE_RESOURCE_POOL_EXHAUSTED"},
        {"name": "denied", "creation_error": "PERMISSIONS_ERROR"},
    ]
    entries = [
        {"mig": "web", "min": 3, "max": 4},
        {
            "mig": "tuned",
            "max": 5,
            "price": 0.5,
            "template": {"labels": {"pool": "arm"}, "taints": ["arm=yes:NoSchedule"]},
            "options": {
                "scale_down_unneeded_time": "90s",
                "scale_down_utilization_threshold": 0.25,
            },
        },
        {"name_regex": ".*", "max": 9},
    ]
    with emulator_for(migs) as emulator:
        emulator.resize("dry", 1)
        emulator.resize("denied", 1)
        deployment = Deployment(tmp_path_factory.mktemp("server"), emulator, entries)
        with deployment.serving() as client:
            yield client, deployment


@pytest.fixture
def client(served):
    return served[0]


@pytest.mark.parametrize("modules", [(k8s, pb), (etcd_pb2,)], ids=["externalgrpc", "etcd"])
def test_the_generated_code_is_that_of_the_proto_files(tmp_path, modules):
    compiled = tmp_path / "set.pb"
    folder = modules[0].__package__.replace(".", "/")
    command = ["-m", "grpc_tools.protoc", f"-I{folder}=proto", f"-o{compiled}"]
    sources = [module.DESCRIPTOR.name.replace(folder, "proto") for module in modules]
    subprocess.run([sys.executable, *command, *sources], cwd=ROOT, check=True)

    def without_json_names(message):
        for field in getattr(message, "field", ()):
            field.ClearField("json_name")
        for inner in (*getattr(message, "message_type", ()), *getattr(message, "nested_type", ())):
            without_json_names(inner)
        return message

    files = descriptor_pb2.FileDescriptorSet.FromString(compiled.read_bytes()).file
    for fresh, module in zip(files, modules, strict=True):
        committed = descriptor_pb2.FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
        assert without_json_names(fresh) == without_json_names(committed), "run `make proto`"


def test_the_recording_covers_all_15_methods():
    assert {name.partition("#")[0] for name in RECORDED} == set(SERVICE.methods_by_name)
    assert len(SERVICE.methods) == 15


def test_node_groups_have_the_built_in_providers_ids_and_their_limits(client):
    web = client.groups()["web"]
    assert web.id == (
        "https://www.googleapis.com/compute/v1/projects/demo/zones/us-central1-a/instanceGroups/web"
    )
    assert (web.minSize, web.maxSize, web.debug) == (3, 4, "web (3:4)")
    assert len(client.groups()) == 6


def test_a_member_is_running_and_belongs_to_its_group(served):
    client, deployment = served
    expected = sorted(map(provider_id, deployment.emulator.members("web")))
    instances = client.instances("web")
    assert sorted(each.id for each in instances) == expected
    assert {each.status.instanceState for each in instances} == {pb.InstanceStatus.instanceRunning}
    owner = client.NodeGroupForNode(node={"providerID": expected[0]}).nodeGroup
    assert owner == client.groups()["web"]


@pytest.mark.parametrize(
    "stranger",
    [
        "",
        "aws:///us-east-1a/i-0abc",
        "k3s://",
        "gce://demo/zone",
        "gce:///zone/n",
        "gce://demo/us-central1-a/web-gone",
        "x" * 100_000,
    ],
    ids=lambda text: text[:30],
)
def test_a_node_that_is_not_ours_gets_an_empty_group(client, stranger):
    assert client.NodeGroupForNode(node={"providerID": stranger, "name": "n"}).nodeGroup.id == ""


@pytest.mark.parametrize(
    ("name", "code", "error_class"),
    [("dry", "ZONE_RESOURCE_POOL_EXHAUSTED", 1), ("denied", "PERMISSIONS_ERROR", 99)],
)
def test_creation_errors_are_classed(client, name, code, error_class):
    (instance,) = client.instances(name)
    assert instance.status.instanceState == pb.InstanceStatus.instanceCreating
    assert instance.status.errorInfo.errorCode == code
    assert instance.status.errorInfo.instanceErrorClass == error_class


def test_a_group_grows_from_zero_and_back(served):
    client, deployment = served
    client.increase("grows", 2)
    assert client.size("grows") == deployment.emulator.target_size("grows") == 2
    client.delete("grows", *(each.id for each in client.instances("grows")))
    assert client.size("grows") == deployment.emulator.target_size("grows") == 0
    eventually(lambda: not client.instances("grows"))


def test_the_template_node_comes_in_both_generations(client):
    reply = client.NodeGroupTemplateNodeInfo(id=group_id("tuned"))
    node = k8s.Node.FromString(reply.nodeBytes)
    assert node == reply.nodeInfo
    assert node.metadata.labels["pool"] == "arm"
    assert (
        node.metadata.labels["kubernetes.io/arch"] == node.status.nodeInfo.architecture == "arm64"
    )
    assert list(node.spec.taints) == [k8s.Taint(key="arm", value="yes", effect="NoSchedule")]
    assert node.status.allocatable["cpu"].string == "4"
    assert {c.type: c.status for c in node.status.conditions}["Ready"] == "True"


def test_options_are_empty_without_overrides(client):
    request = pb.NodeGroupAutoscalingOptionsRequest.FromString(RECORDED["NodeGroupGetOptions"])
    reply = client.NodeGroupGetOptions(id=group_id("web"), defaults=request.defaults)
    assert not reply.HasField("nodeGroupAutoscalingOptions")


@pytest.mark.parametrize(
    ("defaults", "unready", "provision", "gpu_threshold"),
    [
        (
            {
                "scaleDownUnreadyTime": {"duration": 7 * MINUTE},
                "scaleDownGpuUtilizationThreshold": 0.3,
            },
            7,
            15,
            0.3,
        ),
        (
            {
                "scaleDownUnreadyDuration": {"seconds": 480},
                "MaxNodeProvisionDuration": {"seconds": 0},
            },
            8,
            0,
            0,
        ),
        (
            {"scaleDownUnreadyDuration": {"seconds": 60}, "scaleDownUnreadyTime": {"duration": 5}},
            1,
            15,
            0,
        ),
        (None, 20, 15, 0.5),
    ],
    ids=["old", "new", "both", "none"],
)
def test_overrides_come_with_every_field_filled(
    client, defaults, unready, provision, gpu_threshold
):
    reply = client.NodeGroupGetOptions(id=group_id("tuned"), defaults=defaults)
    options = reply.nodeGroupAutoscalingOptions
    assert options.scaleDownUtilizationThreshold == 0.25
    assert options.scaleDownGpuUtilizationThreshold == gpu_threshold
    for field, minutes in [
        ("scaleDownUnneeded", 1.5),
        ("scaleDownUnready", unready),
        ("MaxNodeProvision", provision),
    ]:
        assert options.HasField(f"{field}Time")
        assert options.HasField(f"{field}Duration")
        assert getattr(options, f"{field}Time").duration == minutes * MINUTE
        assert getattr(options, f"{field}Duration").seconds == minutes * 60


def test_the_autoscalers_switches_survive_an_override(client):
    defaults = {"ignoreDaemonSetsUtilization": True}
    reply = client.NodeGroupGetOptions(id=group_id("tuned"), defaults=defaults)
    assert reply.nodeGroupAutoscalingOptions.ignoreDaemonSetsUtilization


@pytest.mark.parametrize(
    "period",
    [
        {"startTime": {"seconds": 100}, "endTime": {"seconds": 7300}},
        {"startTimestamp": {"seconds": 100}, "endTimestamp": {"seconds": 7300}},
    ],
    ids=["old", "new"],
)
def test_a_candidate_is_priced_by_its_group_for_the_period(client, period):
    def price(name):
        node = {"name": f"template-node-for-{group_id(name)}-347981553825689"}
        return client.PricingNodePrice(node=node, **period).price

    assert price("web") == pytest.approx(2 * (N2_STANDARD_4 + BOOT_DISK))
    assert price("tuned") == 2 * 0.5
    assert price("tuned-1") == pytest.approx(2 * 0.7123, abs=0.001)


def test_a_k3s_node_is_priced_by_its_provider_id(client):
    node = {
        "providerID": client.instances("web")[0].id,
        "labels": {"node.kubernetes.io/instance-type": "k3s"},
    }
    assert client.PricingNodePrice(node=node).price == pytest.approx(N2_STANDARD_4 + BOOT_DISK)


def test_a_pod_costs_the_same_in_both_generations(client):
    old = pb.PricingPodPriceRequest.FromString(RECORDED["PricingPodPrice#pending-pod"])
    price = client.raw("PricingPodPrice", RECORDED["PricingPodPrice#pending-pod"]).price
    hour = {"startTimestamp": {"seconds": 0}, "endTimestamp": {"seconds": 3600}}
    assert client.PricingPodPrice(pod_bytes=old.pod.SerializeToString(), **hour).price == price
    assert 3 * 0.02 < price < 3 * 0.04  # It asks for three CPUs.


def test_a_sidecar_adds_to_a_pods_price_and_an_init_container_does_not(client):
    def price(**init):
        container = {"resources": {"requests": {"cpu": k8s.Quantity(string="1")}}}
        pod = {"spec": {"containers": [container], "initContainers": [{**container, **init}]}}
        return client.PricingPodPrice(pod=pod).price

    assert price(restartPolicy="Always") == pytest.approx(2 * price())


def test_gpus_are_todays(client):
    assert client.GPULabel().label == "cloud.google.com/gke-accelerator"
    assert {"nvidia-tesla-t4", "nvidia-l4", "nvidia-b200"} <= set(
        client.GetAvailableGPUTypes().gpuTypes
    )


def test_the_server_goes_on_after_cleanup(client):
    for _ in range(3):
        client.Cleanup()
        client.Refresh()
        assert client.size("web") == 3


@pytest.mark.parametrize("name", RECORDED)
def test_each_recorded_request_gets_its_answer(client, name):
    """They name groups and nodes of another cluster, so a read about one is a clean miss."""
    method = name.partition("#")[0]
    if "id" in SERVICE.methods_by_name[method].input_type.fields_by_name:
        with refused("NOT_FOUND", "'b'" if "Decrease" in name else "'a'"):
            client.raw(method, RECORDED[name])
        return
    reply = client.raw(method, RECORDED[name])
    if method == "NodeGroupForNode":
        assert reply.nodeGroup.id == ""
    elif method == "PricingNodePrice":
        assert reply.price == pytest.approx(N2_STANDARD_4, rel=0.1)  # From its labels.
    elif method == "PricingPodPrice":
        assert reply.price > 0
    else:
        assert reply == getattr(client, method)()


def test_recorded_changes_take_effect_when_they_name_our_group(tmp_path):
    def replay(name):
        method = name.partition("#")[0]
        request = getattr(pb, f"{method}Request").FromString(RECORDED[name])
        request.id = group_id(request.id, project="proj")
        client.raw(method, request.SerializeToString())

    migs = [
        {"name": "a", "size": 1, "base_instance_name": "a-####[1]"},
        {"name": "b", "creation_error": "ZONE_RESOURCE_POOL_EXHAUSTED"},
    ]
    with emulator_for(migs, project="proj", behaviour=AT_ONCE) as emulator:
        emulator.resize("b", 2)
        deployment = Deployment(tmp_path, emulator, [{"name_regex": ".", "max": 9}])
        deployment.save(gce={**deployment.config["gce"], "project": "proj"})
        with deployment.serving() as client:
            replay("NodeGroupIncreaseSize")
            assert emulator.target_size("a") == 4
            replay("NodeGroupDeleteNodes")
            for name in ("NodeGroupDeleteNodes#unregistered", "NodeGroupDeleteNodes#create-error"):
                with refused("UNAVAILABLE", "a-0001 may have a node"):
                    replay(name)
            emulator.delete_member("a", "a-0001")
            eventually(
                lambda: client.NodeGroupTargetSize(id=group_id("a", project="proj")).targetSize == 2
            )
            replay("NodeGroupDeleteNodes#create-error")  # The same two, now gone.
            assert [member.name for member in emulator.members("a")] == ["a-0003", "a-0004"]
            replay("NodeGroupDecreaseTargetSize")
            assert emulator.target_size("b") == 1


@pytest.mark.parametrize(
    ("method", "fields", "code", "text"),
    [
        ("NodeGroupTargetSize", {"id": "web"}, "NOT_FOUND", f"did you mean {group_id('web')}"),
        ("NodeGroupNodes", {}, "INVALID_ARGUMENT", "no id"),
        ("NodeGroupTemplateNodeInfo", {"id": "é" * 9000}, "NOT_FOUND", "NodeGroups lists"),
        ("NodeGroupIncreaseSize", {"id": group_id("web")}, "INVALID_ARGUMENT", "1 or more"),
        ("NodeGroupIncreaseSize", {"delta": 1}, "INVALID_ARGUMENT", "no id"),
        (
            "NodeGroupIncreaseSize",
            {"id": group_id("web"), "delta": 2},
            "FAILED_PRECONDITION",
            "max of 4",
        ),
        (
            "NodeGroupIncreaseSize",
            {"id": group_id("web"), "delta": 2**31 - 1},
            "FAILED_PRECONDITION",
            "max",
        ),
        (
            "NodeGroupDecreaseTargetSize",
            {"id": group_id("web"), "delta": 1},
            "INVALID_ARGUMENT",
            "-1 or less",
        ),
        (
            "NodeGroupDecreaseTargetSize",
            {"id": group_id("web"), "delta": -1},
            "FAILED_PRECONDITION",
            "no VM",
        ),
        (
            "NodeGroupDeleteNodes",
            {"id": group_id("web"), "nodes": [{"name": "n"}]},
            "INVALID_ARGUMENT",
            "providerID",
        ),
        (
            "PricingNodePrice",
            {"startTime": {"seconds": 9}, "endTime": {}},
            "INVALID_ARGUMENT",
            "ends before",
        ),
        ("PricingPodPrice", {"pod_bytes": b"\xff\xff"}, "INVALID_ARGUMENT", "not valid protobuf"),
    ],
)
def test_status_codes_say_what_to_do(client, method, fields, code, text):
    with refused(code, text):
        getattr(client, method)(**fields)
    assert client.size("web") == 3


def test_a_deletion_below_min_is_refused(client):
    with refused("FAILED_PRECONDITION", "below its min of 3"):
        client.delete("web", client.instances("web")[0].id)


@pytest.mark.parametrize("method", ["NodeGroupForNode", "NodeGroupNodes", "NodeGroupDeleteNodes"])
def test_bytes_that_are_not_protobuf_are_an_invalid_argument(client, method):
    with refused("INVALID_ARGUMENT", "not valid protobuf"):
        client.raw(method, b"\xff\xff\xff")


def test_the_health_service_says_serving(client):
    stub = health_pb2_grpc.HealthStub(client.channel)
    for service in ("", SERVICE.full_name):
        status = stub.Check(health_pb2.HealthCheckRequest(service=service), timeout=5).status
        assert status == health_pb2.HealthCheckResponse.SERVING
    with pytest.raises(grpc.RpcError):
        stub.Check(health_pb2.HealthCheckRequest(service="other"), timeout=5)
