"""The few fields of Kubernetes' objects that migscaler needs, under their own names."""

import hashlib
from typing import Any, Literal

from pydantic import AliasPath, BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

from cloudprovider import model
from cloudprovider.config.schema import Quantity
from cloudprovider.kubernetes import scheduling
from cloudprovider.kubernetes.labels import HOSTNAME_LABEL
from cloudprovider.kubernetes.resources import effective_requests

EXPENDABLE_BELOW = -10
"""The priority below which the autoscaler buys nothing, by default."""
_HARD = "requiredDuringSchedulingIgnoredDuringExecution"
_REQUIRED = ("nodeAffinity", _HARD, "nodeSelectorTerms")


class ApiObject(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_keys(cls, data: Any) -> Any:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data


class Requirement(ApiObject):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: list[str] = []

    def as_model(self) -> scheduling.Requirement:
        return scheduling.Requirement(self.key, self.operator, tuple(self.values))


class Term(ApiObject):
    match_expressions: list[Requirement] = []
    match_fields: list[Requirement] = []

    def as_model(self) -> tuple[scheduling.Requirement, ...]:
        return tuple(each.as_model() for each in (*self.match_fields, *self.match_expressions))


class Selector(ApiObject):
    match_labels: dict[str, str] = {}
    match_expressions: list[Requirement] = []

    def as_model(self) -> tuple[scheduling.Requirement, ...]:
        labels = (scheduling.Requirement(k, "In", (v,)) for k, v in self.match_labels.items())
        return (*labels, *(each.as_model() for each in self.match_expressions))

    def matches(self, labels: dict[str, str]) -> bool:
        return not scheduling.unmet(self.as_model(), labels)


class PodTerm(ApiObject):
    topology_key: str
    label_selector: Selector | None = None


class Affinity(ApiObject):
    """Only what is required."""

    node_terms: list[Term] = Field([], validation_alias=AliasPath(*_REQUIRED))
    attractions: list[PodTerm] = Field([], validation_alias=AliasPath("podAffinity", _HARD))
    repulsions: list[PodTerm] = Field([], validation_alias=AliasPath("podAntiAffinity", _HARD))


class Toleration(ApiObject):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""


class Spread(ApiObject):
    topology_key: str
    when_unsatisfiable: str = "DoNotSchedule"
    label_selector: Selector | None = None


class Resources(ApiObject):
    requests: dict[str, Quantity] = {}
    limits: dict[str, Quantity] = {}


class Port(ApiObject):
    container_port: int = 0
    host_port: int = 0
    protocol: str = "TCP"


class Container(ApiObject):
    resources: Resources = Resources()
    restart_policy: str = ""
    ports: list[Port] = []

    def as_model(self) -> model.Container:
        stated = self.resources
        return model.Container(stated.requests, stated.limits, self.restart_policy == "Always")


class Gate(ApiObject):
    name: str


class PodVolume(ApiObject):
    name: str = ""
    claim: str = Field("", validation_alias=AliasPath("persistentVolumeClaim", "claimName"))
    template: Any = Field(None, validation_alias=AliasPath("ephemeral", "volumeClaimTemplate"))


class PodSpec(ApiObject):
    containers: list[Container]
    init_containers: list[Container] = []
    overhead: dict[str, Quantity] = {}
    resources: Resources = Resources()
    node_name: str = ""
    node_selector: dict[str, str] = {}
    affinity: Affinity = Affinity()
    tolerations: list[Toleration] = []
    priority: int = 0
    priority_class_name: str = ""
    runtime_class_name: str = ""
    scheduler_name: str = ""
    host_network: bool = False
    scheduling_gates: list[Gate] = []
    volumes: list[PodVolume] = []
    topology_spread_constraints: list[Spread] = []
    resource_claims: Any = None

    def requests(self) -> model.Resources:
        return effective_requests(
            model.Pod(
                containers=tuple(each.as_model() for each in self.containers),
                init_containers=tuple(each.as_model() for each in self.init_containers),
                overhead=self.overhead,
                pod_level=model.Container(self.resources.requests, self.resources.limits),
            )
        )

    def host_ports(self) -> set[tuple[int, str]]:
        """Each with its protocol."""
        sidecars = (each for each in self.init_containers if each.restart_policy == "Always")
        ports = (port for each in (*self.containers, *sidecars) for port in each.ports)
        found = {(e.host_port or e.container_port * self.host_network, e.protocol) for e in ports}
        return {each for each in found if each[0]}

    def rule_to_keep_apart(self) -> object:
        """What allows it one pod on a node, if anything. A selector is taken to match the pod."""
        terms = self.affinity.repulsions
        selectors = [each.label_selector for each in terms if each.topology_key == HOSTNAME_LABEL]
        selectors += [
            each.label_selector
            for each in self.topology_spread_constraints
            if (each.topology_key, each.when_unsatisfiable) == (HOSTNAME_LABEL, "DoNotSchedule")
        ]
        return min((port for port, _ in self.host_ports()), default=None) or selectors

    def minds_zones(self) -> bool:
        """Whether it has a strict rule about other pods that reaches beyond one node."""
        keys = {e.topology_key for e in (*self.affinity.attractions, *self.affinity.repulsions)}
        keys |= {each.key for each in self.needs().spread}
        return bool(keys - {HOSTNAME_LABEL})

    def needs(self) -> scheduling.Needs:
        spread = self.topology_spread_constraints
        return scheduling.Needs(
            requests=tuple(self.requests().items()),
            selector=tuple(
                scheduling.Requirement(key, "In", (value,))
                for key, value in self.node_selector.items()
            ),
            affinity=tuple(each.as_model() for each in self.affinity.node_terms),
            spread=tuple(
                scheduling.Requirement(each.topology_key, "Exists")
                for each in spread
                if each.when_unsatisfiable == "DoNotSchedule"
            ),
            tolerations=tuple(
                scheduling.Toleration(each.key, each.operator, each.value, each.effect)
                for each in self.tolerations
            ),
        )


class Pod(ApiObject):
    kind: Literal["Pod"] = "Pod"
    spec: PodSpec
    nominated_node: str = Field("", validation_alias=AliasPath("status", "nominatedNodeName"))
    namespace: str = Field("", validation_alias=AliasPath("metadata", "namespace"))

    def workload(self) -> scheduling.Workload:
        spec = self.spec
        claims = (each.claim for each in spec.volumes)
        apart = ""
        if rule := spec.rule_to_keep_apart():  # A port is the same one in any namespace.
            text = repr(rule if isinstance(rule, int) else (self.namespace, rule))
            apart = hashlib.sha256(text.encode()).hexdigest()[:16]
        return scheduling.Workload(spec.needs(), apart, spec.priority, tuple(filter(None, claims)))


class DaemonSet(ApiObject):
    spec: PodSpec = Field(validation_alias=AliasPath("spec", "template", "spec"))
    labels: dict[str, str] = Field(
        {}, validation_alias=AliasPath("spec", "template", "metadata", "labels")
    )


class Volume(ApiObject):
    namespace: str = Field("", validation_alias=AliasPath("spec", "claimRef", "namespace"))
    claim: str = Field("", validation_alias=AliasPath("spec", "claimRef", "name"))
    terms: list[Term] = Field(
        [], validation_alias=AliasPath("spec", "nodeAffinity", "required", "nodeSelectorTerms")
    )


class DisruptionBudget(ApiObject):
    selector: Selector | None = Field(None, validation_alias=AliasPath("spec", "selector"))
    allowed: int = Field(0, validation_alias=AliasPath("status", "disruptionsAllowed"))


class _Taint(ApiObject):
    key: str


class Node(ApiObject):
    provider_id: str = Field("", validation_alias=AliasPath("spec", "providerID"))
    taints: list[_Taint] = Field([], validation_alias=AliasPath("spec", "taints"))
    annotations: dict[str, str] = Field({}, validation_alias=AliasPath("metadata", "annotations"))
    is_cordoned: bool = Field(False, validation_alias=AliasPath("spec", "unschedulable"))
    allocatable: dict[str, Quantity] = Field(
        {}, validation_alias=AliasPath("status", "allocatable")
    )
