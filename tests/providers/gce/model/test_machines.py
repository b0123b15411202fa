"""The catalogue of machine types, and the custom types that are read from their names."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from providers.gce.model import machines
from providers.gce.model.resources import Accelerator, MachineType

L4 = Accelerator("nvidia-l4", 2)


@pytest.mark.parametrize(
    "machine",
    [
        MachineType("n2-standard-4", 4, 16384, False, "amd64"),
        MachineType("f1-micro", 1, 614, True, "amd64"),
        MachineType("e2-small", 2, 2048, True, "amd64"),
        MachineType("c4a-standard-8-lssd", 8, 32768, False, "arm64", (), 2),
        MachineType("g2-standard-24", 24, 98304, False, "amd64", (L4,)),
        MachineType("custom-1-1024", 1, 1024, False, "amd64"),
        MachineType("n2d-custom-8-131072-ext", 8, 131072, False, "amd64"),
        MachineType("n4a-custom-2-4096", 2, 4096, False, "arm64"),
        MachineType("e2-custom-micro-2048", 2, 2048, True, "amd64"),
        MachineType("g2-custom-24-110592", 24, 110592, False, "amd64", (L4,)),
    ],
    ids=lambda machine: machine.name,
)
def test_a_name_gives_its_machine(machine):
    assert machines.known_machine(machine.name) == machine
    assert machines.is_custom(machine.name) == ("custom" in machine.name)


@pytest.mark.parametrize(
    "name",
    ["", "k3s", "name", "n2-standard-5", "custom-4", "custom-0-1024", "n2-custom-small-2048"],
)
def test_other_names_are_unknown(name):
    assert machines.known_machine(name) is None
    assert not machines.is_custom(name)


@given(
    st.sampled_from(["", "n2", "n2d", "e2", "n4"]),
    st.integers(1, 224),
    st.integers(1, 4096).map(lambda blocks: blocks * 256),
    st.sampled_from(["", "-ext"]),
)
def test_every_custom_form_is_read(family, cpus, memory, suffix):
    name = f"{family}-custom-{cpus}-{memory}{suffix}".lstrip("-")
    machine = machines.known_machine(name)
    assert (machine.cpus, machine.memory_mib) == (cpus, memory)
    assert machines.billed_cpus(machine) == cpus
    assert machines.family_of(name) == (family or "n1")


PIECES = st.sampled_from(["custom", "e2", "micro", "ext", "0", "2", "٤", "9" * 5000])


@given(st.lists(PIECES | st.text(max_size=3), max_size=5).map("-".join))
def test_any_name_gives_a_usable_machine_or_none(name):
    machine = machines.known_machine(name)
    assert machine is None or (machine.cpus > 0 and machine.memory_mib > 0)


@pytest.mark.parametrize(
    ("name", "cpus", "gpu_share"),
    [
        ("e2-micro", 0.25, 1),
        ("e2-custom-small-3072", 0.5, 1),
        ("e2-medium", 1, 1),
        ("g1-small", 1, 1),
        ("g4-standard-6", 6, 0.125),
        ("g4-standard-48", 48, 1),
    ],
)
def test_what_is_billed(name, cpus, gpu_share):
    machine = machines.known_machine(name)
    assert (machines.billed_cpus(machine), machines.billed_gpu_share(machine)) == (cpus, gpu_share)


@pytest.mark.parametrize(
    ("name", "count", "gib"),
    [("n2-standard-4", 0, 0), ("z3-highmem-88", 0, 36000), ("c9-standard-8-lssd", 2, 750)],
)
def test_bundled_ssds_are_sized_by_the_catalogue_or_counted(name, count, gib):
    assert machines.bundled_ssd_gib(MachineType(name, 8, 1024, local_ssd_count=count)) == gib


def test_completing_a_machine_keeps_what_compute_engine_said():
    said = MachineType("g2-standard-24", 20, 90000)
    assert machines.completed(said) == MachineType(said.name, 20, 90000, False, "amd64", (L4,))


def test_every_built_in_accelerator_is_a_listed_gpu():
    built_in = {a.type for m, _ in machines._catalogue().values() for a in m.accelerators}
    assert built_in < machines.GPU_TYPES
    assert all(map(machines.is_gpu, machines.GPU_TYPES))
    assert not machines.is_gpu("tpu7x")
