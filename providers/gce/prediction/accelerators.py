"""How many GPUs and TPU chips a node offers to pods.

A device plugin may offer one card as several GPUs, which GKE's labels tell it to do. The price
comes from `Hardware`, and so still counts the cards.
"""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from cloudprovider.kubelet.allocatable import Terms
from cloudprovider.kubelet.layers import Layer, Sourced
from cloudprovider.problems import Problem
from providers.gce.model import machines
from providers.gce.prediction.vms import Vm

GPU = "nvidia.com/gpu"
TPU = "google.com/tpu"

_PARTITION_LABEL = "cloud.google.com/gke-gpu-partition-size"
_STRATEGY_LABEL = "cloud.google.com/gke-gpu-sharing-strategy"
_CLIENTS_LABEL = "cloud.google.com/gke-max-shared-clients-per-gpu"

_PARTITION = re.compile(r"([1-7])g\.([1-9][0-9]{0,2})gb(\.me|\.me\.all|\.gfx|-me)?")
# The slices of compute, and the GB, of each card that can be partitioned.
_CARDS = {
    "nvidia-tesla-a100": (7, 40),
    "nvidia-a100-80gb": (7, 80),
    "nvidia-h100-80gb": (7, 80),
    "nvidia-h100-mega-80gb": (7, 80),
    "nvidia-h200-141gb": (7, 141),
    "nvidia-b200": (7, 180),
    "nvidia-gb200": (7, 186),
    "nvidia-rtx-pro-6000": (4, 96),
}


def gpus(vm: Vm, settings: Layer) -> Terms:
    if not (cards := vm.gpus):
        return []
    source = f"machine type {vm.machine.name}" if vm.machine.accelerators else "instance template"
    partitions, clients = _partitions(vm, settings) or 1, _clients(settings) or 1
    if partitions > 1:
        source += f", each card in {partitions} partitions"
    if clients > 1:
        source += f", each shared by {clients} pods"
    return [Sourced(Decimal(cards.count * partitions * clients), source)]


def tpus(vm: Vm) -> Terms:
    chips = machines.tpu_chips(vm.machine)
    return [Sourced(Decimal(chips), f"machine type {vm.machine.name}")] if chips else []


def warnings(vms: Sequence[Vm], settings: Layer) -> Iterator[Problem]:
    if GPU in settings.resources:
        return
    for vm in filter(lambda vm: vm.gpus, vms):
        factors = {_PARTITION_LABEL: _partitions(vm, settings), _CLIENTS_LABEL: _clients(settings)}
        for label in (label for label, factor in factors.items() if not factor):
            text = f"the label {label} has no value that is known for this GPU"
            cure = f"correct it, or give {GPU} in template.resources"
            yield Problem("", f"{text}, so it is not counted", cure, code="unknown_gpu_sharing")


def _partitions(vm: Vm, settings: Layer) -> int:
    """Of each card, or 0 if that is unknown."""
    if not (size := _label(settings, _PARTITION_LABEL)):
        return 1
    match = _PARTITION.fullmatch(size)
    is_whole_card = machines.billed_gpu_share(vm.machine) == 1
    if not (match and is_whole_card and vm.gpus and vm.gpus.type in _CARDS):
        return 0
    if (match[3] or "").startswith(".me"):  # It takes the media engines, so there is only one.
        return 1
    slices, gb = _CARDS[vm.gpus.type]
    # A partition's name rounds its memory up, by less than 1 GB.
    return min(slices // int(match[1]), int(gb / (int(match[2]) - 0.75)))


def _clients(settings: Layer) -> int:
    """Of each card or partition, or 0 if that is unknown."""
    if _label(settings, _STRATEGY_LABEL) not in ("time-sharing", "mps"):
        return 1
    clients = _label(settings, _CLIENTS_LABEL)
    return int(clients) if re.fullmatch("[0-9]{1,3}", clients) else 0


def _label(settings: Layer, key: str) -> str:
    label = settings.labels.get(key)
    return label.value if label else ""
