"""The fleet file: the groups, quotas and reservations with which the emulator starts."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, JsonValue

from providers.gce.emulator import machines, values
from providers.gce.emulator.behaviour import Behaviour, Settings
from providers.gce.emulator.values import Block, Count, Mistake, Positive, Seconds, Text


class Shape(Block):
    """The keys that a template and a reservation share, and in which they must agree."""

    machine_type: values.MachineType = "e2-standard-2"
    gpu_type: str | None = None
    gpu_count: Count = 1
    """Counts only with `gpu_type`. Some tools declare a type with a count of 0."""
    local_ssds: Count = 0
    local_ssd_interface: Literal["NVME", "SCSI"] = "NVME"
    min_cpu_platform: str | None = None
    placement_policy: values.Name | None = None

    @property
    def gpus(self) -> tuple[str, int]:
        """The type and count, built in or attached."""
        machine = machines.get(self.machine_type)
        if machine.gpu_type:
            return machine.gpu_type, machine.gpus
        return (self.gpu_type, self.gpu_count) if self.gpu_type and self.gpu_count else ("", 0)

    @property
    def local_ssd_gib(self) -> int:
        bundled = machines.get(self.machine_type).local_ssd_gib
        return bundled or self.local_ssds * machines.LOCAL_SSD_GIB

    def matches(self, other: "Shape") -> bool:
        keys = ("machine_type", "gpus", "local_ssd_gib", "min_cpu_platform", "placement_policy")
        is_alike = all(getattr(self, key) == getattr(other, key) for key in keys)
        return is_alike and (
            not self.local_ssd_gib or self.local_ssd_interface == other.local_ssd_interface
        )


class TemplateSpec(Shape):
    """The keys of a group that make up its instance template."""

    spot: bool = False
    preemptible: bool = False
    flex_start: bool = False
    max_run_duration: values.RunDuration = values.LONGEST_RUN
    """Counts only with `flex_start`."""
    reservation: values.Reservation | None = None
    use_reservations: bool = True
    """When off, its VMs use no reservation, not even one that matches."""
    external_ip: bool = False
    metadata: dict[str, Text] = Field(default_factory=dict)
    disk_size_gb: Positive | None = None
    """When absent, the template states no size and the disk is as large as the image."""
    disk_type: str | None = None
    image: values.Image = "projects/cos-cloud/global/images/family/cos-stable"
    image_size_gb: Positive = 10
    image_has_gvnic: bool = True
    threads_per_core: Annotated[int, Field(ge=1, le=2)] | None = None
    visible_cores: Positive | None = None
    template_labels: dict[str, Text] = Field(default_factory=dict)
    service_account: str | None = None
    template_properties: dict[str, JsonValue] = Field(default_factory=dict)
    """Merged into the template's properties as the API shows them. Its own VMs are not affected."""

    @property
    def is_interruptible(self) -> bool:
        return self.spot or self.preemptible or self.flex_start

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
    taints: tuple[values.Taint, ...] = ()
    resources: dict[str, values.Quantity] = Field(default_factory=dict)
    """Sets both capacity and allocatable."""
    allocatable: dict[str, values.Quantity] = Field(default_factory=dict)
    gpu_label: bool = True
    beta_labels: bool = False

    joins: bool = True
    """When off, there is no Node: the VM's boot fails, or it joins another cluster."""
    name: values.NodeName = "{name}"
    """What the boot script calls the Node, from the VM's name or its address with dashes."""
    hostname: Literal["short", "zonal", "global"] = "short"
    """That name alone, or in one of the two domains of Compute Engine's internal DNS."""
    with_node_id: bool = False
    cloud_controller: Literal["gce", "k3s", "rke2", "none"] = "gce"
    """Decides the provider id, and the labels for the instance type and the zone."""
    provider_id: values.ProviderId | None = None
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

    name: values.Name
    project: values.Project | None = None
    zone: values.Zone | None = None
    region: values.Region | None = None
    zones: tuple[values.Zone, ...] = ()
    size: Count = 0
    base_instance_name: values.BaseName | None = None
    description: str | None = None

    template: values.Name | None = None
    """Groups that name the same template share it, and the first of them defines it."""
    regional_template: bool = False
    canary: Canary | None = None
    all_instances_metadata: dict[str, Text] = Field(default_factory=dict)
    all_instances_labels: dict[str, Text] = Field(default_factory=dict)
    instance_flexibility: tuple[values.MachineType, ...] = ()
    """Machine types that override the template's, in order of preference."""

    update_type: Literal["OPPORTUNISTIC", "PROACTIVE"] = "OPPORTUNISTIC"
    replacement_method: Literal["SUBSTITUTE", "RECREATE"] = "SUBSTITUTE"
    redistribution: Literal["PROACTIVE", "NONE"] = "PROACTIVE"
    target_shape: Literal["EVEN", "BALANCED", "ANY", "ANY_SINGLE_ZONE"] = "EVEN"
    autoscaler: bool = False
    """Compute Engine's own autoscaler is attached."""
    paginated: bool = False
    """The member list comes in pages, and the group may be twice as large."""
    stateful: bool = False
    """It has a stateful policy, which keeps the boot disk."""
    per_instance_configs: bool = False
    """It has stateful configuration that shows only in its status."""
    health_check: values.Name | None = None
    """That of its autohealing policy, which is shown but repairs nothing."""

    target_pools: tuple[values.Name, ...] = ()
    named_ports: dict[values.Name, Positive] = Field(default_factory=dict)
    backend_service: values.Name | None = None
    """Groups that name the same one are its backends."""
    regional_backend_service: bool = False

    stopped: Count = 0
    suspended: Count = 0
    standby_mode: Literal["MANUAL", "SCALE_OUT_POOL"] = "MANUAL"
    """With SCALE_OUT_POOL a resize wakes standby members, and the pool is filled again."""
    standby_delay: Seconds = 0.0
    """For how long a new standby member runs before it is stopped or suspended."""

    creation_error: str | None = None
    """While set, new members get no VM and report this code."""
    failing_zones: tuple[values.Zone, ...] = ()
    """Keeps `creation_error` to these zones."""
    queued: bool = False
    """While set, new members wait for capacity as PENDING."""
    queue_time: Seconds = 0.0
    """For how long each new member does so anyway."""
    on_failure: Literal["REPAIR", "DO_NOTHING"] | None = None
    """Whether a preempted VM is made again. Absent: REPAIR, or with `flex_start` DO_NOTHING."""
    node: NodeSpec = NodeSpec()

    @property
    def repairs(self) -> bool:
        return self.on_failure == "REPAIR" if self.on_failure else not self.flex_start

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
        region = self.region or values.region_of(self.zone or fleet.zone)
        scope = f"regions/{region}" if self.regional_template else "global"
        return f"projects/{self.project or fleet.project}/{scope}/instanceTemplates"

    def mistakes(self) -> Iterator[Mistake]:
        if self.zone and self.region:
            yield ("region",), "a group has a zone or a region; keep one"
        if self.zones and not self.region:
            yield ("zones",), "is for regional groups; add a region, or write zone"
        for index, zone in enumerate(self.zones):
            if self.region and values.region_of(zone) != self.region:
                yield ("zones", index), f"is not in {self.region}"
        for key in ("size", "stopped", "suspended"):
            if getattr(self, key) > self.size_limit:
                yield (key,), f"is above this kind of group's limit of {self.size_limit}"
        yield from self._conflicts()

    def _conflicts(self) -> Iterator[Mistake]:
        if self.reservation and not self.use_reservations:
            yield ("reservation",), "cannot go with use_reservations: false; keep one"
        if self.flex_start:
            if not self.gpus[1] and not self.machine_type.startswith("h4d-"):
                yield ("flex_start",), "is for machines with GPUs and for H4D; choose one of those"
            for key in ("spot", "preemptible", "reservation", "instance_flexibility", "autoscaler"):
                if getattr(self, key):
                    yield (key,), "cannot go with flex_start; keep one"
            if self.repairs:
                yield ("on_failure",), "must be DO_NOTHING with flex_start"


