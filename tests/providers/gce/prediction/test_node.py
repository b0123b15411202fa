"""The finished node: its standard labels, the configuration's last word, and the explanation."""

from dataclasses import astuple

from cloudprovider.kubernetes import labels
from cloudprovider.model import GroupOptions, Taint
from providers.gce.model.resources import Disk
from providers.gce.prediction.node import unschedulable_node
from tests.providers.gce.prediction.samples import (
    mig,
    own_labels,
    predicted,
    with_parts,
    withheld,
    written,
)

ZONE_LABELS = ["topology.kubernetes.io/zone", "topology.gke.io/zone"]
REGIONAL = mig("us-east1", zones=("us-east1-b", "us-east1-c", "us-east1-d"))


def test_a_template_with_no_metadata_gives_a_whole_node():
    prediction = predicted("n2-standard-4")
    node = prediction.node
    assert node.labels == {
        "beta.kubernetes.io/arch": "amd64",
        "beta.kubernetes.io/instance-type": "n2-standard-4",
        "beta.kubernetes.io/os": "linux",
        "failure-domain.beta.kubernetes.io/region": "us-east1",
        "failure-domain.beta.kubernetes.io/zone": "us-east1-b",
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/hostname": node.name,
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": "n2-standard-4",
        "topology.gke.io/zone": "us-east1-b",
        "topology.kubernetes.io/region": "us-east1",
        "topology.kubernetes.io/zone": "us-east1-b",
    }
    assert written(node.capacity) == {
        "cpu": "4",
        "memory": "15959Mi",
        "ephemeral-storage": "96498Mi",
        "pods": "110",
    }
    assert withheld(prediction, "memory") == "100Mi"
    assert (node.taints, node.unschedulable) == ((), False)
    assert (prediction.options, prediction.warnings) == (GroupOptions(), ())


def test_names_are_stable_distinct_and_fit_a_label():
    groups = [mig(), mig("us-east1-c"), mig(name="a" * 63), mig(name="a" * 62 + "b")]
    names = [predicted(group=group).node.name for group in groups]
    assert len({labels.check_value(name) for name in names}) == len(groups)
    assert names == [unschedulable_node(group).name for group in groups]


def test_a_multi_zone_mig_gets_its_first_zone_as_a_stated_guess():
    prediction = predicted(group=REGIONAL)
    steps = {step.subject: step for step in prediction.explanation}
    for key in ZONE_LABELS:
        assert prediction.node.labels[key] == "us-east1-b"
        assert steps[f"label {key}"].source == "a guess: the first of the MIG's 3 zones"


def test_the_zone_can_be_chosen_or_left_out():
    chosen = predicted(group=REGIONAL, template={"labels": {ZONE_LABELS[0]: "us-east1-d"}}).node
    assert [chosen.labels[key] for key in ZONE_LABELS] == ["us-east1-d", "us-east1-d"]
    without = predicted(group=REGIONAL, template={"remove_labels": ZONE_LABELS}).node
    old_name = "failure-domain.beta.kubernetes.io/zone"
    assert chosen.labels.keys() - without.labels.keys() == {*ZONE_LABELS, old_name}


def test_windows_shows_in_kube_env_or_the_image():
    disk = Disk(boot=True, size_gib=50, source_image="global/images/family/windows-2022")
    for prediction in (
        with_parts("os=windows"),
        with_parts("os_distribution=windows_ltsc"),
        predicted(disks=(disk,)),
    ):
        assert prediction.node.labels["kubernetes.io/os"] == "windows"


