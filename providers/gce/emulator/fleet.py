"""The fleet file: which groups exist when the emulator starts, and what they are made of."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field

from providers.gce.emulator import machines
from providers.gce.emulator.behaviour import Behaviour, Settings
from providers.gce.emulator.schema import Block, Count, Mistake, Positive, Seconds, Text, suggestion

NAME = r"[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?"
REGION = r"[a-z]+(?:-[a-z]+)+\d+"
ZONE = rf"{REGION}-[a-z0-9]+"
IMAGE = r"(?:(?:https://[^/]+/compute/\w+/)?projects/([^/]+)/)?global/images/((?:family/)?[^/]+)"
TAINT = r"([^=:\s]+)(?:=([^=:\s]*))?:(NoSchedule|PreferNoSchedule|NoExecute)"
PROVIDER_ID = r"(?:[^{}]|\{(?:project|zone|name|node)\})*"
NUMBERED = r"([a-z][-a-z0-9]{0,51})-(#{1,10})(?:\[(\d{1,10})\])?"


def _like(pattern: str, what: str) -> AfterValidator:
    def check(value: str) -> str:
        if not re.fullmatch(pattern, value):
            raise ValueError(f"must be {what}")
        return value

    return AfterValidator(check)


def _known_machine(name: str) -> str:
    if machines.find(name) is None:
        raise ValueError(f"unknown machine type; {suggestion(name, machines.predefined())}")
    return name


Name = Annotated[str, _like(NAME, "up to 63 lower-case letters, digits and hyphens")]
BaseName = Annotated[str, _like(rf"[a-z][-a-z0-9]{{0,57}}|{NUMBERED}", "like web or web-###[1]")]
Project = Annotated[str, _like(r"(?:[-a-z0-9.]+:)?[a-z][-a-z0-9]*", "a project id, such as demo")]
Zone = Annotated[str, _like(ZONE, "a zone, such as us-central1-a")]
Region = Annotated[str, _like(REGION, "a region, such as us-central1")]
Image = Annotated[str, _like(IMAGE, "like projects/cos-cloud/global/images/family/cos-stable")]
Taint = Annotated[str, _like(TAINT, "a taint, such as dedicated=web:NoSchedule")]
Quantity = Annotated[str, _like(r"\d+(\.\d+)?([mkMGTP]|[KMGTP]i)?", "a quantity, such as 2 or 1Gi")]
MachineType = Annotated[str, AfterValidator(_known_machine)]
ProviderId = Annotated[
    str, _like(PROVIDER_ID, "text whose only placeholders are {project}, {zone}, {name} and {node}")
]


def region_of(zone: str) -> str:
    return zone.rpartition("-")[0]


class TemplateSpec(Block):
    """The keys of a group that make up its instance template."""

    machine_type: MachineType = "e2-standard-2"
    spot: bool = False
    preemptible: bool = False
    gpu_type: str | None = None
    gpu_count: Count = 1
    """Counts only with `gpu_type`. Some tools declare a type with a count of 0."""
    metadata: dict[str, Text] = Field(default_factory=dict)
    disk_size_gb: Positive | None = None
    """When absent, the template states no size and the disk is as large as the image."""
    disk_type: str | None = None
    image: Image = "projects/cos-cloud/global/images/family/cos-stable"
    image_size_gb: Positive = 10
    local_ssds: Count = 0
    threads_per_core: Annotated[int, Field(ge=1, le=2)] | None = None
    visible_cores: Positive | None = None

    def template_keys(self) -> dict[str, Any]:
        """The template's keys that were written out, as opposed to defaulted."""
        written = self.model_fields_set & TemplateSpec.model_fields.keys()
        return {key: getattr(self, key) for key in written}


class Canary(TemplateSpec):
    """A second version of the group. Keys that it leaves out are those of the main template."""

    size: Count = 1
    percent: Annotated[int, Field(ge=0, le=100)] | None = None


class NodeSpec(Block):
    """What a VM's Node has beyond what its machine gives it. The API never reveals this."""

    labels: dict[str, Text] = Field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    resources: dict[str, Quantity] = Field(default_factory=dict)
    """Sets both capacity and allocatable."""
    allocatable: dict[str, Quantity] = Field(default_factory=dict)
    gpu_label: bool = True
    beta_labels: bool = False

    hostname: Literal["short", "zonal", "global"] = "short"
    """The VM's name alone, or in one of the two domains of Compute Engine's internal DNS."""
    with_node_id: bool = False
    cloud_controller: Literal["gce", "k3s", "rke2", "none"] = "gce"
    """Decides the provider id, and the labels for the instance type and the zone."""
    provider_id: ProviderId | None = None
    """Replaces the cloud controller's. An empty one means that the Node has none."""

    not_ready_time: Seconds = 0.0
    gpu_driver_time: Seconds = 0.0
    """Counts from the end of `not_ready_time`, since a driver's installer runs as a pod."""
    uninitialized_time: Seconds = 0.0
    outlives_vm: bool = False

    def over(self, defaults: Self) -> Self:
        """The defaults, with each key that is written out here replaced."""
        if not defaults.model_fields_set:
            return self
        return defaults.updated(**{key: getattr(self, key) for key in self.model_fields_set})


