"""Instance templates and the images that they boot from. Neither changes once it is made."""

import re
from dataclasses import dataclass, field

from providers.gce.emulator import machines
from providers.gce.emulator.fleet import TemplateSpec
from providers.gce.emulator.values import IMAGE, image_path
from providers.gce.emulator.wire import LINK, Document, Json, merged, present
from providers.gce.emulator.world import World


@dataclass(eq=False)
class Template:
    path: str
    spec: TemplateSpec
    document: Document
    users: set[str] = field(default_factory=set)
    """The names of the groups that have used it, whose faults it shares."""
    is_inserted: bool = False
    """It came through the API, not from the fleet or a control."""
    shown_at: float = float("-inf")
    ready_at: float = float("-inf")
    """When its insert is DONE. Never, once its deletion has been accepted."""

    @property
    def has_run_limit(self) -> bool:
        is_stated = self.is_inserted and "max_run_duration" in self.spec.model_fields_set
        return self.spec.flex_start or is_stated

    @property
    def metadata(self) -> dict[str, str]:
        """As the API shows it, with any that `template_properties` added."""
        items = (self.document["properties"].get("metadata") or {}).get("items") or ()
        return {item.get("key"): item.get("value") or "" for item in items}


class Templates:
    def __init__(self, world: World) -> None:
        self.by_path: dict[str, Template] = {}
        self.images: dict[str, Document] = {}
        self._world = world
        self._add_image(TemplateSpec(), "")  # It is public, so any project may boot from it.

    def add(self, home: str, name: str, spec: TemplateSpec) -> Template:
        """Make a template. One of the same name is replaced, as if deleted and made again."""
        _, project, scope = home.removesuffix("/instanceTemplates").split("/", 2)
        path = f"{home}/{name}"
        document = self._resource("instanceTemplate", path) | present(
            properties=merged(_properties(spec, project), spec.template_properties),
            region=None if scope == "global" else f"{LINK}projects/{project}/{scope}",
        )
        self._add_image(spec, project)
        self.by_path[path] = Template(path, spec, Document(document))
        return self.by_path[path]

    def insert(self, path: str, number: str, body: Json, spec: TemplateSpec) -> Template:
        """Keep a caller's template whole, apart from the fields that only the API may set."""
        document = Document(body | self._resource("instanceTemplate", path) | {"id": number})
        document.pop("region", None)
        self.by_path[path] = Template(path, spec, document, is_inserted=True)
        return self.by_path[path]

    def shown(self, path: str) -> Document | None:
        template = self.by_path.get(path)
        is_shown = template and not self._world.is_before(template.shown_at)
        return template.document if template and is_shown else None

    def image_of(self, template: Template) -> Document | None:
        if "image" not in template.spec.model_fields_set and template.is_inserted:
            return None
        return self.images.get(image_path(template.spec.image, template.path.split("/")[1]))

    def unused_name(self, home: str, stem: str) -> str:
        version = 1
        while f"{home}/{stem[:55]}-v{version}" in self.by_path:
            version += 1
        return f"{stem[:55]}-v{version}"

    def _add_image(self, spec: TemplateSpec, own_project: str) -> None:
        match = re.fullmatch(IMAGE, spec.image)
        assert match is not None
        home, reference = f"projects/{match[1] or own_project}/global/images", match[2]
        family = reference.removeprefix("family/") if "/" in reference else None
        path = f"{home}/{family}-v20260101" if family else f"{home}/{reference}"
        image = self._resource("image", path) | present(
            family=family,
            status="READY",
            diskSizeGb=str(spec.image_size_gb),
            architecture="ARM64" if "arm64" in reference else "X86_64",
            guestOsFeatures=[{"type": "GVNIC"}] if spec.image_has_gvnic else None,
        )
        # Many templates boot one image. The one that describes it decides.
        if path not in self.images or {"image_size_gb", "image_has_gvnic"} & spec.model_fields_set:
            self.images[path] = Document(image)
        self.images[f"{home}/{reference}"] = self.images[path]

    def _resource(self, kind: str, path: str) -> Json:
        return {
            "kind": f"compute#{kind}",
            "id": self._world.new_id(),
            "creationTimestamp": self._world.timestamp(self._world.now),
            "name": path.rpartition("/")[2],
            "selfLink": LINK + path,
        }


def _properties(spec: TemplateSpec, project: str) -> Json:
    network = present(
        network=f"{LINK}projects/{project}/global/networks/default",
        accessConfigs=[{"type": "ONE_TO_ONE_NAT"}] if spec.external_ip else None,
    )
    items = [{"key": key, "value": value} for key, value in spec.metadata.items()]
    accelerator = {"acceleratorType": spec.gpu_type, "acceleratorCount": spec.gpu_count}
    features = present(threadsPerCore=spec.threads_per_core, visibleCoreCount=spec.visible_cores)
    account = {
        "email": spec.service_account,
        "scopes": ["https://www.googleapis.com/auth/cloud-platform"],
    }
    return present(
        labels=spec.template_labels or None,
        serviceAccounts=[account] if spec.service_account else None,
        machineType=spec.machine_type,
        disks=_disks(spec),
        networkInterfaces=[network],
        metadata=present(kind="compute#metadata", items=items or None),
        scheduling=_scheduling(spec),
        reservationAffinity=_affinity(spec),
        minCpuPlatform=spec.min_cpu_platform,
        resourcePolicies=[spec.placement_policy] if spec.placement_policy else None,
        guestAccelerators=[accelerator] if spec.gpu_type else None,
        advancedMachineFeatures=features or None,
    )


def _scheduling(spec: TemplateSpec) -> Json:
    has_gpus = spec.gpu_type or machines.get(spec.machine_type).gpus
    scheduling = {
        "onHostMaintenance": "TERMINATE" if spec.is_interruptible or has_gpus else "MIGRATE",
        "automaticRestart": not spec.is_interruptible,
        "preemptible": spec.preemptible,
        "provisioningModel": "SPOT" if spec.spot else "STANDARD",
    }
    flex_start = {
        "provisioningModel": "FLEX_START",
        "maxRunDuration": {"seconds": str(int(spec.max_run_duration))},
        "instanceTerminationAction": "DELETE",
    }
    return scheduling | flex_start if spec.flex_start else scheduling


def _affinity(spec: TemplateSpec) -> Json | None:
    if spec.flex_start or not spec.use_reservations:
        return {"consumeReservationType": "NO_RESERVATION"}
    if not spec.reservation:
        return None
    owner, _, name = spec.reservation.rpartition("/")
    return {
        "consumeReservationType": "SPECIFIC_RESERVATION",
        "key": "compute.googleapis.com/reservation-name",
        "values": [f"projects/{owner}/reservations/{name}" if owner else name],
    }


def _disks(spec: TemplateSpec) -> list[Json]:
    size = str(spec.disk_size_gb) if spec.disk_size_gb else None
    boot = {
        "type": "PERSISTENT",
        "boot": True,
        "initializeParams": present(
            sourceImage=spec.image, diskSizeGb=size, diskType=spec.disk_type
        ),
    }
    scratch = {
        "type": "SCRATCH",
        "boot": False,
        "interface": spec.local_ssd_interface,
        "initializeParams": {"diskType": "local-ssd"},
    }
    common = {"kind": "compute#attachedDisk", "mode": "READ_WRITE", "autoDelete": True}
    disks = [boot, *[scratch] * spec.local_ssds]
    return [common | {"index": index} | disk for index, disk in enumerate(disks)]
