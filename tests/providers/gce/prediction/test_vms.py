"""What the machine type and the instance template decide."""

import itertools

import pytest

from providers.gce.model.resources import Accelerator, Disk, Image, MachineType, Selection
from providers.gce.prediction.node import DEFAULT_GPU_LABEL
from providers.gce.prediction.vms import images_needed, machines_needed
from tests.providers.gce.prediction.samples import (
    BOOT,
    SSD,
    mig,
    own_labels,
    predicted,
    spec,
    with_parts,
)

ARCH = "kubernetes.io/arch"
GPU = "nvidia.com/gpu"


def flexible(*selections):
    return mig("us-east1", selections=selections)


@pytest.mark.parametrize(
    ("machine", "threads", "cores", "cpus"),
    [
        ("n2-standard-16", 0, 0, 16),
        ("n2-standard-16", 2, 0, 16),
        ("n2-standard-16", 1, 0, 8),
        ("n2-standard-16", 0, 3, 6),
        ("n2-standard-16", 1, 3, 3),
        ("n2-standard-16", 0, 99, 16),
        ("n2-custom-6-12288", 1, 0, 3),
        ("t2d-standard-8", 1, 0, 8),
        ("t2d-standard-8", 0, 4, 4),
        ("c4a-standard-8", 1, 0, 8),
        ("e2-medium", 1, 0, 2),
        ("n1-standard-1", 1, 0, 1),
    ],
)
def test_threads_and_cores_change_the_node_but_not_the_bill(machine, threads, cores, cpus):
    prediction = predicted(machine, threads_per_core=threads, visible_cores=cores)
    assert prediction.node.capacity["cpu"] == cpus
    assert prediction.hardware == predicted(machine).hardware


@pytest.mark.parametrize(
    ("machine", "claim", "expected"),
    [
        (MachineType("t2a-standard-4", 4, 16384), "amd64", "arm64"),
        (MachineType("n2-standard-4", 4, 16384), "arm64", "amd64"),
        (MachineType("c9a-standard-4", 4, 16384), "amd64", "arm64"),
        (MachineType("q7-standard-4", 4, 16384, architecture="amd64"), "arm64", "amd64"),
        (MachineType("q7-standard-4", 4, 16384), "arm64", "arm64"),
    ],
)
def test_the_machine_outranks_kube_env_on_architecture(machine, claim, expected):
    parts = f"arch={claim};node_labels={ARCH}={claim},beta.{ARCH}={claim}"
    labels = with_parts(parts, machine).node.labels
    assert labels[ARCH] == labels[f"beta.{ARCH}"] == expected


@pytest.mark.parametrize(
    ("machine", "declared", "expected"),
    [
        ("n1-standard-8", [("nvidia-tesla-t4", 2)], ("nvidia-tesla-t4", 2)),
        ("n1-standard-8", [("nvidia-next", 1)], ("nvidia-next", 1)),
        ("g2-standard-24", [], ("nvidia-l4", 2)),
        ("g2-standard-24", [("nvidia-l4", 2)], ("nvidia-l4", 2)),
        ("g2-standard-24", [("nvidia-l4-vws", 2)], ("nvidia-l4-vws", 2)),
        ("g2-custom-4-19456", [], ("nvidia-l4", 1)),
        (MachineType("a2-highgpu-4g", 48, 348160), [], ("nvidia-tesla-a100", 4)),
    ],
)
def test_each_gpu_counts_once(machine, declared, expected):
    prediction = predicted(machine, accelerators=tuple(Accelerator(*each) for each in declared))
    assert (prediction.node.labels[DEFAULT_GPU_LABEL], prediction.node.allocatable[GPU]) == expected
    assert prediction.hardware.accelerators == (Accelerator(*expected),)
    assert prediction.node.taints == ()


@pytest.mark.parametrize("declared", [Accelerator("nvidia-tesla-t4", 0), Accelerator("ct5lp", 4)])
def test_an_empty_accelerator_block_or_a_tpu_is_no_gpu(declared):
    prediction = predicted(accelerators=(declared,))
    assert GPU not in prediction.node.capacity
    assert own_labels(prediction) == {}


def test_the_gpu_label_has_the_configured_key():
    prediction = predicted("g2-standard-4", gpu_label="example.com/gpu")
    assert own_labels(prediction) == {"example.com/gpu": "nvidia-l4"}