class MigSpec(TemplateSpec):
    """One managed instance group."""

    name: Name
    project: Project | None = None
    zone: Zone | None = None
    region: Region | None = None
    zones: tuple[Zone, ...] = ()
    size: Count = 0
    base_instance_name: BaseName | None = None
    description: str | None = None

    template: Name | None = None
    """Groups that name the same template share it, and the first of them defines it."""
    regional_template: bool = False
    canary: Canary | None = None
    all_instances_metadata: dict[str, Text] = Field(default_factory=dict)
    instance_flexibility: tuple[MachineType, ...] = ()
    """Machine types that override the template's, in order of preference."""

    update_type: Literal["OPPORTUNISTIC", "PROACTIVE"] = "OPPORTUNISTIC"
    replacement_method: Literal["SUBSTITUTE", "RECREATE"] = "SUBSTITUTE"
    redistribution: Literal["PROACTIVE", "NONE"] = "PROACTIVE"
    target_shape: Literal["EVEN", "BALANCED", "ANY", "ANY_SINGLE_ZONE"] = "EVEN"
    autoscaler: bool = False
    paginated: bool = False

    stopped: Count = 0
    suspended: Count = 0
    standby_mode: Literal["MANUAL", "SCALE_OUT_POOL"] = "MANUAL"
    standby_delay: Seconds = 0.0

    creation_error: str | None = None
    """While set, new members get no VM and report this code."""
    failing_zones: tuple[Zone, ...] = ()
    """Keeps `creation_error` to these zones."""
    queued: bool = False
    """While set, new members wait for capacity as PENDING."""
    node: NodeSpec = NodeSpec()

    @property
    def size_limit(self) -> int:
        return 1000 * (2 if self.region else 1) * (2 if self.paginated else 1)

    @property
    def redistributes(self) -> bool:
        return self.region is not None and self.redistribution == "PROACTIVE"

    def place(self, fleet: "Fleet") -> tuple[str, str]:
        """The project, and `zones/ZONE` or `regions/REGION`."""
        scope = f"regions/{self.region}" if self.region else f"zones/{self.zone or fleet.zone}"
        return self.project or fleet.project, scope

    def template_home(self, fleet: "Fleet") -> str:
        """The path of the collection that holds the group's templates."""
        region = self.region or region_of(self.zone or fleet.zone)
        scope = f"regions/{region}" if self.regional_template else "global"
        return f"projects/{self.project or fleet.project}/{scope}/instanceTemplates"

    def mistakes(self) -> Iterator[Mistake]:
        if self.zone and self.region:
            yield ("region",), "a group has a zone or a region; keep one"
        if self.zones and not self.region:
            yield ("zones",), "is for regional groups; add a region, or write zone"
        for index, zone in enumerate(self.zones):
            if self.region and region_of(zone) != self.region:
                yield ("zones", index), f"is not in {self.region}"
        for key in ("size", "stopped", "suspended"):
            if getattr(self, key) > self.size_limit:
                yield (key,), f"is above this kind of group's limit of {self.size_limit}"


class Fleet(Settings):
    """The whole file."""

    project: Project = "demo"
    zone: Zone = "us-central1-a"
    """What the metadata server reports, and the zone of groups that name none."""
    seed: int = 0
    """Decides the names of VMs and the victims of a shrinking resize."""
    behaviour: Behaviour = Behaviour()
    node: NodeSpec = NodeSpec()
    """Defaults for every group's `node`."""
    migs: tuple[MigSpec, ...] = ()

    def mistakes(self) -> Iterator[Mistake]:
        seen = set()
        definers: dict[tuple[str, str], MigSpec] = {}
        for index, mig in enumerate(self.migs):
            identity = (*mig.place(self), mig.name)
            if identity in seen:
                yield ("migs", index, "name"), f"is already taken in {identity[1]}"
            seen.add(identity)
            if mig.template is None:
                continue
            first = definers.setdefault((mig.template_home(self), mig.template), mig)
            for key, value in mig.template_keys().items():
                if value != getattr(first, key):
                    yield ("migs", index, key), f"differs from {first.name}, whose template this is"
