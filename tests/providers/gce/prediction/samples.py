"""Builds VM specs, so that a test states only what it is about."""

from cloudprovider.kubelet.overrides import NodeOverrides, OptionOverrides
from cloudprovider.kubernetes.units import format_resource
from providers.gce.model.machines import known_machine
from providers.gce.model.names import MigRef
from providers.gce.model.resources import Disk, InstanceTemplate, Mig, VmSpec
from providers.gce.prediction.node import DEFAULT_GPU_LABEL, predict

BOOT = Disk(boot=True, size_gib=100, source_image="cos-stable")
SSD = Disk(scratch=True)


def mig(location="us-east1-b", name="ci", zones=("us-east1-b",), **fields):
    return Mig(MigRef("acme", location, name), zones, base_name=name, **fields)


def spec(*machines, group=None, images=None, disks=(BOOT,), **template):
    """Each machine is a name from the catalogue, or a MachineType as Compute Engine gives it."""
    types = [known_machine(m) if isinstance(m, str) else m for m in machines or ["n2-standard-4"]]
    return VmSpec(
        mig=group or mig(),
        template=InstanceTemplate("ci-v1", types[0].name, disks, **template),
        machines=tuple(types),
        images=images or {},
    )


def predicted(*machines, template=None, options=None, gpu_label=DEFAULT_GPU_LABEL, **fields):
    return predict(
        spec(*machines, **fields),
        NodeOverrides.model_validate(template or {}),
        OptionOverrides.model_validate(options or {}),
        gpu_label,
    )


def with_kube_env(text, *machines, **fields):
    return predicted(*machines, metadata={"kube-env": text}, **fields)


def with_parts(parts, *machines, **fields):
    return with_kube_env(f"AUTOSCALER_ENV_VARS: {parts}\n", *machines, **fields)


def written(resources):
    return {name: format_resource(name, amount) for name, amount in resources.items()}


def withheld(prediction, name):
    """Capacity less allocatable, as a quantity."""
    return format_resource(name, prediction.node.capacity[name] - prediction.node.allocatable[name])


def own_labels(prediction):
    """The labels beyond those that every node has."""
    standard = predicted().node.labels
    return {key: value for key, value in prediction.node.labels.items() if key not in standard}
