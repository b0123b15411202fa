"""From an instance template as Compute Engine sends it, to the predicted node."""

from dataclasses import replace

import pytest
from google.cloud.compute_v1 import InstanceTemplate
from google.protobuf import json_format

from cloudprovider.kubelet.overrides import NodeOverrides, OptionOverrides
from cloudprovider.kubernetes.units import MIB
from providers.gce.compute import translate
from providers.gce.prediction import DEFAULT_GPU_LABEL, predict
from tests.providers.gce.prediction.samples import spec


def translated(**properties):
    resource = {"name": "ci-v1", "properties": properties}
    return translate.template(json_format.ParseDict(resource, InstanceTemplate.pb()()))


def node_of(**properties):
    vm = replace(spec("n2d-standard-4"), template=translated(**properties))
    return predict(vm, NodeOverrides(), OptionOverrides(), DEFAULT_GPU_LABEL).node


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
    assert node_of(disks=[{"boot": True, **disk}]).labels["kubernetes.io/os"] == os
