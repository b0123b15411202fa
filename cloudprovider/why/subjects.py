"""Finds the pod that a question is about: itself, a workload's that waits, or a template."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cloudprovider.cluster.pods import UNSCHEDULED
from cloudprovider.config import quoting
from cloudprovider.config.documents import Document
from cloudprovider.errors import InputError
from cloudprovider.runtime.replies import RequestError
from cloudprovider.runtime.words import counted, either
from cloudprovider.why.objects import Controller, Pod
from cloudprovider.why.sources import Sources, kind_of, name_of

_TEMPLATES = {
    "Pod": (),
    "Deployment": ("spec", "template"),
    "StatefulSet": ("spec", "template"),
    "Job": ("spec", "template"),
    "CronJob": ("spec", "jobTemplate", "spec", "template"),
}
_OWNS_THROUGH = {"Deployment": "ReplicaSet", "CronJob": "Job"}
KINDS = {each.lower(): each for each in _TEMPLATES}
"""By the word for each in a question."""


class Subject(NamedTuple):
    pod: Pod
    exists: bool = False
    """Otherwise admission has yet to complete it."""
    claims: Mapping[str, Any] = {}
    """By name, the templates of those that would be made for it."""
    preface: str = ""
    """Which pod this is, if the question did not name it."""
    refusal: str = ""
    """Why its workload cannot create it."""


def in_file(objects: Sequence[Document], kind: str, name: str, file: object) -> Document:
    """`pod/NAME` stands for any workload of that name, and for a file's only one."""
    workloads = [each for each in objects if kind_of(each) in _TEMPLATES]
    found = [e for e in workloads if name_of(e) == name and kind in ("Pod", kind_of(e))]
    exact = [each for each in found if kind_of(each) == kind]
    if len(chosen := exact or found or workloads * (kind == "Pod")) == 1:
        return chosen[0]
    if not workloads:
        raise InputError(f"{file}: has no {either(list(_TEMPLATES))}", "check the file")
    if len(exact) > 1:
        text = f"{exact[1].origin(())}: has {kind.lower()}/{name} a second time"
        raise InputError(text, "keep one")
    names = [f"{kind_of(each).lower()}/{quoting.name(name_of(each))}" for each in workloads]
    raise InputError(f"{file}: has no {kind.lower()}/{name}", f"ask about {either(names)}")


def template_of(workload: Document, kind: str) -> Subject:
    pod = workload.part(*_TEMPLATES[kind]).validate(Pod)
    if kind != "StatefulSet":
        return Subject(pod)
    own = workload.validate(Controller)
    templates = {name_of(Document(None, each)): each for each in own.claims}
    name = f"{own.metadata.name}-{own.first_ordinal + own.existing}"
    # A claim's template takes the place of the pod's volume of that name.
    volumes = [each for each in pod.spec.volumes if each.name not in templates]
    pod = pod.model_copy(update={"spec": pod.spec.model_copy(update={"volumes": volumes})})
    return Subject(pod, claims={f"{key}-{name}": each for key, each in templates.items()})


def in_cluster(sources: Sources, kind: str, name: str) -> Subject | None:
    """Raises RequestError."""
    if not (found := sources.live(kind, name)):
        return None
    if kind == "Pod":
        return Subject(found.validate(Pod), exists=True)
    own = found.validate(Controller)
    pods = (each.validate(Pod) for each in sources.listed("Pod", UNSCHEDULED))
    if waiting := [each for each in pods if _belongs(each, kind, own)]:
        first, count = waiting[0], counted(len(waiting), "pod")
        preface = f"It has {count} without a node. This is about {first.metadata.name}"
        return Subject(first, exists=True, preface=preface)
    preface = "None of its pods waits for a node. This is about a new one"
    return template_of(found, kind)._replace(preface=preface, refusal=_refusal(sources, kind, own))


def _belongs(pod: Pod, kind: str, workload: Controller) -> bool:
    """A chart often gives its Job the labels of its Deployment, so an owner comes first."""
    for owner in (each for each in pod.metadata.owner_references if each.controller):
        between = _OWNS_THROUGH.get(kind)
        name = owner.name.rpartition("-")[0] if between else owner.name
        return (owner.kind, name) == (between or kind, workload.metadata.name)
    return bool(workload.selector and workload.selector.matches(pod.metadata.labels))


def _refusal(sources: Sources, kind: str, workload: Controller) -> str:
    if (failure := workload.condition("ReplicaFailure")).status == "True":
        return failure.message
    with contextlib.suppress(RequestError):
        events = sources.events(kind, workload.metadata.name)[:1]
        return "".join(each.message for each in events if each.reason == "FailedCreate")
    return ""
