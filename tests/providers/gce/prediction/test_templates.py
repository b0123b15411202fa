"""From an instance template as Compute Engine sends it, to the predicted node."""

from dataclasses import replace
from decimal import Decimal

import pytest
from google.cloud.compute_v1 import InstanceTemplate
from google.protobuf import json_format

from cloudprovider.cluster.learning import LearnedNode
from cloudprovider.cluster.templates import correct
from cloudprovider.kubelet.overrides import NodeOverrides, OptionOverrides
from cloudprovider.kubernetes.units import MIB
from providers.gce.compute import translate
from providers.gce.model.names import ProviderIdFormat
from providers.gce.prediction.node import DEFAULT_GPU_LABEL, predict
from tests.providers.gce.prediction.samples import mig, spec, withheld
from tests.support.boot_data import read

K3S = {"startup-script": "k3s agent --token hunter2 --node-label pool=a,kept=1"}
RKE2 = {"startup-script": "rke2 agent --kubelet-arg system-reserved=cpu=100m"}
KOPS = {"kops-k8s-io-instance-group-name": "nodes", "kube-env": "os=linux"}
TALOS = {"user-data": "version: v1alpha1\nmachine: {type: worker}"}
ZONE, TYPE = "topology.kubernetes.io/zone", "node.kubernetes.io/instance-type"


def translated(**properties):
    resource = {"name": "ci-v1", "properties": properties}
    return translate.template(json_format.ParseDict(resource, InstanceTemplate.pb()()))


def predicted(items=None, template=None, provider_id="gce://{name}", group=None, **properties):
    metadata = {"items": [{"key": key, "value": value} for key, value in (items or {}).items()]}
    vm = spec("n2d-standard-4", group=group)
    vm = replace(vm, template=translated(metadata=metadata, **properties))
    overrides, ids = NodeOverrides.model_validate(template or {}), ProviderIdFormat(provider_id)
    return predict(vm, overrides, OptionOverrides(), DEFAULT_GPU_LABEL, ids)


def node_of(*arguments, **keywords):
    return predicted(*arguments, **keywords).node


@pytest.mark.parametrize(
    ("config", "less_mib"),
    [
        ({"enableConfidentialCompute": True}, 960),
        ({"confidentialInstanceType": "SEV_SNP"}, 960),
        ({"enableConfidentialCompute": False}, 0),
    ],
)
def test_a_confidential_vm_has_less_memory(config, less_mib):
    memory = node_of(confidentialInstanceConfig=config).capacity["memory"]
    assert memory == node_of().capacity["memory"] - less_mib * MIB


@pytest.mark.parametrize(
    ("disk", "os"),
    [
        ({"guestOsFeatures": [{"type": "GVNIC"}, {"type": "WINDOWS"}]}, "windows"),
        (
            {"licenses": ["projects/windows-cloud/global/licenses/windows-server-2022-dc"]},
            "windows",
        ),
        ({"guestOsFeatures": [{"type": "GVNIC"}]}, "linux"),
    ],
)
def test_the_boot_disk_tells_of_windows(disk, os):
    labels = node_of(disks=[{"boot": True, **disk}]).labels
    assert labels["kubernetes.io/os"] == labels["beta.kubernetes.io/os"] == os


def test_the_text_of_boot_data_is_not_kept():
    template = translated(metadata={"items": [{"key": k, "value": v} for k, v in K3S.items()]})
    assert template.boot["startup-script"].stated.labels
    assert "hunter2" not in repr((template, template.metadata))


def test_boot_data_is_below_kube_env_and_the_configuration():
    with_env = K3S | {"kube-env": "NODE_LABELS: pool=b"}
    nodes = node_of(K3S), node_of(with_env), node_of(with_env, {"labels": {"pool": "c"}})
    assert [node.labels["pool"] + node.labels["kept"] for node in nodes] == ["a1", "b1", "c1"]


def test_the_all_instances_config_replaces_a_whole_item():
    group = mig(boot={"startup-script": read("k3s agent --node-label pool=b")})
    labels = node_of(K3S, group=group).labels
    assert (labels["pool"], labels.get("kept")) == ("b", None)


@pytest.mark.parametrize(
    ("items", "provider_id", "kind", "zone"),
    [
        (K3S, "gce://{name}", "k3s", None),
        (RKE2, "gce://{name}", "rke2", None),
        ({}, "k3s://{name}", "k3s", None),
        ({"startup-script": f"k3s agent --node-label {ZONE}=z"}, "gce://{name}", "k3s", "z"),
        (
            {"startup-script": "k3s agent --kubelet-arg cloud-provider=external"},
            "gce://{name}",
            "n2d-standard-4",
            "us-east1-b",
        ),
    ],
)
def test_the_cloud_controller_decides_the_type_and_zone_labels(items, provider_id, kind, zone):
    prediction = predicted(items, provider_id=provider_id)
    assert (prediction.node.labels[TYPE], prediction.node.labels.get(ZONE)) == (kind, zone)
    assert prediction.hardware == predicted().hardware


@pytest.mark.parametrize(
    ("items", "template", "cpu", "memory"),
    [
        (K3S, {}, "0", "0"),
        (TALOS, {}, "50m", "484Mi"),
        (TALOS, {"system_reserved": {"cpu": "50m", "memory": "384Mi"}}, "50m", "484Mi"),
        (KOPS, {}, "100m", "100Mi"),
        (KOPS, {"system_reserved": {"cpu": "100m"}}, "100m", "100Mi"),
        (KOPS, {"system_reserved": {"cpu": "300m"}}, "300m", "100Mi"),
        (KOPS, {"static_pods": {"cpu": "0"}}, "0", "100Mi"),
        (RKE2, {}, "350m", "128Mi"),
        (RKE2, {"system_reserved": {"cpu": "100m"}}, "350m", "128Mi"),
        (RKE2, {"system_reserved": {"cpu": "350m", "memory": "128Mi"}}, "350m", "128Mi"),
    ],
)
def test_defaults_and_kube_proxy_are_counted_once(items, template, cpu, memory):
    prediction = predicted(items, template)
    assert (withheld(prediction, "cpu"), withheld(prediction, "memory")) == (cpu, memory)


def test_only_a_kops_worker_has_the_node_role():
    role = "node-role.kubernetes.io/node"
    assert node_of(KOPS).labels[role] == ""
    assert role not in node_of({"kops-k8s-io-instance-group-name": "control-plane-a"}).labels


def test_the_explanation_names_the_distribution_and_each_place():
    rows = {step.subject: (step.value, step.source) for step in predicted(K3S).explanation}
    assert rows["distribution"] == ("k3s", "line 1 of startup-script")
    assert rows["label pool"] == ("a", "node-label in line 1 of startup-script")


def test_a_real_node_does_not_undo_the_room_for_kube_proxy():
    prediction = predicted(KOPS)
    size = {"cpu": Decimal(4)}
    learned = LearnedNode("v1", "vm-1", {}, (), capacity=size, allocatable=size)
    corrected = correct(prediction.node, prediction.declaration, learned, "", is_borrowed=False)
    assert corrected.template.allocatable["cpu"] == Decimal("3.9")
