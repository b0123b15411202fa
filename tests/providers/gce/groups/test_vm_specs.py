"""What the API says about a MIG's next VM reaches its predicted node and its price."""

import pytest

from cloudprovider.kubernetes.units import GIB
from providers.gce.emulator import Fault
from tests.support.rig import rigged

TYPE = "node.kubernetes.io/instance-type"


def group_of(before=None, behaviour=None, **mig):
    with rigged([{"name": "web", **mig}], before=before, behaviour=behaviour or {}) as rig:
        return rig.group("web")


@pytest.mark.parametrize(
    ("mig", "machine", "cpus"),
    [
        ({"machine_type": "n2-custom-6-24576", "regional_template": True}, "n2-custom-6-24576", 6),
        ({"machine_type": "n2-standard-8", "threads_per_core": 1}, "n2-standard-8", 4),
        ({"machine_type": "n2-standard-8", "visible_cores": 3}, "n2-standard-8", 6),
        ({"canary": {"machine_type": "n2-standard-16", "size": 1}}, "e2-standard-2", 2),
        (
            {
                "region": "us-central1",
                "target_shape": "BALANCED",
                "redistribution": "NONE",
                "instance_flexibility": ["n2-standard-16", "c3-standard-4", "n2-standard-8"],
            },
            "c3-standard-4",
            4,
        ),
    ],
)
def test_the_machine(mig, machine, cpus):
    node = group_of(**mig).template
    assert (node.labels[TYPE], node.capacity["cpu"]) == (machine, cpus)


@pytest.mark.parametrize("omitted", [True, False])
def test_architecture_and_built_in_gpus_whether_or_not_the_api_states_them(omitted):
    behaviour = {"omit_architecture": omitted, "omit_accelerators": omitted}
    arm = group_of(behaviour=behaviour, machine_type="c4a-standard-4").template
    gpu = group_of(behaviour=behaviour, machine_type="a2-highgpu-2g").template
    assert (arm.labels["kubernetes.io/arch"], gpu.capacity["nvidia.com/gpu"]) == ("arm64", 2)


def test_attached_gpus_and_spot_reach_the_price():
    plain = group_of(machine_type="n1-standard-4")
    gpu = group_of(machine_type="n1-standard-4", gpu_type="nvidia-tesla-t4", gpu_count=2)
    spot = group_of(machine_type="n1-standard-4", spot=True)
    assert gpu.template.labels["cloud.google.com/gke-accelerator"] == "nvidia-tesla-t4"
    assert gpu.hourly_price - plain.hourly_price == pytest.approx(2 * 0.35)
    saving = 4 * (0.031611 - 0.01115) + 15 * (0.004237 - 0.001494)
    assert plain.hourly_price - spot.hourly_price == pytest.approx(saving)


def test_the_all_instances_config_overrides_the_templates_metadata():
    def kube_env(pool):
        options = "autoscaling_options=scaledownunneededtime=2m"
        return {"kube-env": f"AUTOSCALER_ENV_VARS: node_labels=pool={pool};{options}"}

    group = group_of(metadata=kube_env("old"), all_instances_metadata=kube_env("new"))
    assert (group.template.labels["pool"], group.options.scale_down_unneeded_time) == ("new", 120)


def test_a_boot_disk_without_a_size_takes_the_images(caplog):
    storage = group_of(disk_size_gb=None).template.capacity["ephemeral-storage"]
    assert 5 * GIB < storage < 10 * GIB
    assert caplog.text == ""


def test_an_unreadable_image_or_machine_type_does_not_cost_the_prediction():
    def forbid(emulator):
        for method in ("images.get", "machineTypes.get"):
            emulator.add_fault(Fault("status", method, status=403, reason="forbidden"))

    assert group_of(before=forbid, disk_size_gb=None).template.capacity["cpu"] == 2


def test_boot_data_in_the_all_instances_config_outranks_the_templates():
    script = "k3s agent --node-label pool={}"
    template, own = ({"startup-script": script.format(pool)} for pool in "ab")
    assert group_of(metadata=template).template.labels["pool"] == "a"
    assert group_of(metadata=template, all_instances_metadata=own).template.labels["pool"] == "b"


@pytest.mark.parametrize("gap", [0, 6])
def test_a_mig_and_template_that_are_made_again_under_their_names_are_new(gap):
    with rigged([{"name": "web", "template": "t", "machine_type": "e2-standard-16"}]) as rig:
        before = rig.group("web")
        rig.emulator.delete_mig("web")
        rig.run(gap)
        rig.emulator.add_mig({"name": "web", "template": "t", "machine_type": "e2-standard-2"})
        rig.run(12)
        after = rig.group("web")
    assert (before.template.capacity["cpu"], after.template.capacity["cpu"]) == (16, 2)
    assert after.hourly_price < before.hourly_price
    assert after.declaration.content != before.declaration.content


def test_a_template_that_is_made_again_between_two_reads_is_new():
    with rigged([{"name": "web", "template": "t", "machine_type": "e2-standard-16"}]) as rig:
        rig.emulator.update_mig("web", template="t", machine_type="e2-standard-2")
        rig.run(12)
        assert rig.group("web").template.capacity["cpu"] == 2
