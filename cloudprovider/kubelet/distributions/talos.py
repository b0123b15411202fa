"""Talos' machine configuration: the v1alpha1 document, and the newer ones that replace parts."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from cloudprovider.kubelet import entries, formats
from cloudprovider.kubelet.containers.contents import Contents
from cloudprovider.kubelet.containers.yaml_documents import as_text, at
from cloudprovider.kubelet.distributions import reading
from cloudprovider.kubelet.distributions.settings import BootSettings
from cloudprovider.kubelet.layers import Layer, Sourced, merge, sourced
from cloudprovider.kubernetes.units import MIB

_NEWER_KINDS = ("KubeNodeConfig", "KubeletConfig")


def read(contents: Contents) -> BootSettings | None:
    file = contents.files.get("")
    if not file or "v1alpha1" not in file.text:
        return None
    documents = reading.documents(contents, file)
    machines = [each["machine"] for each in documents if isinstance(each.get("machine"), dict)]
    newer = [each for each in documents if each.get("kind") in _NEWER_KINDS]
    if not machines and not newer:
        return None
    stated = merge(
        *(layer for machine in machines for layer in _machine(contents, machine, file.place)),
        *(layer for document in newer for layer in _newer(contents, document, file.place)),
    )
    is_control_plane = any(each.get("type") in ("controlplane", "init") for each in machines)
    reserved = {
        "cpu": Decimal("0.05"),
        "memory": Decimal((512 if is_control_plane else 384) * MIB),
        "ephemeral-storage": Decimal(256 * MIB),
    }
    return BootSettings(
        distribution=Sourced("Talos", file.place),
        defaults=Layer(
            # Any system reservation at all takes the place of all three.
            system_reserved={} if stated.system_reserved else sourced(reserved, "Talos' default"),
            os_distribution="talos",
        ),
        stated=stated,
    )


def _machine(contents: Contents, machine: dict[str, Any], place: str) -> Iterator[Layer]:
    yield _labels(machine.get("nodeLabels"), f"nodeLabels in {place} machine")
    yield _taints(machine.get("nodeTaints"), f"nodeTaints in {place} machine")
    kubelet = machine.get("kubelet")
    yield from _kubelet(contents, kubelet, "extraConfig", f"{place} machine.kubelet.")


def _newer(contents: Contents, document: dict[str, Any], place: str) -> Iterator[Layer]:
    if document["kind"] == "KubeNodeConfig":
        yield _labels(document.get("labels"), f"labels in {place} KubeNodeConfig")
        yield _taints(document.get("taints"), f"taints in {place} KubeNodeConfig")
    else:
        yield from _kubelet(contents, document, "config", f"{place} KubeletConfig ")


def _kubelet(contents: Contents, block: object, config_key: str, prefix: str) -> Iterator[Layer]:
    yield formats.read_fields(at(block, config_key), f"{{}} in {prefix}{config_key}")
    pairs = reading.extra_arguments(at(block, "extraArgs"))
    yield reading.kubelet_flags(contents, pairs, f"{prefix}extraArgs")


def _labels(labels: object, source: str) -> Layer:
    if not isinstance(labels, dict):
        return entries.ignored(source, "must be a block of keys and values") if labels else Layer()
    return entries.read(entries.label, [f"{k}={as_text(v)}" for k, v in labels.items()], source)


def _taints(taints: object, source: str) -> Layer:
    """Each key has `value:Effect`, or only the effect."""
    if not isinstance(taints, dict):
        return entries.ignored(source, "must be a block of keys and values") if taints else Layer()
    texts = [f"{k}{'=' if ':' in as_text(v) else ':'}{as_text(v)}" for k, v in taints.items()]
    return entries.read(entries.taint, texts, source)
