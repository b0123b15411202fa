"""Groups, members, VMs and the resources around them as the API writes them.

A group's documents are kept until the group changes, which makes listing an idle fleet little
more than joining strings.
"""

import base64
import hashlib
import zlib
from collections import Counter

from providers.gce.emulator.fleet import ReservationSpec
from providers.gce.emulator.group import ManagedGroup
from providers.gce.emulator.instance import Instance
from providers.gce.emulator.machines import LOCAL_SSD_GIB, Machine
from providers.gce.emulator.supply import Failure, Place
from providers.gce.emulator.values import region_of
from providers.gce.emulator.wire import LINK, Document, Json, merged, present
from providers.gce.emulator.world import World

_ERROR_LIFETIME = 8 * 86_400
_ACTIONS = {
    "none": "NONE",
    "creating": "CREATING",
    "creatingWithoutRetries": "CREATING_WITHOUT_RETRIES",
    "verifying": "VERIFYING",
    "recreating": "RECREATING",
    "deleting": "DELETING",
    "abandoning": "ABANDONING",
    "restarting": "RESTARTING",
    "refreshing": "REFRESHING",
    "suspending": "SUSPENDING",
    "resuming": "RESUMING",
    "stopping": "STOPPING",
    "starting": "STARTING",
}


def group(mig: ManagedGroup) -> Document:
    if "group" not in mig.rendered:
        mig.rendered["group"] = Document(merged(_group(mig) | _attachments(mig), mig.echoed))
    document: Document = mig.rendered["group"]
    return document


def members(mig: ManagedGroup) -> list[Document]:
    if "members" not in mig.rendered:
        listed = (mig.listed[name] for name in sorted(mig.listed))
        mig.rendered["members"] = [Document(_member(mig, member)) for member in listed]
    documents: list[Document] = mig.rendered["members"]
    return documents


def errors(mig: ManagedGroup) -> list[Json]:
    return [
        {
            "error": {"code": member.error.code, "message": _message(member, member.error)},
            "timestamp": mig.world.timestamp(when),
            "instanceActionDetails": {"action": member.action, "instance": _url(mig, member)},
        }
        for when, member in mig.errors
        if member.error and mig.world.now <= when + _ERROR_LIFETIME
    ]


def instance(vm: Instance, project: str, world: World) -> Json:
    zone = f"{LINK}projects/{project}/zones/{vm.zone}"
    network = f"{LINK}projects/{project}/global/networks/default"
    metadata = [{"key": key, "value": value} for key, value in vm.template.spec.metadata.items()]
    return {
        "kind": "compute#instance",
        "id": vm.id,
        "name": vm.name,
        "zone": zone,
        "machineType": f"{zone}/machineTypes/{vm.machine_type}",
        "status": _vm_status(vm),
        "creationTimestamp": world.timestamp(vm.created),
        "networkInterfaces": [{"network": network, "networkIP": vm.address}],
        "metadata": {"items": metadata},
        "selfLink": f"{zone}/instances/{vm.name}",
    }


