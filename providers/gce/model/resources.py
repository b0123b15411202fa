"""Compute Engine's resources, cut down to the fields that migscaler uses.

`compute` builds these from Google's types, which go no further.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from cloudprovider.kubelet.distributions.settings import BootSettings
from providers.gce.model.marks import Mark
from providers.gce.model.names import MigRef

METADATA_KEYS = ("kube-env", "kube-labels", "kubelet-config", "kops-k8s-io-instance-group-name")
"""The only metadata items that are kept. Even these hold private keys, so none has a repr."""
BOOT_KEYS = ("user-data", "startup-script")
"""The items that a VM boots from. Only the settings in them are kept, and never their text."""
UNREAD_BOOT_KEY = re.compile(
    r"startup-script-url|(?:windows-startup|sysprep-specialize)-script-(?:ps1|cmd|bat|url)"
    r"|gce-container-declaration"
)
"""It boots from these too."""


@dataclass(frozen=True, slots=True)
class Quota:
    limit: float
    usage: float


@dataclass(frozen=True, slots=True)
class Affinity:
    """Which reservations a template's VMs may use. By default, any that matches."""

    uses_none: bool = False
    names: tuple[str, ...] = ()
    """If there are any, the VM must use one. Each is `NAME` or `PROJECT/NAME`."""


@dataclass(frozen=True, slots=True)
class Shape:
    """All in which a VM must equal a reservation, but for the zone."""

    machine_type: str
    cpu_platform: str = ""
    gpus: tuple[tuple[str, int], ...] = ()
    """The count of each type."""
    local_ssds: tuple[tuple[str, int], ...] = ()
    """The count for each interface."""
    placement_policy: str = ""
    location_hint: str = ""


@dataclass(frozen=True, slots=True)
class Reservation:
    project: str
    zone: str
    name: str
    shape: Shape | None
    """None for one that reserves chips rather than VMs."""
    places: int
    """How many VMs it can hold now: none unless it is ready."""
    in_use: int
    status: str = "READY"
    must_be_named: bool = False


@dataclass(frozen=True, slots=True)
class ReservationList:
    """Those that one project owns."""

    reservations: tuple[Reservation, ...] = ()
    unreachable: frozenset[str] = frozenset()
    """The zones for which the list says nothing."""


@dataclass(frozen=True, slots=True)
class Affiliation:
    """What an instance template shows of the cluster that its VMs join."""

    network: str = ""
    """With the project that owns it."""
    clusters: frozenset[str] = field(default=frozenset(), repr=False)
    """Names of the cluster, and addresses of its API servers. They come from metadata."""
    is_control_plane: bool = False
    boot_digest: str = ""
    """Of its metadata. Empty if that has nothing to boot from."""


@dataclass(frozen=True, slots=True)
class Accelerator:
    type: str
    count: int


@dataclass(frozen=True, slots=True)
class Disk:
    boot: bool = False
    scratch: bool = False
    """A local SSD."""
    type: str = ""
    size_gib: int = 0
    """0 when the template gives none."""
    source_image: str = ""
    interface: str = ""
    os_marks: tuple[str, ...] = ()
    """The names of its licences, and `windows` if it has that guest OS feature."""


@dataclass(frozen=True, slots=True)
class InstanceTemplate:
    name: str
    machine_type: str
    disks: tuple[Disk, ...] = ()
    accelerators: tuple[Accelerator, ...] = ()
    spot: bool = False
    """Spot or preemptible: both are billed at the spot rate."""
    flex_start: bool = False
    affinity: Affinity = field(default_factory=Affinity)
    min_cpu_platform: str = ""
    placement_policy: str = ""
    location_hint: str = ""
    external_addresses: int = 0
    network: str = ""
    threads_per_core: int = 0
    visible_cores: int = 0
    confidential: bool = False
    digest: str = ""
    """Of all its properties, so it is equal for templates that differ only in name."""
    metadata: Mapping[str, str] = field(default_factory=dict, repr=False)
    boot: Mapping[str, BootSettings] = field(default_factory=dict)
    """By metadata item."""
    tie: str = ""
    """Why a copy of it would not be its equal, for a reason that no other field shows."""
    needs_its_series: bool = False
    """It uses a feature that only some series have."""

    @property
    def provisioning(self) -> str:
        return "flex-start" if self.flex_start else "spot" if self.spot else "standard"


@dataclass(frozen=True, slots=True)
class MachineType:
    name: str
    cpus: int
    memory_mib: int
    shared_cpu: bool = False
    architecture: str = ""
    """`amd64`, `arm64`, or empty when Compute Engine does not say."""
    accelerators: tuple[Accelerator, ...] = ()
    local_ssd_count: int = 0


@dataclass(frozen=True, slots=True)
class Image:
    name: str
    size_gib: int
    architecture: str = ""
    os_marks: tuple[str, ...] = ()
    """As on a disk. An image inherits them from the one that it was built on."""
    has_gvnic: bool = False
    """It has the driver for Google's newer network card."""


@dataclass(frozen=True, slots=True)
class Selection:
    """One choice in a MIG's instance flexibility policy."""

    machine_types: tuple[str, ...]
    disks: tuple[Disk, ...] = ()