@pytest.mark.parametrize(
    ("machine", "disks", "gib"),
    [
        ("n2-standard-4", (BOOT, SSD, SSD), 750),
        ("c3-standard-8-lssd", (BOOT,), 750),
        ("c3-standard-8-lssd", (BOOT, SSD, SSD), 750),
        (MachineType("z3-highmem-88", 88, 720896, local_ssd_count=12), (BOOT,), 36000),
        (MachineType("c4-standard-8-lssd", 8, 30720), (BOOT,), 375),
    ],
)
def test_each_local_ssd_counts_once(machine, disks, gib):
    assert predicted(machine, disks=disks).hardware.local_ssd_gib == gib


@pytest.mark.parametrize(
    ("machine", "default"),
    [
        ("custom-2-4096", "pd-standard"),
        ("n2d-standard-2", "pd-standard"),
        ("c3d-standard-4", "pd-balanced"),
        ("n4-standard-2", "hyperdisk-balanced"),
    ],
)
def test_hardware_has_the_persistent_disks_filled_in_with_the_boot_disk_first(machine, default):
    disks = (Disk(type="pd-ssd"), SSD, Disk(boot=True, source_image="base"))
    hardware = predicted(machine, disks=disks, images={"base": Image("base", 20)}).hardware
    assert [(d.type, d.size_gib) for d in hardware.disks] == [(default, 20), ("pd-ssd", 500)]


def test_spot_changes_the_bill_and_invents_no_label():
    prediction = predicted(spot=True)
    assert (prediction.hardware.spot, prediction.hardware.region) == (True, "us-east1")
    assert prediction.node == predicted().node


CHOICES = ["n2-highcpu-8", "n2-highmem-2", "e2-custom-2-3072", "e2-custom-2-3328", "g2-standard-4"]


@pytest.mark.parametrize("names", list(itertools.permutations(CHOICES, 2)), ids="+".join)
def test_no_choice_of_a_flexible_mig_is_smaller_than_its_node(names):
    node = predicted(*names, group=flexible(Selection(names))).node
    alone = [predicted(name).node.allocatable for name in names]
    assert node.allocatable == {
        name: min(each[name] for each in alone) for name in alone[0].keys() & alone[1].keys()
    }
    assert DEFAULT_GPU_LABEL not in node.labels


def test_a_flexible_mig_is_named_and_priced_as_its_smallest_machine():
    names = ("n2-standard-8", "e2-standard-4", "n2-highmem-4")
    prediction = predicted(*names, group=flexible(Selection(names)))
    assert prediction.node.labels["node.kubernetes.io/instance-type"] == "e2-standard-4"
    assert prediction.hardware.machine.name == "e2-standard-4"
    assert prediction.warnings == ()


def test_a_larger_machine_may_have_the_smaller_disk():
    small = (Disk(boot=True, size_gib=30, source_image="cos"),)
    group = flexible(Selection(("n2-standard-4",)), Selection(("n2-standard-8",), small))
    node = predicted("n2-standard-4", "n2-standard-8", group=group).node
    assert node.capacity == predicted("n2-standard-4", disks=small).node.capacity


def test_mixed_architectures_get_a_warning():
    names = ("n2-standard-4", "c4a-standard-4")
    [warning] = predicted(*names, group=flexible(Selection(names))).warnings
    assert "differ in architecture" in str(warning)


def test_only_what_the_mig_can_use_is_needed():
    disks = (Disk(boot=True, source_image="base"), Disk(source_image="data"))
    template = spec(disks=disks).template
    assert machines_needed(mig(), template) == ("n2-standard-4",)
    assert images_needed(mig(), template) == {"base"}

    group = flexible(
        Selection(("n4-standard-4", "c4-standard-4"), (Disk(boot=True, source_image="new"),)),
        Selection(("n4-standard-4",), (Disk(boot=True, size_gib=50, source_image="cos-117"),)),
        Selection(("n4-standard-4",), (Disk(boot=True, size_gib=50, source_image="own"),)),
    )
    assert machines_needed(group, template) == ("n4-standard-4", "c4-standard-4")
    assert images_needed(group, template) == {"new", "own"}
