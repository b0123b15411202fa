"""Gathers what bears on a pod beside its own spec: its classes, volumes, neighbours and events.

What cannot be read, and could matter, becomes a doubt.
"""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from cloudprovider.cluster.draining import ON_A_NODE
from cloudprovider.cluster.objects import DaemonSet, PodSpec
from cloudprovider.cluster.pods import Terms
from cloudprovider.config.documents import Document
from cloudprovider.kubernetes.labels import HOSTNAME_LABEL
from cloudprovider.problems import Problem
from cloudprovider.runtime.replies import RequestError
from cloudprovider.why.objects import (
    Claim,
    CsiDriver,
    Event,
    Pod,
    PriorityClass,
    RuntimeClass,
    StorageClass,
    Volume,
)
from cloudprovider.why.sources import Sources
from cloudprovider.why.subjects import Subject

_DEFAULT_SCHEDULER = "default-scheduler"
_DELAY = "cluster-autoscaler.kubernetes.io/pod-scale-up-delay"
_REPELLED = "other pods have an anti-affinity to it"
_WITHOUT_A_CONTROLLER = {"labelSelector": "!controller-revision-hash,!pod-template-hash"}


@dataclass
class Surroundings:
    daemon_sets: Sequence[DaemonSet] = ()
    static_pods: dict[str, list[PodSpec]] = field(default_factory=dict)
    """By their Node's name."""
    has_all_neighbours: bool = True
    """Those two could be read."""
    volumes: dict[str, Terms] = field(default_factory=dict)
    """By its claim's name, where each can be attached."""
    blockers: list[Problem] = field(default_factory=list)
    """Each keeps the autoscaler from growing any group for it."""
    doubts: list[str] = field(default_factory=list)
    """Each may do so."""
    events: Sequence[Event] = ()
    """The latest first."""
    waiting_since: datetime | None = None


def read(
    subject: Subject, sources: Sources, on_failure: Callable[[str, RequestError], None]
) -> tuple[Pod, Surroundings]:
    """The pod as the scheduler gets it. `on_failure` hears what could not be read."""
    reader = _Reader(sources, on_failure)
    pod, found = subject.pod, reader.found
    if subject.refusal:
        text = f"It cannot be created: {subject.refusal}"
        reader.block("rejected", text, "Correct what that names")
    if subject.exists:
        reader.read_state(pod)
    else:
        pod = pod.model_copy(update={"spec": reader.admitted(pod.spec)})
        reader.read_repulsions(pod)
    if _DELAY in pod.metadata.annotations:
        found.doubts.append(f"the autoscaler may be waiting for its {_DELAY}")
    for name, template in _claims(subject).items():
        with reader.reading(f"its claim {name}"):
            found.volumes[name] = reader.places_of(name, template)
    reader.read_neighbours()
    return pod, found


def _claims(subject: Subject) -> Mapping[str, Any]:
    """By name. Each with its template, if it is made for the pod."""
    volumes, name = subject.pod.spec.volumes, subject.pod.metadata.name or "new"
    found = {each.claim: None for each in volumes if each.claim}
    made = {f"{name}-{each.name}": each.template for each in volumes if each.template}
    return {**found, **made, **subject.claims}


def _repels(other: Pod, pod: Pod) -> bool:
    """From a new node too, which a rule about one node does only if it is a DaemonSet's."""
    is_everywhere = any(each.kind == "DaemonSet" for each in other.metadata.owner_references)
    return any(
        term.label_selector and term.label_selector.matches(pod.metadata.labels)
        for term in other.spec.affinity.repulsions
        if is_everywhere or term.topology_key != HOSTNAME_LABEL
    )


