"""Talos' machine configuration: the v1alpha1 document, and the newer ones that replace parts."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from cloudprovider.kubelet import entries, formats
from cloudprovider.kubelet.containers.contents import Contents
from cloudprovider.kubelet.containers.yaml_documents import as_text, at
from cloudprovider.kubelet.distributions import huge_pages, reading
from cloudprovider.kubelet.distributions.settings import BootSettings
from cloudprovider.kubelet.layers import Layer, Sourced, merge, sourced
from cloudprovider.kubernetes.units import MIB, parse_amount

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
        *(layer for document in documents for layer in _other(document, file.place)),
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
        has_own_kubelet=True,
    )


def _machine(contents: Contents, machine: dict[str, Any], place: str) -> Iterator[Layer]:
    yield from _node(machine, "nodeLabels", "nodeTaints", f"{place} machine")
    kubelet = machine.get("kubelet")
    yield from _kubelet(contents, kubelet, "extraConfig", f"{place} machine.kubelet.")
    if count := at(machine, "sysctls", "vm.nr_hugepages"):
        yield huge_pages.of_count(as_text(count), f"{place} machine.sysctls")


def _other(document: dict[str, Any], place: str) -> Iterator[Layer]:
    if (document.get("kind"), document.get("name")) == ("VolumeConfig", "EPHEMERAL"):
        volume, source = document.get("provisioning"), f"maxSize in {place} VolumeConfig"
        yield entries.read(_size, [as_text(at(volume, "maxSize"))], source)
        if as_text(at(volume, "diskSelector", "match") or "system_disk").strip() != "system_disk":
            yield entries.unsure(f"{place} VolumeConfig", "it may choose another disk")


def _size(entry: str, source: str) -> Iterator[Layer]:
    """Such as `30GiB`."""
    yield Layer(ephemeral_limit=Sourced(parse_amount(entry.replace(" ", "").rstrip("B")), source))


def _newer(contents: Contents, document: dict[str, Any], place: str) -> Iterator[Layer]:
    if document["kind"] == "KubeNodeConfig":
        yield from _node(document, "labels", "taints", f"{place} KubeNodeConfig")
    else:
        yield from _kubelet(contents, document, "config", f"{place} KubeletConfig ")


def _kubelet(contents: Contents, block: object, config_key: str, prefix: str) -> Iterator[Layer]:
    yield formats.read_fields(at(block, config_key), f"{{}} in {prefix}{config_key}")
    pairs = reading.extra_arguments(at(block, "extraArgs"))
    yield reading.kubelet_flags(contents, pairs, f"{prefix}extraArgs")


def _node(block: dict[str, Any], labels: str, taints: str, place: str) -> Iterator[Layer]:
    """From the values under these two keys. A taint's is `value:Effect`, or only the effect."""
    for key, parser in ((labels, entries.label), (taints, entries.taint)):
        values, source = block.get(key), f"{key} in {place}"
        if isinstance(values, dict):
            pairs = ((name, as_text(value)) for name, value in values.items())
            texts = [f"{k}={v}" if key == labels or ":" in v else f"{k}:{v}" for k, v in pairs]
            yield entries.read(parser, texts, source)
        elif values:
            yield entries.ignored(source, "must be a block of keys and values")
