"""Reads a template's metadata for the cluster that it joins, which `translate` does not keep."""

import hashlib
import json
from typing import Any

from cloudprovider.kubelet import joins
from providers.gce.compute import translate
from providers.gce.model.affiliation import Affiliation
from providers.gce.model.resources import BOOT_KEYS, InstanceTemplate


def template_and_affiliation(message: Any) -> tuple[InstanceTemplate, Affiliation]:
    properties = message.properties
    metadata = {item.key: item.value for item in properties.metadata.items}
    found = [
        joins.read(metadata[key], is_script=key == "startup-script")
        for key in BOOT_KEYS
        if key in metadata
    ]
    clusters = joins.servers_in(metadata.get("kube-env", "")).union(*(e.servers for e in found))
    if name := metadata.get("cluster-name"):  # kOps sets it.
        clusters = frozenset([name])
    boots = bool(found) or "kube-env" in metadata or "startup-script-url" in metadata
    digest = hashlib.sha256(json.dumps(metadata, sort_keys=True).encode()).hexdigest()
    return translate.template(message), Affiliation(
        network=translate.network_of(properties),
        clusters=clusters,
        is_control_plane=any(each.is_control_plane for each in found),
        boot_digest=digest if boots else "",
    )
