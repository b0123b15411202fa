"""The estimates of capacity against real nodes, and the sum down to allocatable."""

from decimal import Decimal

import pytest

from cloudprovider.kubernetes.units import GIB, MIB, parse_quantity
from providers.gce.model.resources import Disk, Image
from tests.providers.gce.prediction.real_nodes import comparisons
from tests.providers.gce.prediction.samples import (
    BOOT,
    SSD,
    predicted,
    with_parts,
    withheld,
    written,
)

REAL = comparisons()
STORAGE = "ephemeral-storage"


def storage(prediction):
    return written(prediction.node.capacity).get(STORAGE)


@pytest.mark.parametrize("node", REAL, ids=lambda node: node.name)
def test_cpu_is_exact_and_memory_is_just_below_the_real_figure(node):
    assert node.shortfall("cpu") == 0
    assert 0 <= node.shortfall("memory") <= max(node.real["memory"] / 200, 48 * MIB)


@pytest.mark.parametrize("node", [n for n in REAL if STORAGE in n.real], ids=lambda node: node.name)
def test_storage_is_just_below_the_real_figure_for_the_inferred_disk(node):
    assert 0 <= node.shortfall(STORAGE) <= node.real[STORAGE] / 500


def test_the_real_capacity_gives_the_real_allocatable():
    # The self-managed n1-standard-4 of real_nodes.csv, which ran with the kubelet's defaults.
    stated = {"memory": "15389976Ki", STORAGE: "50633164Ki"}
    node = predicted("n1-standard-4", template={"resources": stated}).node
    assert node.allocatable["memory"] == parse_quantity("15287576Ki")
    # The kubelet works out the percentage in 32-bit floats.
    assert abs(node.allocatable[STORAGE] - 46663523866) < 100


@pytest.mark.parametrize(
    ("machine", "image", "expected"),
    [
        ("n2-standard-4", "projects/cos-cloud/global/images/family/cos-stable", "96451Mi"),
        ("t2a-standard-4", "projects/cos-cloud/global/images/cos-arm64-117", "96387Mi"),
        ("n2-standard-4", "projects/acme/global/images/k8s-ubuntu2204-v3", "98967Mi"),
        ("n2-standard-4", "projects/ubuntu-fans/global/images/talos-1-9", "96451Mi"),
        ("n2-standard-4", "projects/acme/global/images/fedora-coreos-41", "96451Mi"),
    ],
)
def test_the_image_name_gives_the_disk_layout(machine, image, expected):
    disk = Disk(boot=True, size_gib=100, source_image=image)
    assert storage(predicted(machine, disks=(disk,))) == expected


@pytest.mark.parametrize("size", [10, 100, 2000])
def test_an_unknown_distribution_gets_the_least_of_the_known_ones(size):
    disks = (Disk(boot=True, size_gib=size),)
    cos, ubuntu, other = (
        with_parts(f"os_distribution={name}", disks=disks).node.capacity[STORAGE]
        for name in ("cos", "ubuntu", "flatcar")
    )
    assert other == min(cos, ubuntu)


def test_a_boot_disk_without_a_size_is_as_large_as_its_image():
    disks = (Disk(boot=True, source_image="base"),)
    prediction = predicted(disks=disks, images={"base": Image("base", 100)})
    assert storage(prediction) == storage(predicted())
    assert prediction.warnings == ()


@pytest.mark.parametrize("disks", [(), (Disk(boot=True),), (Disk(boot=True, source_image="x"),)])
def test_a_boot_disk_of_unknown_size_is_assumed_small(disks):
    prediction = predicted(disks=disks)
    assert 0 < prediction.node.capacity[STORAGE] < 10 * GIB
    assert "10 GiB is assumed" in prediction.warnings[0]
    assert predicted(disks=disks, template={"resources": {STORAGE: "40Gi"}}).warnings == ()


def test_local_ssds_back_storage_only_when_told_to():
    disks = (BOOT, SSD, SSD, SSD)
    assert storage(predicted(disks=disks)) == storage(predicted())
    assert storage(with_parts("ephemeral_storage_local_ssd_count=2", disks=disks)) == "736Gi"
    assert storage(predicted(disks=disks, template={"ephemeral_ssds": 3})) == "1104Gi"
    assert storage(predicted("c3-standard-8-lssd", template={"ephemeral_ssds": 2})) == "736Gi"


def test_only_the_ssds_that_exist_count():
    prediction = with_parts("ephemeral_storage_local_ssd_count=4", disks=(BOOT, SSD))
    assert storage(prediction) == "368Gi"
    assert "more local SSDs" in prediction.warnings[0]


def test_a_blocked_boot_disk_gives_no_storage():
    blocked = "BLOCK_EPH_STORAGE_BOOT_DISK=true"
    assert storage(with_parts(blocked)) is None
    both = f"{blocked};ephemeral_storage_local_ssd_count=1"
    assert storage(with_parts(both, disks=(BOOT, SSD))) == "368Gi"
    assert storage(with_parts(both, template={"ephemeral_ssds": 0})) == storage(predicted())


def test_allocatable_is_capacity_less_both_reservations_and_the_threshold():
    prediction = predicted(
        template={
            "kube_reserved": {"cpu": "100m", "memory": "512Mi", STORAGE: "1Gi", "pid": "1000"},
            "system_reserved": {"cpu": "50m", "memory": "384Mi"},
            "eviction_hard": {"memory.available": "200Mi", "nodefs.available": "2Gi"},
        }
    )
    assert withheld(prediction, "cpu") == "150m"
    assert withheld(prediction, "memory") == "1096Mi"
    assert withheld(prediction, STORAGE) == "3Gi"
    assert "pid" not in prediction.node.allocatable


@pytest.mark.parametrize(("threshold", "expected"), [("12.5%", "2Gi"), ("0%", "0"), ("100%", "0")])
def test_a_threshold_may_be_a_percentage(threshold, expected):
    template = {"resources": {"memory": "16Gi"}, "eviction_hard": {"memory.available": threshold}}
    assert withheld(predicted(template=template), "memory") == expected


def test_huge_pages_come_out_of_allocatable_memory():
    prediction = predicted(template={"resources": {"hugepages-2Mi": "1Gi"}})
    assert withheld(prediction, "memory") == "1124Mi"
    assert prediction.node.allocatable["hugepages-2Mi"] == GIB


def test_allocatable_stops_at_zero():
    prediction = predicted("e2-micro", template={"kube_reserved": {"memory": "2Gi"}})
    assert prediction.node.allocatable["memory"] == Decimal(0)
    assert prediction.warnings[0].startswith("no memory is left for pods")
