"""What a selftest is to make, where, and at what cost. It only reads."""

import secrets
from dataclasses import dataclass

from providers.gce.compute.client import Compute
from providers.gce.compute.errors import ComputeError
from providers.gce.compute.making import Json, Resource
from providers.gce.making import copies
from providers.gce.model.marks import NAME_PREFIX, SELFTEST, Mark
from providers.gce.model.names import MigRef, region_of
from providers.gce.model.resources import Disk, Hardware
from providers.gce.prices.pricelist import PriceList

MACHINE_TYPE = "e2-micro"
MOST_VMS = 3
RUN_LIMIT = 600
"""Seconds after which Compute Engine is to delete a VM by itself."""
MARK = Mark(SELFTEST)
PERMISSIONS = (
    "compute.disks.create",
    "compute.globalOperations.get",
    "compute.images.useReadOnly",
    "compute.instanceGroupManagers.create",
    "compute.instanceGroupManagers.delete",
    "compute.instanceGroupManagers.get",
    "compute.instanceGroupManagers.list",
    "compute.instanceGroupManagers.update",
    "compute.instanceGroups.create",
    "compute.instanceGroups.delete",
    "compute.instanceTemplates.create",
    "compute.instanceTemplates.delete",
    "compute.instanceTemplates.get",
    "compute.instanceTemplates.list",
    "compute.instanceTemplates.useReadOnly",
    "compute.instances.create",
    "compute.instances.setMetadata",
    "compute.machineTypes.get",
    "compute.subnetworks.use",
    "compute.zoneOperations.get",
    "compute.zoneOperations.list",
)
OPTIONAL_PERMISSIONS = (
    "compute.projects.get",
    "compute.regions.get",
    "compute.reservations.list",
)

# A public image, since one of the user's own may join their cluster with no boot data at all.
_DISK = Disk(
    boot=True,
    type="pd-standard",
    size_gib=10,
    source_image="projects/cos-cloud/global/images/family/cos-stable",
)
_PROJECT_SCRIPTS = ("startup-script", "startup-script-url")
_TO_START_AND_STOP = 300  # Seconds. A guess, well above what is on record.


@dataclass(frozen=True)
class Plan:
    ref: MigRef
    """Of the scratch MIG. Its template has the same name."""
    base: MigRef
    """The group whose network it uses."""
    template: Json
    hourly: float
    """USD for the most VMs that it has at once."""

    @property
    def mig(self) -> Json:
        # Repairs would bring back a VM that has reached its run limit.
        policy = {"instanceLifecyclePolicy": {"defaultActionOnFailure": "DO_NOTHING"}}
        return copies.mig_for(Resource(self.ref, is_template=True), MARK, policy)

    @property
    def most_cost(self) -> float:
        """USD."""
        return self.hourly * (RUN_LIMIT + _TO_START_AND_STOP) / 3600


def plan_for(base: MigRef, compute: Compute, prices: PriceList) -> Plan:
    """Raises ComputeError."""
    mig = compute.get_mig(base)
    original, _ = compute.making.get_template(mig.template, base.project)
    card: Json = next(iter(original["properties"].get("networkInterfaces", ())), {})
    name = f"{NAME_PREFIX}{SELFTEST}-{secrets.token_hex(4)}"
    ref = MigRef(mig.project_id or base.project, mig.zones[0], name)
    metadata = {"block-project-ssh-keys": "true"}
    if _may_have_project_script(ref.project, compute):
        metadata["startup-script"] = "# This keeps the project's own script from running."
    disk = {"sourceImage": _DISK.source_image, "diskType": _DISK.type, "diskSizeGb": _DISK.size_gib}
    properties = {
        "machineType": MACHINE_TYPE,
        "disks": [{"boot": True, "autoDelete": True, "initializeParams": disk}],
        "networkInterfaces": [{key: card[key] for key in ("network", "subnetwork") if key in card}],
        "metadata": {"items": [{"key": key, "value": value} for key, value in metadata.items()]},
        "reservationAffinity": {"consumeReservationType": "NO_RESERVATION"},
        "scheduling": {
            "maxRunDuration": {"seconds": RUN_LIMIT},
            "instanceTerminationAction": "DELETE",
        },
    }
    machine = compute.get_machine_type(ref.project, ref.location, MACHINE_TYPE)
    price = prices.of_machine(Hardware(region_of(ref.location), machine, disks=(_DISK,)))
    template = {"name": name, "description": MARK.description(name), "properties": properties}
    return Plan(ref, base, template, MOST_VMS * price.hourly)


def _may_have_project_script(project: str, compute: Compute) -> bool:
    """Such a script runs on every VM that has none of its own. Only the keys are read."""
    try:
        keys = "name,commonInstanceMetadata/items/key"
        reply = compute.read_raw("GET", f"projects/{project}", fields=keys)
    except ComputeError:
        return True
    items = reply.get("commonInstanceMetadata", {}).get("items", ())
    return "name" not in reply or any(each.get("key") in _PROJECT_SCRIPTS for each in items)