@dataclass(frozen=True, slots=True)
class Mig:
    ref: MigRef
    zones: tuple[str, ...]
    """Where its VMs may run, sorted; never empty."""
    base_name: str
    target_size: int = 0
    standby_size: int = 0
    stable: bool = True
    fingerprint: str = ""
    template: str = ""
    """The URL of the instance template; during a canary, of the main version's."""
    metadata: Mapping[str, str] = field(default_factory=dict, repr=False)
    """From the all-instances config, which overrides the template item by item."""
    boot: Mapping[str, BootSettings] = field(default_factory=dict)
    """Likewise."""
    overrides_digest: str = ""
    """Of all that the MIG lays over its template. Empty if there is nothing."""
    policies: tuple[str, ...] = ()
    """Stands for what else a copy takes over: its repairs and its target pools."""
    overrides_are_applied: bool = True
    """False while some members still have an earlier all-instances config."""
    selections: tuple[Selection, ...] = ()
    autoscaled: bool = False
    """Compute Engine's own autoscaler is attached, in whatever mode."""
    proactive_updates: bool = False
    redistribution_is_on: bool = False
    """Also in a MIG of one zone, where it moves nothing but still rules out createInstances."""
    grows_from_standby: bool = False
    grows_in_bulk: bool = False
    repairs: bool = True
    """It makes a VM again that has been preempted or has failed."""
    project_id: str = ""
    """The project as Compute Engine spells it, where `ref` has the project's number."""
    id: int = 0
    """Another for a MIG that is made again under the same name."""
    canary: str = ""
    """The URL of the instance template of its other version, if it has one."""
    tie: str = ""
    """Why a copy of it would not be its equal, for a reason that no other field shows."""
    mark: Mark | None = None

    @property
    def redistributes(self) -> bool:
        """Deleting one VM can make the MIG delete others to even out its zones."""
        return self.redistribution_is_on and len(self.zones) > 1

    @property
    def is_empty(self) -> bool:
        """It has no member, and none is coming or going."""
        return self.stable and not self.target_size and not self.standby_size

    @property
    def name_stem(self) -> str:
        """What every new VM's name starts with, also where the base name is numbered: `vm-###`."""
        return self.base_name.partition("-#")[0]


@dataclass(frozen=True, slots=True)
class MigPage:
    """One page of a listing."""

    migs: tuple[Mig, ...]
    unreachable: frozenset[str] = frozenset()
    """Zones and regions that did not answer."""
    partial: bool = False
    """Something is missing, and Compute Engine did not say what."""


class VmKind(NamedTuple):
    """The two fields of a `Member` that decide its hardware."""

    template: str
    machine_type: str


@dataclass(frozen=True, slots=True)
class Member:
    """A managed instance. It may have no VM, and in a regional MIG no zone yet."""

    name: str
    zone: str = ""
    action: str = "NONE"
    status: str = ""
    """The VM's status; empty while there is none."""
    target_status: str = ""
    errors: tuple[tuple[str, str], ...] = ()
    """The code and message of each error in the last attempt."""
    template: str = ""
    """The URL of the instance template that it was made from."""
    exceeded_quota: tuple[str, float] | None = None
    """The metric and its limit, where an error has such details."""
    run_ends: datetime | None = None
    """When its VM reaches its run limit, if it has one."""
    machine_type: str = ""
    """The one that instance flexibility chose. Empty for the template's."""
    vm_id: int = 0
    """0 while it has no VM."""

    @property
    def kind(self) -> VmKind:
        return VmKind(self.template, self.machine_type)


@dataclass(frozen=True, slots=True)
class MemberError:
    """One entry in a MIG's history of errors. Its member may be long gone."""

    code: str
    message: str
    time: float
    """On `Clock.monotonic`."""
    action: str
    """What the MIG was doing. This and the member's name may be empty."""
    member: str


@dataclass(frozen=True, slots=True)
class Operation:
    name: str
    done: bool = False
    error: tuple[str, str] | None = None
    """Code and message."""
    skipped: frozenset[str] = frozenset()
    """Names of the members that a deletion passed over with a warning."""
    mig: str = ""
    """The name of the MIG that it changes, or empty if it is about something else."""
    vm: str = ""
    """Likewise, the name of the VM."""
    method: str = ""
    request_id: str = ""
    began: float = 0.0
    """This and `ended` are set only in a list, and are on `Clock.monotonic`."""
    ended: float = 0.0


@dataclass(frozen=True, slots=True)
class VmSpec:
    """Everything that Compute Engine says about the VM that a MIG makes next."""

    mig: Mig
    template: InstanceTemplate
    machines: tuple[MachineType, ...]
    """The template's machine type or, with instance flexibility, each one the MIG may pick."""
    images: Mapping[str, Image] = field(default_factory=dict)
    """By `Disk.source_image`: those that say more than the template, and could be read."""


@dataclass(frozen=True, slots=True)
class Hardware:
    """What one VM is billed for."""

    region: str
    machine: MachineType
    spot: bool = False
    accelerators: tuple[Accelerator, ...] = ()
    """Built in and attached."""
    local_ssd_gib: int = 0
    """Bundled and attached."""
    disks: tuple[Disk, ...] = ()
    """Persistent disks, boot disk first, with their default types and sizes filled in."""
    flex_start: bool = False
