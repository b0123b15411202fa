"""What the cluster's Nodes show of one group, and how that changes what is reported of it."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from cloudprovider.model import NodeGroup, NodeState, NodeTemplate
from cloudprovider.problems import Problem


class Standing(enum.Enum):
    """Whose a group's running machines are. All but the first leave the group alone."""

    OURS = enum.auto()
    """Or nothing speaks against that, as when it has none."""
    UNDECIDED = enum.auto()
    """None has a Node by its id or its name, and their addresses are being read."""
    BOOTING = enum.auto()
    """None has a Node, but they are new."""
    FOREIGN = enum.auto()


@dataclass(frozen=True)
class Ties:
    """How a group's machines are tied to Nodes. It needs no view of the cluster."""

    node_ids: Mapping[str, str] = field(default_factory=dict)
    """By instance id, its Node's provider id if that differs. It outlives the instance."""
    standing: Standing = Standing.OURS
    withheld: frozenset[str] = frozenset()
    """Ids of instances that must stay, and that the autoscaler would ask for if it saw them."""
    disowned: frozenset[str] = frozenset()
    """Names of Nodes that have the id of one of its instances, and are not to be scaled down."""
    absent: frozenset[str] = frozenset()
    """Ids of running instances that have been shown to have no Node."""
    leaving: frozenset[str] = frozenset()
    """Ids of instances whose Nodes are marked so, and are in a group of their own."""

    def instance_id(self, provider_id: str) -> str:
        """The provider's id for what the autoscaler calls `provider_id`."""
        return self._instance_ids.get(provider_id, provider_id)

    @cached_property
    def _instance_ids(self) -> Mapping[str, str]:
        return {node_id: instance_id for instance_id, node_id in self.node_ids.items()}

    def applied_to(self, group: NodeGroup) -> NodeGroup:
        if not (ids := self.node_ids):
            return group
        renamed = (replace(e, id=ids[e.id]) if e.id in ids else e for e in group.instances)
        return replace(group, instances=tuple(renamed))


@dataclass(frozen=True)
class Observation:
    """What the view adds. The default stands for one that is configured, and has not been read."""

    states: Mapping[str, NodeState] = field(default_factory=dict)
    """By instance id."""
    predicted: NodeTemplate | None = None
    """The template that `corrected` was made from."""
    corrected: NodeTemplate | None = None
    cordoned: frozenset[str] = frozenset()
    draining: frozenset[str] = frozenset()
    """Those of the cordoned instances that the autoscaler is draining."""
    is_fresh: bool = True

    def applied_to(self, group: NodeGroup) -> NodeGroup:
        # The provider may have published a new template since this was worked out.
        template = self.corrected if group.template == self.predicted else None
        instances = (
            replace(each, node=self.states.get(each.id, NodeState.UNREAD))
            for each in group.instances
        )
        return replace(group, instances=tuple(instances), template=template or group.template)


@dataclass(frozen=True, slots=True)
class NodeReport:
    """How one group compares with its Nodes."""

    warnings: Sequence[Problem] = ()
    details: Sequence[Problem] = ()
    """For `check` alone: what is in order, what may pass by itself, and what learning mends."""
    learned_from: str = ""
    """The name of a node that the group's template was corrected by, if any."""


@dataclass(frozen=True, slots=True)
class ClusterStatus:
    node_count: int | None
    """None until the Nodes have been read."""
    problem: Problem | None
    """Why they are not current."""
    failures: Sequence[Problem]
    """What else cannot be done in the cluster."""
    groups: Mapping[str, NodeReport]
    namespace: str = ""