def machine_type(machine: Machine, zone_path: str, world: World) -> Json:
    path = f"{zone_path}/machineTypes/{machine.name}"
    gpus = {"guestAcceleratorType": machine.gpu_type, "guestAcceleratorCount": machine.gpus}
    # The API gives no size for a partition. Those of Z3 are eight times the usual one.
    partition = LOCAL_SSD_GIB * (8 if machine.name.startswith("z3-") else 1)
    ssds = {"defaultInterface": "NVME", "partitionCount": machine.local_ssd_gib // partition}
    return present(
        kind="compute#machineType",
        id=str(zlib.crc32(machine.name.encode())),
        creationTimestamp="1969-12-31T16:00:00.000-08:00",
        name=machine.name,
        description=f"{machine.cpus} vCPUs, {machine.memory_mib / 1024:g} GB RAM",
        guestCpus=machine.cpus,
        memoryMb=machine.memory_mib,
        maximumPersistentDisks=128,
        maximumPersistentDisksSizeGb="263168",
        zone=zone_path.rpartition("/")[2],
        selfLink=LINK + path,
        isSharedCpu=machine.shared,
        architecture=None if world.behaviour.omit_architecture else machine.architecture,
        accelerators=[gpus] if machine.gpus and not world.behaviour.omit_accelerators else None,
        bundledLocalSsds=ssds if machine.local_ssd_gib else None,
    )


def reservation(place: Place, spec: ReservationSpec, in_use: int) -> Json:
    zone = f"{LINK}projects/{place.project}/zones/{place.zone}"
    gpu_type, gpus = spec.gpus
    ssd = {"diskSizeGb": str(LOCAL_SSD_GIB), "interface": spec.local_ssd_interface}
    properties = present(
        machineType=spec.machine_type,
        minCpuPlatform=spec.min_cpu_platform,
        guestAccelerators=[{"acceleratorType": gpu_type, "acceleratorCount": gpus}]
        if gpus
        else None,
        localSsds=[ssd] * (spec.local_ssd_gib // LOCAL_SSD_GIB) or None,
    )
    sharing: Json = {"shareType": "LOCAL"}
    if spec.shared_with:
        projects = {name: {"projectId": name} for name in spec.shared_with}
        sharing = {"shareType": "SPECIFIC_PROJECTS", "projectMap": projects}
    policies = f"{LINK}projects/{place.project}/regions/{region_of(place.zone)}/resourcePolicies"
    policy = spec.placement_policy and {"placement": f"{policies}/{spec.placement_policy}"}
    return present(
        kind="compute#reservation",
        id=str(zlib.crc32("/".join(place).encode())),
        name=place.name,
        zone=zone,
        status=spec.status,
        specificReservationRequired=spec.specific,
        specificReservation={
            "instanceProperties": properties,
            "count": str(spec.count),
            "inUseCount": str(in_use),
            "assuredCount": str(spec.usable),
        },
        resourcePolicies=policy,
        shareSettings=sharing,
        selfLink=f"{zone}/reservations/{place.name}",
    )


def backend_service(path: str, backends: list[ManagedGroup]) -> Json:
    home, _, name = path.partition("/backendServices/")
    return present(
        kind="compute#backendService",
        id=str(zlib.crc32(path.encode())),
        name=name,
        backends=[{"group": LINK + mig.instance_group} for mig in backends],
        region=None if home.endswith("/global") else LINK + home,
        selfLink=LINK + path,
    )


def _group(mig: ManagedGroup) -> Json:
    spec, home = mig.spec, f"{LINK}projects/{mig.project}"
    actions = Counter(_action(member) for member in mig.listed.values())
    selections = {
        f"choice-{rank}": {"machineTypes": [name], "rank": rank}
        for rank, name in enumerate(spec.instance_flexibility, 1)
    }
    overrides = present(
        metadata=spec.all_instances_metadata or None, labels=spec.all_instances_labels or None
    )
    zones = [{"zone": f"{home}/zones/{zone}"} for zone in mig.zones]
    return present(
        kind="compute#instanceGroupManager",
        id=mig.id,
        creationTimestamp=mig.world.timestamp(mig.created),
        name=spec.name,
        description=spec.description,
        zone=None if spec.region else f"{home}/{mig.scope}",
        region=f"{home}/{mig.scope}" if spec.region else None,
        distributionPolicy=(
            {"zones": zones, "targetShape": spec.target_shape} if spec.region else None
        ),
        instanceTemplate=None if mig.canary else LINK + mig.template.path,
        versions=_versions(mig),
        allInstancesConfig={"properties": overrides} if overrides else None,
        instanceFlexibilityPolicy={"instanceSelections": selections} if selections else None,
        instanceGroup=LINK + mig.instance_group,
        baseInstanceName=mig.base_name,
        fingerprint=_fingerprint(mig),
        currentActions={key: actions[action] for key, action in _ACTIONS.items()},
        status=_status(mig, idle=actions.keys() <= {"NONE"}),
        targetSize=mig.shown.target,
        targetStoppedSize=mig.shown.stopped,
        targetSuspendedSize=mig.shown.suspended,
        standbyPolicy={"mode": spec.standby_mode, "initialDelaySec": int(spec.standby_delay)},
        listManagedInstancesResults="PAGINATED" if spec.paginated else "PAGELESS",
        selfLink=LINK + mig.path,
        updatePolicy=_update_policy(mig),
        instanceLifecyclePolicy={
            "defaultActionOnFailure": "REPAIR" if spec.repairs else "DO_NOTHING"
        },
    )


def _attachments(mig: ManagedGroup) -> Json:
    spec = mig.spec
    check = f"{LINK}projects/{mig.project}/global/healthChecks/{spec.health_check}"
    healing = {"healthCheck": check, "initialDelaySec": 300}
    pools = [f"{LINK}{mig.regional_home}/targetPools/{name}" for name in spec.target_pools]
    kept = {"disks": {"persistent-disk-0": {"autoDelete": "NEVER"}}}
    return present(
        autoHealingPolicies=[healing] if spec.health_check else None,
        targetPools=pools or None,
        namedPorts=[{"name": name, "port": port} for name, port in spec.named_ports.items()]
        or None,
        statefulPolicy={"preservedState": kept} if spec.stateful else None,
    )


def _versions(mig: ManagedGroup) -> list[Json]:
    canaries = mig.canary_size(mig.shown.target)
    main = {
        "instanceTemplate": LINK + mig.template.path,
        "targetSize": {"calculated": mig.shown.target - canaries},
    }
    if mig.canary is None or mig.spec.canary is None:
        return [main]
    percent = mig.spec.canary.percent
    share = {"fixed": mig.spec.canary.size} if percent is None else {"percent": percent}
    canary = {
        "name": "canary",
        "instanceTemplate": LINK + mig.canary.path,
        "targetSize": share | {"calculated": canaries},
    }
    return [canary, main]  # No order is promised, and this one catches a client that assumes it.


def _status(mig: ManagedGroup, *, idle: bool) -> Json:
    by_name = mig.world.behaviour.names_are_stateful and any(m.named for m in mig.listed.values())
    stateful = by_name or mig.spec.stateful or mig.spec.per_instance_configs
    autoscaler = f"{LINK}projects/{mig.project}/{mig.scope}/autoscalers/{mig.spec.name}"
    metadata = mig.spec.all_instances_metadata
    return present(
        allInstancesConfig={
            "effective": all(m.all_instances_metadata == metadata for m in mig.listed.values())
        },
        isStable=idle and (not mig.unfinished or mig.world.behaviour.stable_before_shown),
        versionTarget={
            "isReached": all(m.template in (mig.template, mig.canary) for m in mig.listed.values())
        },
        stateful={"hasStatefulConfig": stateful, "perInstanceConfigs": {"allEffective": True}},
        autoscaler=autoscaler if mig.spec.autoscaler else None,
    )


def _update_policy(mig: ManagedGroup) -> Json:
    spec = mig.spec
    implied = spec.redistributes and mig.world.behaviour.omit_default_redistribution
    return present(
        type=spec.update_type,
        minimalAction="REPLACE",
        replacementMethod=spec.replacement_method,
        instanceRedistributionType=spec.redistribution if spec.region and not implied else None,
    )


def _fingerprint(mig: ManagedGroup) -> str:
    sizes = mig.shown if mig.world.behaviour.fingerprint_follows_size else None
    digest = hashlib.blake2b(repr((mig.id, mig.edits, sizes)).encode(), digest_size=8).digest()
    return base64.urlsafe_b64encode(digest).decode()


def _url(mig: ManagedGroup, member: Instance) -> str:
    return f"{LINK}projects/{mig.project}/zones/{member.zone}/instances/{member.name}"


def _member(mig: ManagedGroup, member: Instance) -> Json:
    target = "DELETED" if member.shown_deleting else member.standby or "RUNNING"
    flexible = {"machineType": member.machine_type} if mig.spec.instance_flexibility else None
    is_lost = member.action == "RECREATING" and not member.has_vm
    look = mig.world.behaviour.preempted_member if is_lost else None
    error = member.error and look != "silent" and _failure(mig, member, member.error)
    ends = member.run_ends
    return present(
        name=member.name,
        instance=_url(mig, member) if mig.has_url(member) else None,
        id=member.id,
        instanceStatus="TERMINATED" if look == "terminated" else _vm_status(member),
        currentAction=_action(member),
        targetStatus=None if mig.world.behaviour.omit_target_status else target,
        version=present(
            name="canary" if member.template is mig.canary else None,
            instanceTemplate=None if member.shown_deleting else LINK + member.template.path,
        ),
        lastAttempt={"errors": {"errors": [error]}} if error else None,
        scheduling=None if ends is None else {"terminationTimestamp": mig.world.timestamp(ends)},
        propertiesFromFlexibilityPolicy=flexible,
    )


def _vm_status(member: Instance) -> str | None:
    stopping = member.shown_deleting and member.status in ("STAGING", "RUNNING")
    return "STOPPING" if stopping else member.status


def _action(member: Instance) -> str:
    return "DELETING" if member.shown_deleting else member.action


def _failure(mig: ManagedGroup, member: Instance, failure: Failure) -> Json:
    has_details = failure.quota_info and mig.world.behaviour.quota_error_details
    return present(
        code=failure.code,
        message=_message(member, failure),
        errorDetails=[{"quotaInfo": failure.quota_info}] if has_details else None,
    )


def _message(member: Instance, failure: Failure) -> str:
    code = failure.code
    if failure.message:
        why = failure.message
    elif "RESOURCE_POOL_EXHAUSTED" in code or "CAPACITY" in code:
        why = f"The zone '{member.zone}' does not have enough resources available."
    elif "QUOTA" in code:
        why = "Quota 'CPUS' exceeded."
    else:
        why = f"{code.replace('_', ' ').capitalize()}."
    return f"Instance '{member.name}' creation failed: {why}"