class QuotaSpec(Block):
    metric: values.QuotaMetric
    limit: Count
    used: Count = 0
    """By things that the emulator does not have."""
    family: Annotated[str, AfterValidator(str.upper)] = ""
    project: values.Project | None = None
    region: values.Region | None = None

    def mistakes(self) -> Iterator[Mistake]:
        if self.metric in values.FAMILY_METRICS and not self.family:
            yield ("metric",), "is kept for each family; add one, such as C4 or NVIDIA_H100"
        if self.family and self.metric not in values.FAMILY_METRICS:
            yield ("family",), f"is not a dimension of {self.metric}; leave it out"
        if self.region and self.metric in values.GLOBAL_METRICS:
            yield ("region",), f"is not a dimension of {self.metric}; leave it out"

    def identity(self, fleet: "Fleet") -> tuple[str, ...]:
        region = self.region or values.region_of(fleet.zone)
        return self.project or fleet.project, region, self.metric, self.family


class ReservationSpec(Shape):
    name: values.Name
    count: Positive
    project: values.Project | None = None
    zone: values.Zone | None = None
    specific: bool = False
    """Only VMs that name it may use it."""
    status: Literal["READY", "CREATING", "UPDATING", "DELETING", "INVALID"] = "READY"
    assured: Count | None = None
    """How many places can be used now, if not all."""
    used: Count = 0
    """By VMs that the emulator does not have."""
    shared_with: tuple[values.Project, ...] = ()
    """Other projects that may use it. Only its own project lists it."""

    @property
    def usable(self) -> int:
        return self.count if self.assured is None else self.assured

    def identity(self, fleet: "Fleet") -> tuple[str, str, str]:
        return self.project or fleet.project, self.zone or fleet.zone, self.name

    def mistakes(self) -> Iterator[Mistake]:
        for key in ("assured", "used"):
            if (getattr(self, key) or 0) > self.count:
                yield (key,), f"is above count, which is {self.count}"


