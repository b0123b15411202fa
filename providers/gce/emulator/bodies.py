"""The bodies of the two inserts, as far as the emulator acts on them.

Only their form is checked here. Whether a template can give a VM is found out later, in `flaws`.
"""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from providers.gce.emulator import machines, values
from providers.gce.emulator.fleet import TemplateSpec
from providers.gce.emulator.wire import ApiError, Json, present

_ECHOED = ("autoHealingPolicies", "targetPools", "namedPorts", "statefulPolicy")


class _Body(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="allow", frozen=True)

    @classmethod
    def read(cls, body: Json) -> Self:
        try:
            return cls.model_validate(body)
        except ValidationError as error:
            raise refusal(error) from None

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, data: Any) -> Any:
        return present(**data) if isinstance(data, dict) else data


def refusal(error: ValidationError) -> ApiError:
    """It quotes no value, since that may be boot data."""
    first = error.errors()[0]
    field = ".".join(map(str, ("resource", *first["loc"])))
    if first["type"] == "missing":
        return ApiError(400, "required", f"Required field '{field}' not specified")
    return ApiError(400, "invalid", f"Invalid value for field '{field}'. {first['msg']}.")


class NewDisk(_Body):
    source_image: str = ""
    disk_type: str | None = None
    disk_size_gb: values.Positive | None = None
    provisioned_iops: int | None = None
    provisioned_throughput: int | None = None


class Disk(_Body):
    boot: bool = False
    type: Literal["PERSISTENT", "SCRATCH"] = "PERSISTENT"
    interface: Literal["NVME", "SCSI"] | None = None
    initialize_params: NewDisk = NewDisk()


class _Nic(_Body):
    nic_type: str | None = None
    subnetwork: str = ""
    access_configs: tuple[Json, ...] = ()


class _Item(_Body):
    key: str
    value: str = ""


class _Metadata(_Body):
    items: tuple[_Item, ...] = ()


class _Duration(_Body):
    seconds: int = 0


class _Scheduling(_Body):
    provisioning_model: str = "STANDARD"
    preemptible: bool = False
    on_host_maintenance: Literal["MIGRATE", "TERMINATE"] | None = None
    automatic_restart: bool | None = None
    instance_termination_action: str | None = None
    max_run_duration: _Duration | None = None


class _Affinity(_Body):
    consume_reservation_type: str = "ANY_RESERVATION"
    values: tuple[str, ...] = ()


class _Accelerator(_Body):
    accelerator_type: str
    accelerator_count: int = 0


class _Features(_Body):
    threads_per_core: int | None = None
    visible_core_count: int | None = None


class Properties(_Body):
    machine_type: str
    disks: Annotated[tuple[Disk, ...], Field(min_length=1)]
    network_interfaces: Annotated[tuple[_Nic, ...], Field(min_length=1)]
    metadata: _Metadata = _Metadata()
    scheduling: _Scheduling = _Scheduling()
    reservation_affinity: _Affinity = _Affinity()
    guest_accelerators: tuple[_Accelerator, ...] = ()
    advanced_machine_features: _Features = _Features()
    min_cpu_platform: str | None = None
    resource_policies: tuple[str, ...] = ()
    service_accounts: tuple[Json, ...] = ()

    @property
    def boot_disk(self) -> Disk:
        return next((disk for disk in self.disks if disk.boot), self.disks[0])

    def image_path(self, project: str) -> str:
        """Empty if the boot disk comes from no image."""
        return values.image_path(self.boot_disk.initialize_params.source_image, project)

    def spec(self, image: Mapping[str, Any] | None) -> TemplateSpec:
        """What its VMs are. An unknown machine type or image is left out, as it gives no VM."""
        boot, scheduling = self.boot_disk.initialize_params, self.scheduling
        ssds = [disk for disk in self.disks if disk.type == "SCRATCH"]
        gpu = next(iter(self.guest_accelerators), None)
        is_flex = scheduling.provisioning_model == "FLEX_START"
        ends = is_flex or scheduling.instance_termination_action == "DELETE"
        run = scheduling.max_run_duration if ends else None
        keys = {
            "machine_type": self.machine_type if machines.find(self.machine_type) else None,
            "gpu_type": gpu and gpu.accelerator_type,
            "gpu_count": gpu and gpu.accelerator_count,
            "local_ssds": len(ssds),
            "local_ssd_interface": ssds[0].interface if ssds else None,
            "min_cpu_platform": self.min_cpu_platform,
            "placement_policy": next((p.rpartition("/")[2] for p in self.resource_policies), None),
            "spot": scheduling.provisioning_model == "SPOT",
            "preemptible": scheduling.preemptible,
            "flex_start": is_flex,
            "max_run_duration": run and run.seconds,
            "reservation": self._reservation(),
            "use_reservations": self.reservation_affinity.consume_reservation_type
            != "NO_RESERVATION",
            "external_ip": any(nic.access_configs for nic in self.network_interfaces),
            "metadata": {item.key: item.value for item in self.metadata.items},
            "disk_size_gb": boot.disk_size_gb,
            "disk_type": boot.disk_type,
            "image": image and boot.source_image,
            "image_size_gb": image and image["diskSizeGb"],
            "image_has_gvnic": image and {"type": "GVNIC"} in image.get("guestOsFeatures", ()),
            "threads_per_core": self.advanced_machine_features.threads_per_core,
            "visible_cores": self.advanced_machine_features.visible_core_count,
        }
        try:
            return TemplateSpec.model_validate(keys)
        except ValidationError as error:
            raise refusal(error) from None

    def _reservation(self) -> str | None:
        affinity = self.reservation_affinity
        if affinity.consume_reservation_type != "SPECIFIC_RESERVATION":
            return None
        named = next(iter(affinity.values), "")
        return re.sub(r"^projects/([^/]+)/reservations/", r"\1/", named)


