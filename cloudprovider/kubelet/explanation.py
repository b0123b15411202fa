"""The rows that tell a user where each of a node's settings came from."""

from collections.abc import Iterator
from dataclasses import dataclass

from cloudprovider.kubelet.layers import Layer


@dataclass(frozen=True, slots=True)
class Step:
    """One row of an explanation."""

    subject: str
    value: str
    source: str


def setting_steps(settings: Layer) -> Iterator[Step]:
    """A row for each label, taint and option."""
    for key, label in sorted(settings.labels.items()):
        yield Step(f"label {key}", label.value, label.source)
    for (key, effect), taint in settings.taints.items():
        yield Step(f"taint {key}", f"{taint.value.value}:{effect}".lstrip(":"), taint.source)
    for name, option in settings.options.items():
        value = str(option.value).lower()
        shown = value.removesuffix(".0") + "s" if name.endswith("_time") else value
        yield Step(f"option {name}", shown, option.source)