class StockOut(Block):
    """A `creation_error` for every group, present or future, whose VMs are of one series."""

    series: values.Machines
    """Or a single machine type."""
    spot_only: bool = False
    zone: values.Zone | None = None
    """When absent, every zone."""
    creation_error: str = "ZONE_RESOURCE_POOL_EXHAUSTED"

    def strikes(self, zone: str, vm: TemplateSpec) -> bool:
        return (
            self.series in (vm.machine_type, machines.series(vm.machine_type))
            and self.zone in (None, zone)
            and (vm.spot or vm.preemptible or not self.spot_only)
        )


class Fleet(Settings):
    """The whole file."""

    project: values.Project = "demo"
    zone: values.Zone = "us-central1-a"
    """What the metadata server reports, and the zone of groups that name none."""
    seed: int = 0
    """Decides the names of VMs and the victims of a shrinking resize."""
    project_metadata: dict[str, Text] = Field(default_factory=dict)
    """projects.get shows it. It has no effect on a VM."""
    behaviour: Behaviour = Behaviour()
    node: NodeSpec = NodeSpec()
    """Defaults for every group's `node`."""
    migs: tuple[MigSpec, ...] = ()
    quotas: tuple[QuotaSpec, ...] = ()
    """A metric that is not here has no limit."""
    reservations: tuple[ReservationSpec, ...] = ()
    stock_outs: tuple[StockOut, ...] = ()
    missing_machines: dict[values.Zone, tuple[values.Machines, ...]] = Field(default_factory=dict)
    """The series and machine types that each zone lacks."""

    def offers(self, zone: str, machine_type: str) -> bool:
        missing = self.missing_machines.get(zone, ())
        return machine_type not in missing and machines.series(machine_type) not in missing

    def mistakes(self) -> Iterator[Mistake]:
        for key in ("quotas", "reservations"):
            firsts: dict[object, int] = {}
            for index, each in enumerate(getattr(self, key)):
                if (earlier := firsts.setdefault(each.identity(self), index)) != index:
                    yield (key, index), f"repeats {key}[{earlier}]; keep one"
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