class _Reader:
    def __init__(self, sources: Sources, on_failure: Callable[[str, RequestError], None]) -> None:
        self.found = Surroundings()
        self._sources, self._on_failure = sources, on_failure

    def block(self, code: str, text: str, cure: str) -> None:
        self.found.blockers.append(Problem("", text, cure, code=code))

    @contextlib.contextmanager
    def reading(self, what: str, *, matters: bool = True) -> Iterator[None]:
        try:
            yield
        except RequestError as error:
            self._on_failure(what, error)
            self.found.doubts += [f"{what} cannot be read"] * matters

    def read_state(self, pod: Pod) -> None:
        scheduled = pod.condition("PodScheduled")
        scheduler = pod.spec.scheduler_name or _DEFAULT_SCHEDULER
        if pod.metadata.deletion_timestamp or pod.phase in ("Succeeded", "Failed"):
            self.block("ended", "It has ended, or is being deleted", "Ask about another pod")
        elif (scheduled.status, scheduled.reason) != ("False", "Unschedulable"):
            text = "No scheduler has marked it unschedulable, so the autoscaler does not see it"
            self.block("unmarked", text, f"If it is not new, see that {scheduler} runs")
        else:
            self.found.waiting_since = scheduled.last_transition_time
        if "existing pods anti-affinity" in scheduled.message:
            self.found.doubts.append(_REPELLED)
        with self.reading("its events", matters=False):
            events = self._sources.events("Pod", pod.metadata.name)
            self.found.events = [each for each in events if each.about in ("", pod.metadata.uid)]

    def read_repulsions(self, pod: Pod) -> None:
        """Of a pod that exists, the scheduler has said this."""
        with self.reading("the other pods of its namespace", matters=False):
            running = self._sources.listed("Pod", ON_A_NODE)
            picky = (e for e in running if e.part("spec", "affinity", "podAntiAffinity").data)
            if any(_repels(each.validate(Pod), pod) for each in picky):
                self.found.doubts.append(_REPELLED)

    def admitted(self, spec: PodSpec) -> PodSpec:
        """With what the API server adds from its classes."""
        if spec.scheduler_name not in ("", _DEFAULT_SCHEDULER):
            self.found.doubts.append(f"{spec.scheduler_name} may never mark it unschedulable")
        with self.reading("its PriorityClass", matters=bool(spec.priority_class_name)):
            spec = spec.model_copy(update={"priority": self._priority(spec)})
        if not (name := spec.runtime_class_name):
            return spec
        with self.reading(f"its RuntimeClass {name}"):
            if runtime := self._sources.get("RuntimeClass", name, RuntimeClass):
                more = {
                    "node_selector": spec.node_selector | runtime.node_selector,
                    "tolerations": spec.tolerations + runtime.tolerations,
                    "overhead": runtime.overhead,
                }
                return spec.model_copy(update=more)
            self._lacks("RuntimeClass", name)
        return spec

    def _priority(self, spec: PodSpec) -> int:
        if name := spec.priority_class_name:
            if found := self._sources.get("PriorityClass", name, PriorityClass):
                return found.value
            self._lacks("PriorityClass", name)
        classes = self._sources.all("PriorityClass", PriorityClass)
        return min((each.value for each in classes if each.global_default), default=spec.priority)

    def _lacks(self, kind: str, name: str) -> None:
        text = f"It cannot be created, since its {kind} {name} does not exist"
        self.block("rejected", text, "Create that, or correct the name")

    def places_of(self, name: str, template: Any) -> Terms:
        claim = self._sources.get("PersistentVolumeClaim", name, Claim)
        claim = claim or (template and Document(None, template).validate(Claim))
        if not claim or claim.metadata.deletion_timestamp:
            text = f"Its claim {name} does not exist, or is being deleted"
            self.block("volume", text, "Create the claim, or correct the name")
            return ()
        if "ReadWriteOncePod" in claim.access_modes and claim.metadata.uid:
            self.found.doubts.append(f"another pod may have its claim {name} to itself")
        if not claim.volume:
            return self._places_to_come(name, claim)
        if claim.metadata.uid and not claim.is_bound:
            cure = f"Read the events of persistentvolumeclaim/{name}"
            self.block("volume", f"Its claim {name} is not bound to the volume that it names", cure)
        if volume := self._sources.get("PersistentVolume", claim.volume, Volume):
            return volume.places()
        self.block("volume", f"The volume of its claim {name} does not exist", "Make a new claim")
        return ()

    def _places_to_come(self, name: str, claim: Claim) -> Terms:
        def is_its(each: StorageClass) -> bool:
            wanted = claim.storage_class
            return each.is_default if wanted is None else each.metadata.name == wanted

        kind = next(filter(is_its, self._sources.all("StorageClass", StorageClass)), None)
        waits = kind and kind.volume_binding_mode == "WaitForFirstConsumer"
        if not waits and (claim.metadata.uid or (claim.storage_class and not kind)):
            cure = f"Check its StorageClass, and the events of persistentvolumeclaim/{name}"
            self.block("volume", f"Its claim {name} has no volume, and waits for no node", cure)
        elif (
            not (kind and waits)
            or kind.provisioner == "kubernetes.io/no-provisioner"
            or "volume.kubernetes.io/selected-node" in claim.metadata.annotations
        ):
            self.found.doubts.append(
                f"it is not known where the volume of its claim {name} will be"
            )
        elif (e := self._sources.get("CSIDriver", kind.provisioner, CsiDriver)) and e.has_capacity:
            self.found.doubts.append(f"a new node may lack storage capacity for its claim {name}")
        return kind.places() if kind else ()

    def read_neighbours(self) -> None:
        own = self._sources.in_file("DaemonSet")
        self.found.daemon_sets = [each.validate(DaemonSet) for each in own]
        self.found.has_all_neighbours = False
        with self.reading("the DaemonSets and static pods", matters=False):
            self.found.daemon_sets = self._sources.all("DaemonSet", DaemonSet)
            for item in self._sources.listed("Pod", _WITHOUT_A_CONTROLLER, "kube-system"):
                pod = item.validate(Pod)
                if "kubernetes.io/config.mirror" in pod.metadata.annotations:
                    self.found.static_pods.setdefault(pod.spec.node_name, []).append(pod.spec)
            self.found.has_all_neighbours = True