class TemplateBody(_Body):
    name: values.Name
    description: str = ""
    properties: Properties


class _Version(_Body):
    instance_template: str


class _Overrides(_Body):
    metadata: dict[str, str] = Field(default_factory=dict)
    labels: dict[str, str] = Field(default_factory=dict)


class _AllInstances(_Body):
    properties: _Overrides = _Overrides()


class _UpdatePolicy(_Body):
    type: Literal["OPPORTUNISTIC", "PROACTIVE"] | None = None
    replacement_method: Literal["SUBSTITUTE", "RECREATE"] | None = None
    instance_redistribution_type: None = None
    """Only a regional group may have one."""


class _LifecyclePolicy(_Body):
    default_action_on_failure: Literal["REPAIR", "DO_NOTHING"] | None = None


class MigBody(_Body):
    name: values.Name
    description: Annotated[str, Field(max_length=2048)] | None = None
    base_instance_name: values.BaseName | None = None
    target_size: Annotated[int, Field(ge=0, le=1000)]
    instance_template: str = ""
    versions: Annotated[tuple[_Version, ...], Field(max_length=1)] = ()
    all_instances_config: _AllInstances = _AllInstances()
    update_policy: _UpdatePolicy = _UpdatePolicy()
    instance_lifecycle_policy: _LifecyclePolicy = _LifecyclePolicy()
    list_managed_instances_results: Literal["PAGELESS", "PAGINATED"] = "PAGELESS"
    auto_healing_policies: Annotated[tuple[Json, ...], Field(max_length=1)] = ()
    target_pools: tuple[str, ...] = ()
    named_ports: tuple[Json, ...] = ()
    stateful_policy: Json | None = None
    distribution_policy: None = None
    instance_flexibility_policy: None = None
    """Only a regional group may have either."""

    @property
    def template_url(self) -> str:
        return self.versions[0].instance_template if self.versions else self.instance_template

    def spec_keys(self) -> Json:
        overrides = self.all_instances_config.properties
        return {
            "name": self.name,
            "description": self.description,
            "base_instance_name": self.base_instance_name,
            "all_instances_metadata": overrides.metadata,
            "all_instances_labels": overrides.labels,
            "update_type": self.update_policy.type,
            "replacement_method": self.update_policy.replacement_method,
            "on_failure": self.instance_lifecycle_policy.default_action_on_failure,
            "paginated": self.list_managed_instances_results == "PAGINATED",
            "per_instance_configs": bool(self.stateful_policy),
        }

    def echoed(self) -> Json:
        """The fields that the group shows again, and that have no effect here."""
        given = self.model_dump(mode="json", by_alias=True)
        return {key: given[key] for key in _ECHOED if given[key]} | {
            "updatePolicy": self.update_policy.model_extra,
            "instanceLifecyclePolicy": self.instance_lifecycle_policy.model_extra,
        }
