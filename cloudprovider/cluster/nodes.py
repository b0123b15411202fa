"""A Node, cut down to what migscaler uses.

A real one is some 10 kB, and the nodes of a group are nearly alike. So whatever belongs to one node
alone is blanked here, and what remains is shared between nodes that are equal in it.
"""

import contextlib
import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from sys import intern
from typing import Any

from cloudprovider.kubernetes.labels import HOSTNAME_LABEL, PREFIX
from cloudprovider.kubernetes.marks import MARK, REQUEST, is_leaving
from cloudprovider.kubernetes.nodes import SCALE_DOWN_DISABLED, addresses_of, machine_names
from cloudprovider.kubernetes.units import parse_amount
from cloudprovider.model import Node, Resources, Taint

NODES = "/api/v1/nodes"
MACHINE_ANNOTATION = f"{PREFIX}machine"
"""Written with our labels. It still says whose node this was after the machine has gone."""

_ADDRESS_OR_ID = re.compile(r"[0-9]{1,3}(?:[-.][0-9]{1,3}){3}|[0-9]{15,}|[0-9a-f]{8}-[-0-9a-f]{27}")
_SHARED_VALUES = 8192
_EMPTY: Mapping[str, Any] = {}
_KEPT = (REQUEST, MARK, SCALE_DOWN_DISABLED)
PER_NODE = "{node}"
"""In place of a label's value that names this node: its hostname, an address or an id."""


@dataclass(frozen=True, slots=True)
class ClusterNode:
    name: str
    provider_id: str
    created: datetime
    is_ready: bool | None
    """None for one that only the autoscaler's calls have shown, which says little else either."""
    is_cordoned: bool
    labels: Mapping[str, str]
    taints: tuple[Taint, ...]
    capacity: Resources
    allocatable: Resources
    machine_id: str = ""
    """From `MACHINE_ANNOTATION`."""
    addresses: tuple[str, ...] = ()
    changed: datetime | None = None
    """When it last became Ready, or ceased to be."""
    annotations: Mapping[str, str] = field(default_factory=lambda: _EMPTY)
    """Only those that bear on replacing it."""
    is_leaving: bool = False

    @property
    def since(self) -> datetime:
        """From when it has been Ready, or has not."""
        return max(self.created, self.changed or self.created)

    @classmethod
    def shown(cls, node: Node, now: datetime) -> "ClusterNode":
        """From one of the autoscaler's calls."""
        unknown = now, None, False, _EMPTY, (), _EMPTY, _EMPTY
        return cls(
            node.name,
            node.provider_id,
            *unknown,
            addresses=node.addresses,
            is_leaving=node.is_leaving,
        )

    @classmethod
    def of(cls, item: Any) -> "ClusterNode":
        """From the API's JSON."""
        metadata, spec, status = item["metadata"], item.get("spec", {}), item.get("status", {})
        own_name = machine_names(metadata["name"])[-1]
        labels = {
            intern(key): PER_NODE if _names_node(key, value, own_name) else intern(value)
            for key, value in metadata.get("labels", {}).items()
        }
        annotations = metadata.get("annotations", {})
        ready: Any = next((e for e in status.get("conditions", ()) if e["type"] == "Ready"), {})
        changed = ready.get("lastTransitionTime")
        internal = (e["address"] for e in status.get("addresses", ()) if e["type"] == "InternalIP")
        return cls(
            name=metadata["name"],
            provider_id=spec.get("providerID", ""),
            created=datetime.fromisoformat(metadata["creationTimestamp"]),
            is_ready=ready.get("status") == "True",
            is_cordoned=spec.get("unschedulable", False),
            labels=_labels(tuple(labels), tuple(labels.values())),
            taints=tuple(
                _taint(each["key"], each.get("value", ""), each["effect"])
                for each in spec.get("taints", ())
            ),
            capacity=_resources(tuple(status.get("capacity", {}).items())),
            allocatable=_resources(tuple(status.get("allocatable", {}).items())),
            machine_id=annotations.get(MACHINE_ANNOTATION, ""),
            addresses=addresses_of(annotations, internal),
            changed=datetime.fromisoformat(changed) if changed else None,
            annotations={key: annotations[key] for key in _KEPT if key in annotations} or _EMPTY,
            is_leaving=is_leaving(annotations),
        )


def _names_node(key: str, value: str, own_name: str) -> bool:
    if key.startswith(PREFIX):
        return False
    return key == HOSTNAME_LABEL or own_name in value or bool(_ADDRESS_OR_ID.fullmatch(value))


@functools.lru_cache(_SHARED_VALUES)
def _labels(keys: tuple[str, ...], values: tuple[str, ...]) -> Mapping[str, str]:
    """The cache keeps its arguments, and pairs would take four times the memory."""
    return dict(zip(keys, values, strict=True))


@functools.lru_cache(_SHARED_VALUES)
def _resources(items: tuple[tuple[str, str], ...]) -> Resources:
    amounts = {}
    for name, text in items:
        with contextlib.suppress(ValueError):  # One odd amount must not cost the whole view.
            amounts[intern(name)] = parse_amount(text)
    return amounts


_taint = functools.lru_cache(_SHARED_VALUES)(Taint)
