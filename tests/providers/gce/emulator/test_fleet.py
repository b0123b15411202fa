"""The fleet file, as the command line reads it."""

import re
from pathlib import Path

import pytest

from cloudprovider.config.documents import load
from cloudprovider.errors import InputError
from providers.gce.emulator import SAMPLE_FLEET, Behaviour, Emulator, Fault, Fleet, MigSpec
from providers.gce.emulator.fleet import NodeSpec, QuotaSpec, ReservationSpec


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "fleet.yaml").write_text(text)
        return load(tmp_path / "fleet.yaml", Fleet)

    return read


def test_the_sample_has_a_group_of_each_kind():
    emulator = Emulator(load(SAMPLE_FLEET, Fleet))

    sizes = {mig.node.labels["pool"]: emulator.target_size(mig.name) for mig in emulator.fleet.migs}

    assert sizes == {"general": 2, "spot": 0, "arm": 0, "gpu": 0}


def test_scalars_are_coerced_and_empty_keys_are_absent(read):
    fleet = read(
        "boot_time: 1m30s\nlatency: 100ms\ndelete_time: 1.5\nbehaviour:\n"
        "migs:\n- {name: web, size: '3', spot: true, threads_per_core: 1, metadata: {flag: }}\n"
    )

    assert (fleet.boot_time, fleet.latency, fleet.delete_time) == (90, 0.1, 1.5)
    assert fleet.behaviour == Behaviour()
    assert (fleet.migs[0].size, fleet.migs[0].spot, fleet.migs[0].metadata) == (
        3,
        True,
        {"flag": ""},
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("sise: 1", r"\.sise: unknown key; did you mean size\?"),
        ("size: many", r"\.size: must be a whole number"),
        ("size: 1001", r"\.size: is above .* 1000"),
        ("machine_type: e2-standart-4", r"\.machine_type: .* did you mean e2-standard-4\?"),
        ("zone: us-central1", r"\.zone: must be a zone"),
        ("region: us-east1, zones: [us-west1-a]", r"\.zones\[0\]: is not in us-east1"),
        ("node: {taints: [oops]}", r"\.node\.taints\[0\]: must be a taint"),
        ("node: {provider_id: 'a://{host}'}", r"\.node\.provider_id: must be text whose only"),
        ("standby_delay: soon", r"\.standby_delay: must be seconds or a duration"),
        ("template: shared, spot: true", r"\.spot: differs from first"),
        ("flex_start: true", r"\.flex_start: is for machines with GPUs"),
        ("flex_start: true, gpu_type: t4, spot: true", r"\.spot: cannot go with flex_start"),
        ("max_run_duration: 9m", r"\.max_run_duration: must be from 10m"),
    ],
)
def test_a_mistake_is_reported_at_its_key_and_line(read, keys, message):
    with pytest.raises(InputError, match=r"fleet.yaml:3: migs\[1\]" + message):
        read(f"migs:\n- {{name: first, template: shared}}\n- {{name: second, {keys}}}\n")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("quotas: [{metric: n2_cpu, limit: 1}]", "did you mean N2_CPUS?"),
        ("quotas: [{metric: CPUS_PER_VM_FAMILY, limit: 1}]", "is kept for each family"),
        ("quotas: [{metric: CPUS, limit: 1}, {metric: CPUS, limit: 2}]", "repeats quotas[0]"),
        ("reservations: [{name: paid, count: 1, used: 2}]", "used: is above count"),
    ],
)
def test_a_mistake_in_a_quota_or_a_reservation_is_reported(read, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(text)


def test_a_name_may_repeat_only_in_another_place(read):
    with pytest.raises(InputError, match="already taken"):
        read("migs: [{name: web}, {name: web, zone: us-central1-a}]")
    emulator = Emulator(read("migs: [{name: web}, {name: web, zone: us-central1-b, size: 1}]"))

    assert emulator.target_size("us-central1-b/web") == 1
    with pytest.raises(ValueError, match="several groups"):
        emulator.target_size("web")


def test_the_seed_decides_the_names():
    def members(seed):
        return Emulator(Fleet(seed=seed, migs=[MigSpec(name="web", size=3)])).members("web")

    assert members(1) == members(1) != members(2)


def test_a_numbered_base_name_counts_up():
    fleet = Fleet(migs=[MigSpec(name="web", size=2, base_instance_name="vm-##[99]")])

    assert [member.name for member in Emulator(fleet).members("web")] == ["vm-99", "vm-100"]


def test_the_manual_names_every_key():
    manual = (Path(__file__).parents[4] / "docs" / "emulator.md").read_text()
    keys = {*Fleet.model_fields, *MigSpec.model_fields, *Behaviour.model_fields}
    keys |= {*NodeSpec.model_fields, *QuotaSpec.model_fields, *ReservationSpec.model_fields}

    assert not (keys | Fault.__dataclass_fields__.keys()) - set(re.findall(r"`(\w+)`", manual))
