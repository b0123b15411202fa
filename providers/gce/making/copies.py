"""The JSON of a base's copy. It differs only where its machine demands that. No I/O."""

import copy
from typing import Any

from providers.gce.compute.making import Json, Resource
from providers.gce.model import series
from providers.gce.model.machines import family_of
from providers.gce.model.marks import Mark
from providers.gce.model.resources import Hardware

_INHERITED = ("allInstancesConfig", "autoHealingPolicies", "instanceLifecyclePolicy", "targetPools")
_OF_SPOT = ("preemptible", "provisioningModel", "instanceTerminationAction")
_NOT_WITH_SPOT = ("maxRunDuration", "terminationTime", "onInstanceStopAction")


def template_for(name: str, mark: Mark, base: Json, before: Hardware, after: Hardware) -> Json:
    """`base` is the instance template as it was read, and `before` is what that makes."""
    properties = copy.deepcopy(base["properties"])
    properties["machineType"] = after.machine.name
    if family_of(after.machine.name) != family_of(before.machine.name):
        _suit_series(properties, before, after)
    if after.spot != before.spot or (family_of(after.machine.name) == "e2" and not after.spot):
        _suit_provisioning(properties, after)
    return {"name": name, "description": mark.description(name), "properties": properties}


def mig_for(template: Resource, mark: Mark, base: Json) -> Json:
    """Empty, and under the template's name. Its VMs are then added by name."""
    name = template.ref.name
    return {
        **{key: base[key] for key in _INHERITED if key in base},
        "name": name,
        "description": mark.description(name),
        "baseInstanceName": name,
        "targetSize": 0,
        "versions": [{"instanceTemplate": template.path}],
        "updatePolicy": {"type": "OPPORTUNISTIC"},
    }


def _suit_series(properties: dict[str, Any], before: Hardware, after: Hardware) -> None:
    family = family_of(after.machine.name)
    properties.pop("minCpuPlatform", None)
    disks = sorted(properties.get("disks", ()), key=lambda each: not each.get("boot"))
    for disk, old, new in zip(disks, before.disks, after.disks, strict=False):
        # A type that is left out is the series' default, so it is stated here.
        settings = disk.setdefault("initializeParams", {})
        if new.type != old.type or "diskType" not in settings:
            settings["diskType"] = new.type
        if new.type.startswith("pd-"):
            _drop(settings, "provisionedIops", "provisionedThroughput")
        if disk.get("interface") == ("SCSI" if series.is_recent(family) else "NVME"):
            del disk["interface"]
    for card in properties.get("networkInterfaces", ()) if series.is_recent(family) else ():
        card["nicType"] = "GVNIC"


def _suit_provisioning(properties: dict[str, Any], after: Hardware) -> None:
    scheduling = properties.setdefault("scheduling", {})
    if after.spot:
        _drop(scheduling, *_OF_SPOT, *_NOT_WITH_SPOT)
        _drop(properties, "reservationAffinity")
        scheduling |= {
            "provisioningModel": "SPOT",
            "instanceTerminationAction": "STOP",
            "onHostMaintenance": "TERMINATE",
            "automaticRestart": False,
        }
        return
    if scheduling.get("preemptible") or scheduling.get("provisioningModel") == "SPOT":
        _drop(scheduling, *_OF_SPOT, "automaticRestart")
    # VMs with GPUs, and most confidential ones, cannot migrate.
    if not (after.accelerators or any(properties.get("confidentialInstanceConfig", {}).values())):
        scheduling["onHostMaintenance"] = "MIGRATE"


def _drop(block: dict[str, Any], *keys: str) -> None:
    for key in keys:
        block.pop(key, None)
