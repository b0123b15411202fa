"""Converts between the model and protobuf. Reads either protocol generation, and writes both."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from cloudprovider.errors import InvalidArgumentError
from cloudprovider.kubernetes.marks import leaving_id
from cloudprovider.kubernetes.nodes import node_manifest
from cloudprovider.kubernetes.units import parse_quantity
from cloudprovider.model import (
    PROVISION_TIME,
    UTILIZATION_THRESHOLD,
    Container,
    GroupOptions,
    Instance,
    InstanceState,
    Node,
    NodeGroup,
    NodeState,
    NodeTemplate,
    Pod,
    Resources,
)
from cloudprovider.planner.groups import GroupPlan
from cloudprovider.rpc.messages import Replies
from cloudprovider.rpc.wire import externalgrpc_pb2 as pb
from cloudprovider.rpc.wire import kubernetes_pb2 as k8s

_STATES = {
    InstanceState.RUNNING: pb.InstanceStatus.instanceRunning,
    InstanceState.CREATING: pb.InstanceStatus.instanceCreating,
    InstanceState.DELETING: pb.InstanceStatus.instanceDeleting,
}
_OUT_OF_RESOURCES, _OTHER_ERROR = 1, 99
_GPU = "nvidia.com/gpu"

# Our name, the old field, the new field, and the autoscaler's own default in seconds.
_DURATIONS = (
    ("scale_down_unneeded_time", "scaleDownUnneededTime", "scaleDownUnneededDuration", 600),
    ("scale_down_unready_time", "scaleDownUnreadyTime", "scaleDownUnreadyDuration", 1200),
    ("max_node_provision_time", "MaxNodeProvisionTime", "MaxNodeProvisionDuration", PROVISION_TIME),
)
_SCALARS = {
    "scale_down_utilization_threshold": "scaleDownUtilizationThreshold",
    "scale_down_gpu_utilization_threshold": "scaleDownGpuUtilizationThreshold",
    "zero_or_max_node_scaling": "zeroOrMaxNodeScaling",
    "ignore_daemonsets_utilization": "ignoreDaemonSetsUtilization",
}
# A threshold of 1 would spare a full node: before 1.32.6, usage had to be below it.
_DRAIN = GroupOptions(2.0, 2.0, scale_down_unneeded_time=1.0, scale_down_unready_time=1.0)

# Far beyond any real pod. The work of pricing one grows with the product of the two.
_MOST_CONTAINERS = 1000
_MOST_RESOURCES = 100


def encode_group(plan: GroupPlan, gpu_label: str = "", *, labels_nodes: bool = False) -> Replies:
    """With `labels_nodes`, the server gives nodes the GPU label, so they may come without it."""
    group, ties, listed = plan.group, plan.ties, plan.instances
    withheld, leaving = (
        {ties.node_ids.get(each, each) for each in ids} for ids in (ties.withheld, ties.leaving)
    )
    apart = [each for each in listed if each.id in leaving]
    instances = [
        each
        for each in listed
        if each.id not in leaving
        if each.id not in withheld or each.state is InstanceState.DELETING
    ]
    # The limits fall with the size, so that the group has the same room to grow and to shrink.
    hidden = len(listed) - len(instances) - sum(e.state is InstanceState.DELETING for e in apart)
    size, minimum, maximum = (max(n - hidden, 0) for n in plan.limits[:3])
    debug = "; ".join((f"{group.name} ({minimum}:{maximum})", *plan.notes))
    described = pb.NodeGroup(id=group.id, minSize=minimum, maxSize=maximum, debug=debug)
    template = _template(plan.assumed or group.template)
    return replace(
        _replies(described, size, instances, template, plan.options),
        provider_ids=group.provider_ids,
        disowned=ties.disowned,
        needing_gpu_label=ids_needing_label(group, gpu_label, labels_nodes=labels_nodes),
        leaving=encode_leaving(group.id, template, apart, is_offered=plan.is_drainable)
        if apart
        else None,
    )


def encode_leaving(
    origin: str, template: bytes, instances: Sequence[Instance] = (), *, is_offered: bool = False
) -> Replies:
    """The group of another's leaving nodes. Unless they are offered, its minimum holds them."""
    size = sum(each.state is not InstanceState.DELETING for each in instances)
    held = 0 if is_offered else size  # With no higher maximum, it is never asked to grow.
    debug = "nodes that are being replaced"
    described = pb.NodeGroup(id=leaving_id(origin), minSize=held, maxSize=held, debug=debug)
    replies = _replies(
        described, size, instances, template, _DRAIN if instances else GroupOptions()
    )
    return replace(replies, provider_ids=tuple(each.id for each in instances))


