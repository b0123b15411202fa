"""Google's messages as our own small values.

Each function takes the raw protobuf message, which is some 20 times faster to walk than the
proto-plus wrapper around it.
"""

import copy
import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from sys import intern
from typing import Any

from cloudprovider.kubelet import boot, entries, joins, mentions
from cloudprovider.kubelet.distributions.settings import BootSettings
from cloudprovider.model import Machine
from cloudprovider.runtime.clock import Clock
from providers.gce.compute import library, ties
from providers.gce.compute.errors import Cause, ComputeError
from providers.gce.model import members, resources
from providers.gce.model.marks import mark_in
from providers.gce.model.names import PROJECT, MigRef
from providers.gce.model.resources import BOOT_KEYS, Affiliation, Affinity, InstanceTemplate

_ARCHITECTURES = {"X86_64": "amd64", "ARM64": "arm64"}
_NOT_CONFIDENTIAL = ("", "CONFIDENTIAL_INSTANCE_TYPE_UNSPECIFIED")
_SHARED_RESERVATION = re.compile(rf".*projects/({PROJECT})/(?:zones/[^/]+/)?reservations/([^/]+).*")
_METADATA_HOSTS = ("metadata.google.internal", "metadata", "169.254.169.254")
_PROJECT_IN_URL = re.compile(r"projects/([^/]+)/")
_ZONE_IN_URL = re.compile(r"zones/([^/]+)/instances/")


def last_part(url: str) -> str:
    return intern(url.rpartition("/")[2])


def require_name(message: Any) -> str:
    """Any JSON object parses as any message, so `{}` from a broken proxy would look like one."""
    if not message.name:
        raise ComputeError(Cause.BROKEN, "the API's reply was empty")
    return str(message.name)


def mig(message: Any, project: str, location: str) -> resources.Mig:
    ref = MigRef(project, location, require_name(message))
    spread, updates = message.distribution_policy, message.update_policy
    zones = tuple(sorted(last_part(each.zone) for each in spread.zones)) if ref.regional else ()
    in_link = _PROJECT_IN_URL.search(message.self_link)
    choices = message.instance_flexibility_policy.instance_selections
    applied, main = message.status.all_instances_config, _main_template(message)
    return resources.Mig(
        ref=ref,
        zones=zones or (location,),
        base_name=message.base_instance_name or ref.name,
        id=message.id,
        target_size=message.target_size,
        standby_size=message.target_stopped_size + message.target_suspended_size,
        stable=message.status.is_stable or not message.status.HasField("is_stable"),
        fingerprint=message.fingerprint,
        template=main,
        canary=next(
            (e.instance_template for e in message.versions if e.instance_template != main), ""
        ),
        metadata=_kept(message.all_instances_config.properties.metadata.items()),
        boot=_boot(message.all_instances_config.properties.metadata.items()),
        overrides_digest=_digest(message.all_instances_config, message.instance_flexibility_policy),
        overrides_are_applied=applied.effective or not applied.HasField("effective"),
        selections=tuple(
            resources.Selection(
                tuple(map(last_part, choices[name].machine_types)),
                tuple(map(_disk, choices[name].disks)),
            )
            for name in sorted(choices)
        ),
        autoscaled=bool(message.status.autoscaler),
        proactive_updates=updates.type_ == "PROACTIVE",
        # Where a field is absent, assume the default that can cost a VM.
        redistribution_is_on=ref.regional
        and (
            updates.instance_redistribution_type == "PROACTIVE"
            or (not updates.instance_redistribution_type and spread.target_shape in ("", "EVEN"))
        ),
        grows_from_standby=message.standby_policy.mode == "SCALE_OUT_POOL",
        grows_in_bulk=message.target_size_policy.mode == "BULK",
        repairs=message.instance_lifecycle_policy.default_action_on_failure != "DO_NOTHING",
        project_id=in_link[1].replace("%3A", ":") if in_link and project.isdigit() else "",
        policies=(
            _digest(message.instance_lifecycle_policy, *message.auto_healing_policies),
            *sorted(message.target_pools),
        ),
        tie=ties.of_mig(message),
        mark=mark_in(message.description, ref.name),
    )


def _main_template(message: Any) -> str:
    """The version with no size of its own takes the remainder, so it gets the next VM."""
    for version in message.versions:
        size = version.target_size
        if not size.HasField("fixed") and not size.HasField("percent"):
            return str(version.instance_template or message.instance_template)
    return str(message.instance_template)


