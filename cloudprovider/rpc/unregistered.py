"""Refuses to delete as unregistered a machine that has a node. No I/O.

The autoscaler deletes a machine whose id no Node has, without draining anything. One wrong provider
id would cost every node of the cluster that way.
"""

from collections.abc import Collection

from cloudprovider.errors import FailedPreconditionError, UnavailableError
from cloudprovider.kubernetes.observation import Observation
from cloudprovider.model import Instance, InstanceState, NodeGroup, NodeState


def check_unregistered(
    group: NodeGroup,
    provider_ids: Collection[str],
    observation: Observation | None,
    mismatched_names: Collection[str],
) -> None:
    """Raises ProviderError. `mismatched_names` are those that the front has met."""
    if not provider_ids:
        return
    instance_id = observation.instance_id if observation else str
    named = set(map(instance_id, provider_ids))
    for each in group.instances:
        if instance_id(each.id) in named and _may_run(each):
            _check(each, mismatched_names)


def _may_run(instance: Instance) -> bool:
    if instance.state is InstanceState.CREATING:
        # One that is being recreated keeps its old Node for a while, and that is no longer Ready.
        has_live_node = instance.node in (NodeState.STARTING, NodeState.READY, NodeState.UNMATCHED)
        return has_live_node and not instance.failure
    return instance.state is InstanceState.RUNNING


def _check(instance: Instance, mismatched_names: Collection[str]) -> None:
    claim = f"{instance.name} is said to have no node"
    if instance.node is NodeState.UNREAD:
        raise UnavailableError(
            f"{claim}, but the cluster's Nodes cannot be read now, so nothing was deleted; "
            "the log says why"
        )
    has_node = instance.node not in (NodeState.UNKNOWN, NodeState.ABSENT)
    if not has_node and instance.name in mismatched_names:
        raise FailedPreconditionError(
            f"{claim}, but a node of that name has another provider id or none, so nothing was "
            f"deleted; it should be {instance.id}, or else add the cluster block or "
            "correct the provider_id setting"
        )
    if has_node:
        raise FailedPreconditionError(
            f"{claim}, but the cluster has one for it, so nothing was deleted; "
            "`migscaler check` compares the two"
        )
