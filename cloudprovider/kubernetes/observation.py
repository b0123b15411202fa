"""What the cluster's Nodes show of one group, and how that changes what is reported of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from cloudprovider.model import Instance, NodeGroup, NodeState, NodeTemplate


@dataclass(frozen=True)
class Observation:
    """The default stands for a cluster that is configured, and has not been read."""

    node_ids: Mapping[str, str] = field(default_factory=dict)
    """By instance id, its Node's provider id if that differs. It outlives the instance."""
    states: Mapping[str, NodeState] = field(default_factory=dict)
    """By instance id."""
    predicted: NodeTemplate | None = None
    """The template that `corrected` was made from."""
    corrected: NodeTemplate | None = None

    def instance_id(self, provider_id: str) -> str:
        """The provider's id for what the autoscaler calls `provider_id`."""
        return self._instance_ids.get(provider_id, provider_id)

    @cached_property
    def _instance_ids(self) -> Mapping[str, str]:
        return {node_id: instance_id for instance_id, node_id in self.node_ids.items()}

    def applied_to(self, group: NodeGroup) -> NodeGroup:
        # The provider may have published a new template since this was worked out.
        template = self.corrected if group.template == self.predicted else None
        return replace(
            group,
            instances=tuple(map(self._instance, group.instances)),
            template=template or group.template,
        )

    def _instance(self, instance: Instance) -> Instance:
        node_id = self.node_ids.get(instance.id, instance.id)
        return replace(instance, id=node_id, node=self.states.get(instance.id, NodeState.UNREAD))
