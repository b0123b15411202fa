"""The estimates of capacity against real nodes, and the sum down to allocatable."""

import csv
from decimal import Decimal
from pathlib import Path

import pytest

from cloudprovider.kubernetes.units import GIB, MIB, parse_quantity
from providers.gce.model.resources import Disk, Image, MachineType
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


def booting(image, *machines, size=100, marks=(), **fields):
    disk = Disk(boot=True, size_gib=size, source_image=image, os_marks=marks)
    return predicted(*machines, disks=(disk,), **fields).node.capacity


def test_no_estimate_is_above_googles_measurements_or_far_below():
    lines = Path(__file__).with_name("os_reserved.csv").read_text().splitlines()
    rows = list(csv.DictReader(line for line in lines if not line.startswith("#")))
    assert len(rows) > 50
    for row in rows:
        mib = int(row["size_mib"])
        machine = MachineType("x9-any", 2, mib, architecture=row["architecture"])
        capacity = booting(
            row["image"], machine, size=mib // 1024, confidential=bool(row["confidential"])
        )
        real = mib * MIB - int(row["kept_kib"]) * 1024
        shortfall = real - capacity["memory" if row["resource"] == "memory" else STORAGE]
        assert 0 <= shortfall <= max(real / 200, 48 * MIB), row


def test_rocky_linux_keeps_room_for_a_crash_kernel():
    real = parse_quantity("16107372Ki")  # From a public report of a k3s node.
    memory = booting("family/rocky-linux-9-optimized-gcp", "g2-standard-4")["memory"]
    assert 0 <= real - memory <= 48 * MIB


@pytest.mark.parametrize(
    ("image", "is_like"),
    [
        ("projects/acme/global/images/k8s-ubuntu2204-v3", "ubuntu-1804"),
        ("ubuntu-minimal-2004-focal-v20240307", "ubuntu-1804"),
        ("ubuntu-2404-noble-amd64-v20220401", "ubuntu"),
        ("projects/ubuntu-fans/global/images/talos-1-9", "debian-12"),
        ("fedora-coreos-41", "my-image"),
    ],
)
def test_the_images_own_name_gives_the_os(image, is_like):
    assert booting(image) == booting(is_like)


def test_a_licence_outranks_the_name_and_the_name_outranks_kube_env():
    rocky, claim = booting("rocky-linux-9"), {"kube-env": "os_distribution=cos"}
    assert booting("cos-like", marks=("rocky-linux-9",)) == rocky
    assert booting("own", images={"own": Image("own", 20, os_marks=("rhel-9-server",))}) == rocky
    assert booting("rocky-linux-9", metadata=claim) == rocky
    assert booting("own", metadata=claim) == booting("cos") != rocky


@pytest.mark.parametrize(("machine", "size"), [("e2-micro", 10), ("n2-standard-64", 2000)])
def test_an_unknown_image_gets_no_more_than_any_known_one(machine, size):
    unknown = booting("own", machine, size=size)
    for image in ("cos", "ubuntu", "ubuntu-2204", "rocky", "talos"):
        known = booting(image, machine, size=size)
        assert unknown["memory"] < known["memory"]
        assert unknown[STORAGE] <= known[STORAGE]


@pytest.mark.parametrize(
    ("metadata", "cpu"),
    [
        ({"kubelet-config": "reservedSystemCPUs: 0-1\nkubeReserved: {cpu: 230m}"}, "2"),
        ({"kubelet-config": "reservedSystemCPUs: 0"}, "1"),
        ({"kube-env": "KUBELET_ARGS: --reserved-cpus=0-3,2,8 --system-reserved=cpu=1"}, "5"),
        ({"kubelet-config": "reservedSystemCPUs: 3-1"}, "0"),
    ],
)
def test_pinned_cpus_take_the_place_of_reservations(metadata, cpu):
    assert withheld(predicted("n2-standard-64", metadata=metadata), "cpu") == cpu


@pytest.mark.parametrize(
    ("machine", "labels", "gpus"),
    [
        ("g2-standard-8", {"gpu-sharing-strategy": "mps", "max-shared-clients-per-gpu": "8"}, 8),
        ("g2-standard-8", {"max-shared-clients-per-gpu": "8"}, 1),
        ("g4-standard-48", {"gpu-partition-size": "2g.48gb"}, 2),
        ("g4-standard-48", {"gpu-partition-size": "1g.24gb.me"}, 1),
        ("a3-highgpu-8g", {"gpu-partition-size": "1g.20gb"}, 32),
        ("a3-ultragpu-8g", {"gpu-partition-size": "3g.71gb"}, 16),
        ("a4x-highgpu-4g", {"gpu-partition-size": "1g.47gb"}, 16),
        (
            "a2-highgpu-2g",
            {
                "gpu-partition-size": "2g.10gb",
                "gpu-sharing-strategy": "time-sharing",
                "max-shared-clients-per-gpu": "5",
            },
            30,
        ),
    ],
)
def test_shared_and_partitioned_gpus_are_offered_as_many_and_billed_as_cards(machine, labels, gpus):
    labels = {f"cloud.google.com/gke-{key}": value for key, value in labels.items()}
    prediction = predicted(machine, template={"labels": labels})
    assert (prediction.node.allocatable["nvidia.com/gpu"], prediction.warnings) == (gpus, ())
    assert prediction.hardware == predicted(machine).hardware
    stated = predicted(machine, template={"labels": labels, "resources": {"nvidia.com/gpu": 3}})
    assert stated.node.allocatable["nvidia.com/gpu"] == 3


def test_a_partition_that_the_card_cannot_have_is_not_counted():
    labels = {"cloud.google.com/gke-gpu-partition-size": "1g.5gb"}
    prediction = predicted("g2-standard-8", template={"labels": labels})
    assert prediction.node.capacity["nvidia.com/gpu"] == 1
    assert "gke-gpu-partition-size" in prediction.warnings[0].text


def test_a_tpu_machine_has_the_chips_that_its_name_counts():
    assert predicted("ct5lp-hightpu-4t").node.allocatable["google.com/tpu"] == 4


@pytest.mark.parametrize(
    "kube_env",
    [
        'NODE_LOCAL_SSDS_EPHEMERAL: "true"',
        "NODE_LABELS: cloud.google.com/gke-ephemeral-storage-local-ssd=true",
    ],
)
def test_a_switch_puts_storage_on_all_the_local_ssds(kube_env):
    fields = {"metadata": {"kube-env": kube_env}, "disks": (BOOT, SSD, SSD)}
    assert storage(predicted(**fields)) == "736Gi"
    assert storage(predicted(**fields, template={"ephemeral_ssds": 0})) == storage(predicted())
    assert storage(predicted(metadata=fields["metadata"])) == storage(predicted())


def test_a_boot_disk_without_a_size_is_as_large_as_its_image():
    disks = (Disk(boot=True, source_image="cos"),)
    prediction = predicted(disks=disks, images={"cos": Image("cos", 100)})
    assert storage(prediction) == storage(predicted())
    assert prediction.warnings == ()


@pytest.mark.parametrize("disks", [(), (Disk(boot=True),), (Disk(boot=True, source_image="x"),)])
def test_a_boot_disk_of_unknown_size_is_assumed_small(disks):
    prediction = predicted(disks=disks)
    assert 0 < prediction.node.capacity[STORAGE] < 10 * GIB
    assert "10 GiB is assumed" in prediction.warnings[0].text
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
    assert "more local SSDs" in prediction.warnings[0].text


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
    assert prediction.warnings[0].text.startswith("no memory is left for pods")