def member(message: Any) -> resources.Member:
    zone = _ZONE_IN_URL.search(message.instance)
    errors, ends = message.last_attempt.errors.errors, message.scheduling.termination_timestamp
    return resources.Member(
        name=message.name or last_part(message.instance),
        zone=intern(zone[1]) if zone else "",
        action=intern(message.current_action or "NONE"),
        status=intern(message.instance_status),
        target_status=intern(message.target_status),
        errors=tuple((each.code, each.message[:500]) for each in errors),
        template=intern(message.version.instance_template),
        exceeded_quota=_exceeded_quota(errors) if errors else None,
        run_ends=datetime.fromisoformat(ends).astimezone(UTC) if ends else None,
        vm_id=message.id,
        machine_type=intern(last_part(message.properties_from_flexibility_policy.machine_type)),
    )


def _exceeded_quota(errors: Any) -> tuple[str, float] | None:
    for error in errors:
        for info in (detail.quota_info for detail in error.error_details):
            if info.limit_name or info.metric_name:
                name = members.quota_name(error.message, info.limit_name, info.metric_name)
                return (name, info.limit) if name else None
    return None


def operation(message: Any) -> resources.Operation:
    errors = [(each.code or "UNKNOWN", each.message[:500]) for each in message.error.errors]
    if message.http_error_status_code >= 400:
        errors.append((f"HTTP_{message.http_error_status_code}", message.http_error_message))
    return resources.Operation(
        name=require_name(message),
        done=message.status == library.OPERATION_DONE,
        error=errors[0] if errors else None,
        skipped=frozenset(
            datum.value.rpartition("/")[2]
            for warning in message.warnings
            for datum in warning.data
            if datum.key == "instance"
        ),
        mig=message.target_link.partition("/instanceGroupManagers/")[2],
        vm=message.target_link.partition("/instances/")[2],
        method=message.operation_type.rpartition(".")[2],
        request_id=message.client_operation_id,
    )


def listed_operation(message: Any, clock: Clock) -> resources.Operation:
    began, ended = message.insert_time, message.end_time or message.insert_time
    return replace(operation(message), began=_instant(began, clock), ended=_instant(ended, clock))


def member_error(message: Any, clock: Clock) -> resources.MemberError:
    return resources.MemberError(
        code=message.error.code,
        message=message.error.message[:500],
        time=_instant(message.timestamp, clock),
        action=message.instance_action_details.action,
        member=last_part(message.instance_action_details.instance),
    )


def _instant(timestamp: str, clock: Clock) -> float:
    """Never in the future, although Google's clock may be ahead of ours."""
    return min(clock.instant(datetime.fromisoformat(timestamp)), clock.monotonic())


def template(message: Any) -> resources.InstanceTemplate:
    properties = message.properties
    scheduling, features = properties.scheduling, properties.advanced_machine_features
    confidential = properties.confidential_instance_config
    return resources.InstanceTemplate(
        name=require_name(message),
        machine_type=last_part(properties.machine_type),
        disks=tuple(map(_disk, properties.disks)),
        accelerators=tuple(
            resources.Accelerator(last_part(each.accelerator_type), each.accelerator_count)
            for each in properties.guest_accelerators
        ),
        spot=scheduling.preemptible or scheduling.provisioning_model == "SPOT",
        flex_start=scheduling.provisioning_model == "FLEX_START",
        affinity=_affinity(properties.reservation_affinity),
        min_cpu_platform=properties.min_cpu_platform,
        placement_policy=last_part(min(properties.resource_policies, default="")),
        location_hint=scheduling.location_hint,
        external_addresses=sum(len(each.access_configs) for each in properties.network_interfaces),
        network=_network_of(properties),
        threads_per_core=features.threads_per_core,
        visible_cores=features.visible_core_count,
        confidential=confidential.enable_confidential_compute
        or confidential.confidential_instance_type not in _NOT_CONFIDENTIAL,
        digest=_digest(_content(properties)),
        metadata=_kept((item.key, item.value) for item in properties.metadata.items),
        boot=_boot((item.key, item.value) for item in properties.metadata.items),
        tie=ties.of_template(properties),
        needs_its_series=features.enable_nested_virtualization
        or bool(features.performance_monitoring_unit or features.turbo_mode),
    )


def _network_of(properties: Any) -> str:
    """That of the first interface, with the project that owns it."""
    network: str = next((each.network for each in properties.network_interfaces), "")
    return intern(network.rpartition("projects/")[2])


