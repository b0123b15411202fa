"""The fields of Kubernetes' objects that only `why` reads."""

import re
from datetime import datetime
from typing import Annotated, Any

from pydantic import AliasChoices, AliasPath, AwareDatetime, BeforeValidator, Field

from cloudprovider.cluster import objects
from cloudprovider.cluster.objects import ApiObject, Requirement, Selector, Toleration
from cloudprovider.cluster.pods import Terms
from cloudprovider.config.schema import Quantity
from cloudprovider.kubernetes import scheduling
from cloudprovider.kubernetes.labels import ZONE_LABEL

_OLD_ZONE_LABEL = "failure-domain.beta.kubernetes.io/zone"


class Owner(ApiObject):
    kind: str = ""
    name: str = ""
    controller: bool = False


class Metadata(ApiObject):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    labels: dict[str, str] = Field({})
    annotations: dict[str, str] = Field({})
    owner_references: list[Owner] = Field([])
    deletion_timestamp: AwareDatetime | None = None


class Condition(ApiObject):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: AwareDatetime | None = None


class Item(ApiObject):
    """Of any kind."""

    metadata: Metadata = Metadata()
    phase: str = Field("", validation_alias=AliasPath("status", "phase"))
    conditions: list[Condition] = Field([], validation_alias=AliasPath("status", "conditions"))

    def condition(self, kind: str) -> Condition:
        return next((each for each in self.conditions if each.type == kind), Condition())


class Pod(objects.Pod, Item):
    pass


class Controller(Item):
    selector: Selector | None = Field(None, validation_alias=AliasPath("spec", "selector"))
    claims: list[Any] = Field([], validation_alias=AliasPath("spec", "volumeClaimTemplates"))
    first_ordinal: int = Field(0, validation_alias=AliasPath("spec", "ordinals", "start"))
    existing: int = Field(0, validation_alias=AliasPath("status", "replicas"))


def _as_number(value: Any) -> Any:
    return float(value) if re.fullmatch(r"-?\d(\.\d+)?e\+\d\d", str(value)) else value


class PriorityClass(ApiObject):
    value: Annotated[int, BeforeValidator(_as_number)]
    """Helm writes a million as 1e+06, and kubectl takes that."""
    global_default: bool = False


class RuntimeClass(ApiObject):
    node_selector: dict[str, str] = Field(
        {}, validation_alias=AliasPath("scheduling", "nodeSelector")
    )
    tolerations: list[Toleration] = Field(
        [], validation_alias=AliasPath("scheduling", "tolerations")
    )
    overhead: dict[str, Quantity] = Field({}, validation_alias=AliasPath("overhead", "podFixed"))


class Claim(Item):
    volume: str = Field("", validation_alias=AliasPath("spec", "volumeName"))
    storage_class: str | None = Field(None, validation_alias=AliasPath("spec", "storageClassName"))
    access_modes: list[str] = Field([], validation_alias=AliasPath("spec", "accessModes"))

    @property
    def is_bound(self) -> bool:
        """As the scheduler tells. A user may name a volume that never binds."""
        return "pv.kubernetes.io/bind-completed" in self.metadata.annotations


class Volume(objects.Volume, Item):
    def places(self) -> Terms:
        """A volume of the old in-tree driver has its zones in a label."""
        labels = self.metadata.labels
        zones = labels.get(ZONE_LABEL) or labels.get(_OLD_ZONE_LABEL)
        if self.terms or not zones:
            return tuple(each.as_model() for each in self.terms)
        return ((scheduling.Requirement(ZONE_LABEL, "In", tuple(zones.split("__"))),),)


class _Among(Requirement):
    operator: Any = "In"


class _Topology(ApiObject):
    match_label_expressions: list[_Among] = Field([])


class StorageClass(Item):
    provisioner: str = ""
    volume_binding_mode: str = "Immediate"
    allowed_topologies: list[_Topology] = Field([])

    @property
    def is_default(self) -> bool:
        annotations = self.metadata.annotations
        return annotations.get("storageclass.kubernetes.io/is-default-class") == "true"

    def places(self) -> Terms:
        terms = (each.match_label_expressions for each in self.allowed_topologies)
        return tuple(tuple(each.as_model() for each in term) for term in terms)


class CsiDriver(ApiObject):
    has_capacity: bool = Field(False, validation_alias=AliasPath("spec", "storageCapacity"))
    """The scheduler takes only the nodes for which it has reported room."""


class Event(ApiObject):
    reason: str = ""
    message: str = ""
    about: str = Field("", validation_alias=AliasPath("involvedObject", "uid"))
    time: datetime = Field(
        validation_alias=AliasChoices(
            AliasPath("series", "lastObservedTime"),
            "lastTimestamp",
            "eventTime",
            AliasPath("metadata", "creationTimestamp"),
        )
    )