def _replies(
    group: pb.NodeGroup,
    size: int,
    instances: Sequence[Instance],
    template: bytes,
    options: GroupOptions,
) -> Replies:
    has_options = options != GroupOptions()
    return Replies(
        group_id=group.id,
        group=pb.NodeGroupForNodeResponse(nodeGroup=group).SerializeToString(),
        target_size=pb.NodeGroupTargetSizeResponse(targetSize=size).SerializeToString(),
        nodes=pb.NodeGroupNodesResponse(instances=map(_instance, instances)).SerializeToString(),
        template=template,
        size=size,
        min_size=group.minSize,
        max_size=group.maxSize,
        options=options if has_options else None,
        provider_ids=(),
        disowned=frozenset(),
        node_states=_node_states(instances, size) if has_options else frozenset(),
    )


def inputs_of(plan: GroupPlan) -> object:
    """All that `encode_group` depends on. Comparing these is far cheaper than calling it."""
    others = plan.prospects.obstacle, plan.trial, plan.is_drainable
    return plan.group, plan.limits, plan.options, plan.set_aside, plan.ties, plan.assumed, others


def ids_needing_label(group: NodeGroup, gpu_label: str, *, labels_nodes: bool) -> frozenset[str]:
    """Only by that label does the autoscaler know that a Ready node still waits for its driver."""
    is_predicted = gpu_label in group.template.labels
    if not gpu_label or not (is_predicted or group.template.capacity.get(_GPU)):
        return frozenset()
    if group.declaration is None:
        return frozenset(each.id for each in group.instances)
    if labels_nodes and is_predicted:
        return frozenset()
    # A machine from an older template may have no GPU.
    return frozenset(each.id for each in group.instances if each.is_current)


def _node_states(instances: Iterable[Instance], size: int) -> frozenset[NodeState]:
    staying = [each for each in instances if each.state is not InstanceState.DELETING]
    states = frozenset(each.node for each in staying)
    # The size may count machines that the cloud does not list yet.
    return states | {NodeState.ABSENT} if size > len(staying) else states


def _instance(instance: Instance) -> pb.Instance:
    status = pb.InstanceStatus(instanceState=_STATES[instance.state])
    if failure := instance.failure:
        status.errorInfo.errorCode = failure.code
        status.errorInfo.errorMessage = failure.message
        status.errorInfo.instanceErrorClass = (
            _OUT_OF_RESOURCES if failure.out_of_resources else _OTHER_ERROR
        )
    return pb.Instance(id=instance.id, status=status)


def _template(template: NodeTemplate) -> bytes:
    manifest = node_manifest(template)
    for kind in ("capacity", "allocatable"):
        amounts = manifest["status"][kind]
        manifest["status"][kind] = {name: k8s.Quantity(string=amounts[name]) for name in amounts}
    node = k8s.Node(**manifest)
    reply = pb.NodeGroupTemplateNodeInfoResponse(nodeInfo=node, nodeBytes=node.SerializeToString())
    return reply.SerializeToString()


def encode_options(options: GroupOptions, request: pb.NodeGroupAutoscalingOptionsRequest) -> bytes:
    """The caller's defaults under the group's overrides.

    Every duration is filled in, since the autoscaler crashes on an absent one.
    """
    reply = pb.NodeGroupAutoscalingOptionsResponse()
    merged = reply.nodeGroupAutoscalingOptions
    if request.HasField("defaults"):
        merged.CopyFrom(request.defaults)
    else:
        merged.scaleDownUtilizationThreshold = UTILIZATION_THRESHOLD
        merged.scaleDownGpuUtilizationThreshold = UTILIZATION_THRESHOLD
    for ours, theirs in _SCALARS.items():
        if (value := getattr(options, ours)) is not None:
            setattr(merged, theirs, value)
    for ours, old, new, default in _DURATIONS:
        if (seconds := getattr(options, ours)) is not None:
            nanos = round(seconds * 1e9)
        elif merged.HasField(new):
            nanos = max(0, min(getattr(merged, new).ToNanoseconds(), 2**63 - 1))
        elif merged.HasField(old):
            nanos = getattr(merged, old).duration
        else:
            nanos = round(default * 1e9)
        getattr(merged, old).duration = nanos
        getattr(merged, new).FromNanoseconds(nanos)
    return reply.SerializeToString()


