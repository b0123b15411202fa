"""Why a copy of a MIG or of its template would not be its equal, from Google's messages."""

import re
from collections.abc import Mapping
from typing import Any

_CLUSTER_API = re.compile(
    r"/run/cluster-api/|\.cluster\.x-k8s\.io/|path: /(?:run/kubeadm|tmp)/kubeadm-join-config\.yaml"
)
_ROTATED = "it is Cluster API's, whose join token changes every few minutes"


def of_mig(message: Any) -> str:
    overrides = message.all_instances_config.properties.metadata
    is_stateful = message.status.stateful.has_stateful_config or message.stateful_policy.ByteSize()
    ties = {
        "it is stateful": is_stateful,
        "it has a workload policy": message.resource_policies.ByteSize(),
        _ROTATED: _CLUSTER_API.search(overrides.get("user-data", "")),
    }
    return _first(ties)


def of_template(properties: Any) -> str:
    data = next((each.value for each in properties.metadata.items if each.key == "user-data"), "")
    cards, disks = properties.network_interfaces, properties.disks
    ties = {
        _ROTATED: _CLUSTER_API.search(data)
        or any(k.startswith("capg-") for k in properties.labels),
        "it has a fixed address": any(
            e.network_i_p or any(each.nat_i_p for each in e.access_configs) for e in cards
        ),
        "it names a disk": any(each.source or each.initialize_params.disk_name for each in disks),
        "it runs on sole-tenant nodes": properties.scheduling.node_affinities,
        "it has Tier 1 networking": (
            properties.network_performance_config.total_egress_bandwidth_tier == "TIER_1"
        ),
        "it sets how many queues a network card has": any(each.queue_count for each in cards),
        "it has more network cards than a small machine takes": len(cards) > 2,
    }
    return _first(ties)


def _first(ties: Mapping[str, object]) -> str:
    return next((text for text, applies in ties.items() if applies), "")