def test_the_configuration_is_laid_over_kube_env_key_by_key():
    prediction = with_parts(
        "node_labels=pool=old,kept=yes,gone=1;"
        "node_taints=a=old:NoSchedule,a=old:NoExecute,starting:NoSchedule;"
        "kube_reserved=cpu=80m,memory=1Gi;extended_resources=example.com/nic=2",
        template={
            "labels": {"pool": "new", "node.kubernetes.io/instance-type": "k3s"},
            "taints": ["a=new:NoSchedule"],
            "remove_labels": ["gone"],
            "remove_taints": ["starting"],
            "kube_reserved": {"cpu": "200m"},
            "resources": {"example.com/nic": 4},
            "max_pods": 64,
        },
    )
    node = prediction.node
    assert own_labels(prediction) == {"pool": "new", "kept": "yes"}
    assert node.labels["node.kubernetes.io/instance-type"] == "k3s"
    assert node.taints == (Taint("a", "new", "NoSchedule"), Taint("a", "old", "NoExecute"))
    assert (withheld(prediction, "cpu"), withheld(prediction, "memory")) == ("200m", "1124Mi")
    assert (node.allocatable["example.com/nic"], node.allocatable["pods"]) == (4, 64)


def test_options_come_from_kube_env_under_the_configuration():
    prediction = with_parts(
        "autoscaling_options=scaledownutilizationthreshold=0.7,"
        "scaledowngpuutilizationthreshold=0.6,scaledownunneededtime=1m,"
        "scaledownunreadytime=1h,maxnodeprovisiontime=20m",
        options={"scale_down_unneeded_time": "0s", "zero_or_max_node_scaling": "false"},
    )
    assert prediction.options == GroupOptions(0.7, 0.6, 0, 3600, 1200, False, None)


def test_the_explanation_goes_from_machine_memory_to_allocatable():
    prediction = with_parts(
        "kube_reserved=memory=1Gi", template={"system_reserved": {"memory": "384Mi"}}
    )
    assert [astuple(s) for s in prediction.explanation if s.subject.startswith("memory")] == [
        ("memory", "16384Mi", "machine type n2-standard-4"),
        ("memory", "-256Mi", "kernel: page descriptors, 1/64"),
        ("memory", "-44Mi", "kernel: its image, and firmware"),
        ("memory", "-61Mi", "kernel: hash tables and margin, 0.37%"),
        ("memory", "-64Mi", "kernel: DMA bounce buffer"),
        ("memory capacity", "15959Mi", "sum"),
        ("memory", "-1024Mi", "kube-reserved: kube-env kube_reserved"),
        ("memory", "-384Mi", "system-reserved: configuration"),
        ("memory", "-100Mi", "hard eviction threshold: the kubelet's default"),
        ("memory allocatable", "14451Mi", "sum"),
    ]
    assert written(prediction.node.allocatable)["memory"] == "14451Mi"


def test_the_explanation_names_the_provisioning_model():
    for keys, name in (
        ({}, "standard"),
        ({"spot": True}, "spot"),
        ({"flex_start": True}, "flex-start"),
    ):
        steps = predicted(**keys).explanation
        assert [astuple(s)[1] for s in steps if s.subject == "provisioning"] == [name]


def test_the_explanation_gives_a_source_for_every_value():
    prediction = with_parts(
        "node_labels=pool=ci;node_taints=ci=yes:NoSchedule",
        "g2-standard-4",
        options={"scale_down_unneeded_time": "5m"},
    )
    rows = {step.subject: (step.value, step.source) for step in prediction.explanation}
    assert rows.keys() >= {
        *prediction.node.capacity,
        *(f"label {k}" for k in prediction.node.labels),
    }
    assert rows["label pool"] == ("ci", "kube-env node_labels")
    assert rows["taint ci"] == ("yes:NoSchedule", "kube-env node_taints")
    assert rows["option scale_down_unneeded_time"] == ("300s", "configuration")


def test_the_stand_in_node_has_room_for_no_pod_and_nothing_to_divide_by_zero():
    node = unschedulable_node(REGIONAL)
    assert node.unschedulable
    assert node.allocatable["pods"] == 0
    assert node.allocatable["cpu"] > 0
    assert node.allocatable["memory"] > 0