def vm(reply: Any) -> Machine:
    """From JSON, and not from a message."""
    if not reply.get("name"):
        raise ComputeError(Cause.BROKEN, "the API's reply was empty")
    interfaces, created = reply.get("networkInterfaces", ()), reply.get("creationTimestamp")
    return Machine(
        tuple(str(each["networkIP"]) for each in interfaces if "networkIP" in each),
        datetime.fromisoformat(created).astimezone(UTC) if created else None,
    )


def _affinity(message: Any) -> Affinity:
    kind = message.consume_reservation_type
    values = message.values if kind == "SPECIFIC_RESERVATION" else ()
    # A value may go on to name one block of the reservation.
    names = (
        f"{shared[1]}/{shared[2]}"
        if (shared := _SHARED_RESERVATION.fullmatch(value))
        else value.partition("/")[0]
        for value in values
    )
    return Affinity(uses_none=kind == "NO_RESERVATION", names=tuple(names))


def _content(properties: Any) -> Any:
    """A copy without what differs between templates whose VMs boot alike."""
    content = copy.deepcopy(properties)
    content.ClearField("description")
    content.metadata.items.sort(key=lambda item: item.key)
    for part in (content.metadata, content.tags):
        part.ClearField("fingerprint")
    for disk in content.disks:
        disk.ClearField("device_name")  # The console names it after the template.
    return content


def _digest(*messages: Any) -> str:
    parts = [each.SerializeToString(deterministic=True) for each in messages]
    return hashlib.sha256(b"\0".join(parts)).hexdigest() if any(parts) else ""


def _disk(message: Any) -> resources.Disk:
    new = message.initialize_params
    return resources.Disk(
        boot=message.boot,
        scratch=message.type_ == "SCRATCH",
        type=last_part(new.disk_type),
        size_gib=new.disk_size_gb or message.disk_size_gb,
        source_image=new.source_image,
        interface=message.interface,
        os_marks=(*_os_marks(message), *map(last_part, new.licenses)),
    )


def _os_marks(message: Any) -> tuple[str, ...]:
    """Of a disk or an image."""
    is_windows = any(each.type_ == "WINDOWS" for each in message.guest_os_features)
    return (*(["windows"] if is_windows else []), *map(last_part, message.licenses))


def _kept(items: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {key: value for key, value in items if key in resources.METADATA_KEYS}


def _boot(pairs: Iterable[tuple[str, str]]) -> dict[str, BootSettings]:
    """Also for the items that may set the node up, but are not read."""
    items = {key: value for key, value in pairs if value.strip()}
    served = {url: value for key, value in items.items() for url in _urls_of(key)}
    found = {
        key: boot.read(items[key], key, is_script=key == "startup-script", served=served)
        for key in BOOT_KEYS
        if key in items
    }
    fetched = {url for each in found.values() for url in each.fetched}
    for key in sorted(items.keys() - {*BOOT_KEYS, *resources.METADATA_KEYS}):
        is_for_boot = resources.UNREAD_BOOT_KEY.fullmatch(key) or mentions.has_any(key)
        if is_for_boot and fetched.isdisjoint(_urls_of(key)):
            found[key] = BootSettings(stated=entries.left_out(key, "that item is not read"))
    return found


def _urls_of(item: str) -> list[str]:
    """At which a VM gets an item of its own metadata."""
    return [f"{host}/computeMetadata/v1/instance/attributes/{item}" for host in _METADATA_HOSTS]


def machine_type(message: Any) -> resources.MachineType:
    return resources.MachineType(
        name=require_name(message),
        cpus=message.guest_cpus,
        memory_mib=message.memory_mb,
        shared_cpu=message.is_shared_cpu,
        architecture=_ARCHITECTURES.get(message.architecture, ""),
        accelerators=tuple(
            resources.Accelerator(each.guest_accelerator_type, each.guest_accelerator_count)
            for each in message.accelerators
        ),
        local_ssd_count=message.bundled_local_ssds.partition_count,
    )


def image(message: Any) -> resources.Image:
    architecture = _ARCHITECTURES.get(message.architecture, "")
    has_gvnic = any(each.type_ == "GVNIC" for each in message.guest_os_features)
    return resources.Image(
        require_name(message), message.disk_size_gb, architecture, _os_marks(message), has_gvnic
    )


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
    return template(message), Affiliation(
        network=_network_of(properties),
        clusters=clusters,
        is_control_plane=any(each.is_control_plane for each in found),
        boot_digest=digest if boots else "",
    )