def decode_default_times(request: pb.NodeGroupAutoscalingOptionsRequest) -> GroupOptions | None:
    """None for a caller before 1.35. Only later ones send the new durations without the old."""
    has = request.defaults.HasField
    if not any(has(new) and not has(old) for _, old, new, _ in _DURATIONS):
        return None
    times = {ours: getattr(request.defaults, new).seconds for ours, _, new, _ in _DURATIONS}
    return GroupOptions(**times)


def decode_provision_time(request: pb.NodeGroupAutoscalingOptionsRequest) -> float | None:
    """The caller's own, in seconds."""
    defaults = request.defaults
    seconds = (
        defaults.MaxNodeProvisionDuration.seconds or defaults.MaxNodeProvisionTime.duration / 1e9
    )
    return seconds if seconds > 0 else None


def encode_gpu_types(names: Iterable[str]) -> bytes:
    reply = pb.GetAvailableGPUTypesResponse()
    for name in names:
        reply.gpuTypes[name].Clear()  # Naming a key creates it.
    return reply.SerializeToString()


def decode_node(node: pb.ExternalGrpcNode) -> Node:
    return Node(node.providerID, node.name, dict(node.labels))


def decode_pod(request: pb.PricingPodPriceRequest) -> Pod:
    return pod_of(
        (k8s.Pod.FromString(request.pod_bytes) if request.pod_bytes else request.pod).spec
    )


def pod_of(spec: k8s.PodSpec) -> Pod:
    _refuse_if_too_large(spec)
    return Pod(
        containers=tuple(_container(each.resources) for each in spec.containers),
        init_containers=tuple(
            _container(each.resources, sidecar=each.restartPolicy == "Always")
            for each in spec.initContainers
        ),
        overhead=resources_of(spec.overhead),
        pod_level=_container(spec.resources),
    )


def _refuse_if_too_large(spec: k8s.PodSpec) -> None:
    if len(spec.containers) + len(spec.initContainers) > _MOST_CONTAINERS:
        raise InvalidArgumentError(f"the pod is over the limit of {_MOST_CONTAINERS} containers")
    names = {*spec.overhead, *spec.resources.requests, *spec.resources.limits}
    for each in (*spec.containers, *spec.initContainers):
        names.update(each.resources.requests, each.resources.limits)
    if len(names) > _MOST_RESOURCES:
        raise InvalidArgumentError(f"the pod is over the limit of {_MOST_RESOURCES} resource names")


def _container(resources: k8s.ResourceRequirements, *, sidecar: bool = False) -> Container:
    return Container(resources_of(resources.requests), resources_of(resources.limits), sidecar)


def resources_of(quantities: Mapping[str, k8s.Quantity]) -> Resources:
    amounts: dict[str, Decimal] = {}
    for name, quantity in quantities.items():
        try:
            # proto2 hands over text that is not UTF-8 as bytes.
            amounts[str(name)] = parse_quantity(str(quantity.string))
        except ValueError as error:
            raise InvalidArgumentError(f"the pod's {name[:100]!r} {error}") from error
    return amounts


def decode_hours(request: pb.PricingNodePriceRequest | pb.PricingPodPriceRequest) -> float:
    """The length of the period to price; one hour if the request names none."""
    if request.HasField("startTimestamp") and request.HasField("endTimestamp"):
        start, end = request.startTimestamp, request.endTimestamp
        seconds = end.seconds - start.seconds + (end.nanos - start.nanos) / 1e9
    elif request.HasField("startTime") and request.HasField("endTime"):
        first, last = request.startTime, request.endTime
        seconds = last.seconds - first.seconds + (last.nanos - first.nanos) / 1e9
    else:
        return 1.0
    if seconds < 0:
        raise InvalidArgumentError("the period ends before it starts; swap the two times")
    return seconds / 3600
