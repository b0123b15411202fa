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


class _Object(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_keys(cls, data: Any) -> Any:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data


class Requirement(_Object):
    key: str
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: list[str] = []

    def as_model(self) -> scheduling.Requirement:
        return scheduling.Requirement(self.key, self.operator, tuple(self.values))


class Term(_Object):
    match_expressions: list[Requirement] = []
    match_fields: list[Requirement] = []

    def as_model(self) -> tuple[scheduling.Requirement, ...]:
        return tuple(each.as_model() for each in (*self.match_fields, *self.match_expressions))


class Affinity(_Object):
    node_terms: list[Term] = Field([], validation_alias=AliasPath(*_REQUIRED))
    pod_affinity: Any = None
    pod_anti_affinity: Any = None


class Toleration(_Object):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""


class Spread(_Object):
    topology_key: str
    when_unsatisfiable: str = "DoNotSchedule"
    label_selector: Any = None


class Resources(_Object):
    requests: dict[str, Quantity] = {}
    limits: dict[str, Quantity] = {}


class Container(_Object):
    resources: Resources = Resources()
    restart_policy: str = ""
    ports: list[dict[str, Any]] = []

    def as_model(self) -> model.Container:
        stated = self.resources
        return model.Container(stated.requests, stated.limits, self.restart_policy == "Always")


class Gate(_Object):
    name: str


class PodSpec(_Object):
    containers: list[Container]
    init_containers: list[Container] = []
    overhead: dict[str, Quantity] = {}
    resources: Resources = Resources()
    node_name: str = ""
    node_selector: dict[str, str] = {}
    affinity: Affinity = Affinity()
    tolerations: list[Toleration] = []
    priority: int = 0
    scheduling_gates: list[Gate] = []
    volumes: list[dict[str, Any]] = []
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

    def rule_to_keep_apart(self) -> object:
        """What allows it one pod on a node, if anything. A selector is taken to match the pod."""
        ports = [port.get("hostPort") for each in self.containers for port in each.ports]
        terms = (self.affinity.pod_anti_affinity or {}).get(_HARD, ())
        selectors = [
            each.get("labelSelector") for each in terms if each["topologyKey"] == HOSTNAME_LABEL
        ]
        selectors += [
            each.label_selector
            for each in self.topology_spread_constraints
            if (each.topology_key, each.when_unsatisfiable) == (HOSTNAME_LABEL, "DoNotSchedule")
        ]
        return min(filter(None, ports), default=None) or selectors

    def minds_zones(self) -> bool:
        """Whether it has a strict rule about other pods that reaches beyond one node."""
        rules = (self.affinity.pod_affinity, self.affinity.pod_anti_affinity)
        keys = {each["topologyKey"] for rule in rules for each in (rule or {}).get(_HARD, ())}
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


class Pod(_Object):
    kind: Literal["Pod"] = "Pod"
    spec: PodSpec
    nominated_node: str = Field("", validation_alias=AliasPath("status", "nominatedNodeName"))
    namespace: str = Field("", validation_alias=AliasPath("metadata", "namespace"))

    def workload(self) -> scheduling.Workload:
        spec = self.spec
        claims = (each.get("persistentVolumeClaim", {}).get("claimName") for each in spec.volumes)
        apart = ""
        if rule := spec.rule_to_keep_apart():  # A port is the same one in any namespace.
            text = repr(rule if isinstance(rule, int) else (self.namespace, rule))
            apart = hashlib.sha256(text.encode()).hexdigest()[:16]
        return scheduling.Workload(spec.needs(), apart, spec.priority, tuple(filter(None, claims)))


class DaemonSet(_Object):
    spec: PodSpec = Field(validation_alias=AliasPath("spec", "template", "spec"))


class Volume(_Object):
    namespace: str = Field("", validation_alias=AliasPath("spec", "claimRef", "namespace"))
    claim: str = Field("", validation_alias=AliasPath("spec", "claimRef", "name"))
    terms: list[Term] = Field(
        [], validation_alias=AliasPath("spec", "nodeAffinity", "required", "nodeSelectorTerms")
    )


class Selector(_Object):
    match_labels: dict[str, str] = {}
    match_expressions: list[Requirement] = []

    def as_model(self) -> tuple[scheduling.Requirement, ...]:
        labels = (scheduling.Requirement(k, "In", (v,)) for k, v in self.match_labels.items())
        return (*labels, *(each.as_model() for each in self.match_expressions))


class DisruptionBudget(_Object):
    selector: Selector | None = Field(None, validation_alias=AliasPath("spec", "selector"))
    allowed: int = Field(0, validation_alias=AliasPath("status", "disruptionsAllowed"))


class _Taint(_Object):
    key: str


class Node(_Object):
    provider_id: str = Field("", validation_alias=AliasPath("spec", "providerID"))
    taints: list[_Taint] = Field([], validation_alias=AliasPath("spec", "taints"))
    annotations: dict[str, str] = Field({}, validation_alias=AliasPath("metadata", "annotations"))
