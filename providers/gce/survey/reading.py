"""Reads every MIG of the cluster's projects, since a Node does not say which it is in."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import TypeVar

from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.errors import InputError, UnavailableError
from cloudprovider.model import PROVISION_TIME, InstanceState
from providers.gce.compute.client import Compute
from providers.gce.compute.errors import ComputeError
from providers.gce.compute.translate import template_and_affiliation
from providers.gce.groups import advice
from providers.gce.model.members import is_running, state_of
from providers.gce.model.names import PROJECT, parse_gce_id, region_of
from providers.gce.model.resources import Affiliation, InstanceTemplate, Member, Mig, MigPage

_T = TypeVar("_T")

_THREADS = 8
_PROJECT_IN_ID = re.compile(rf"gce://({PROJECT})/")
_PROJECT_IN_NAME = re.compile(r"\.c\.([a-z][-a-z0-9]*)\.internal\b")
_AGAIN = "so one of the cluster's MIGs could be missed; try again"


@dataclass(frozen=True, slots=True, eq=False)
class Found:
    mig: Mig
    members: tuple[Member, ...] = ()
    template: InstanceTemplate = field(default_factory=lambda: InstanceTemplate("", ""))
    affiliation: Affiliation = field(default_factory=Affiliation)
    problem: str = ""
    """Why its members or its template cannot be read."""


@dataclass(frozen=True, slots=True)
class Survey:
    projects: Sequence[str]
    migs: Sequence[Found]
    notes: Sequence[str]


def read(compute: Compute, nodes: Sequence[ClusterNode], projects: Sequence[str]) -> Survey:
    projects = list(dict.fromkeys(projects)) or _projects(nodes, compute.credentials_project)
    regions = {region_of(vm[1]) for node in nodes if (vm := parse_gce_id(node.provider_id))}
    migs: list[Mig] = []
    refusals = []
    for project in projects:
        try:
            migs += _list(compute, project, regions)
        except ComputeError as error:
            if error.transient:
                raise UnavailableError(f"{project}: cannot list MIGs ({error}), {_AGAIN}") from None
            cure = advice.cure_for(error, project, "Check --project and --credentials")
            refusals.append(f"{project}: cannot list MIGs ({error}). {cure}")
    if len(refusals) == len(projects):
        raise UnavailableError("; ".join(refusals))
    # A project that some Nodes call by its number is listed twice.
    by_ref = {mig.ref: mig for mig in migs if not mig.mark}
    return Survey(projects, _details(compute, [by_ref[ref] for ref in sorted(by_ref)]), refusals)


def is_booting(compute: Compute, now: datetime, found: Found, member: Member) -> bool:
    """Whether it is too soon for its VM to have a Node. Only the VM itself has its age."""
    if state_of(member) is InstanceState.CREATING:
        return True
    try:
        created = compute.get_vm(found.mig.ref.project, member.zone, member.name).created
    except ComputeError:
        return False
    return bool(is_running(member) and created and (now - created).total_seconds() < PROVISION_TIME)


def _projects(nodes: Sequence[ClusterNode], of_credentials: str | None) -> list[str]:
    named = (_PROJECT_IN_ID.match(n.provider_id) or _PROJECT_IN_NAME.search(n.name) for n in nodes)
    if projects := sorted({each[1] for each in named if each}):
        return projects
    if of_credentials:
        return [of_credentials]
    raise InputError("neither the Nodes nor the credentials name a project", "give --project")


def _list(compute: Compute, project: str, regions: Collection[str]) -> Iterator[Mig]:
    """`regions` are those in which Nodes are known to be."""
    pages: list[MigPage] = list(compute.list_migs(project))
    refs = [mig.ref for page in pages for mig in page.migs]
    in_use = {*regions, *(region_of(ref.location) for ref in refs)}
    if not any(ref.regional for ref in refs):  # Google does not promise them in that list.
        pages += (page for r in sorted(in_use) for page in compute.list_regional_migs(project, r))
    silent = sorted(e for page in pages for e in page.unreachable if region_of(e) in in_use)
    if silent or any(page.partial for page in pages):
        where = ", ".join(silent) or "some locations"
        raise UnavailableError(f"{project}: Compute Engine cannot list {where}, {_AGAIN}")
    for mig in (mig for page in pages for mig in page.migs):
        yield replace(mig, ref=replace(mig.ref, project=mig.project_id or project))


def _details(compute: Compute, migs: Sequence[Mig]) -> list[Found]:
    def members(mig: Mig) -> tuple[Member, ...]:
        return () if mig.is_empty else compute.list_members(mig.ref)

    def template(mig: Mig) -> tuple[InstanceTemplate, Affiliation]:
        return compute.read_template(mig.template, mig.ref.project, template_and_affiliation)

    users = {(mig.template, mig.ref.project): mig for mig in migs}
    with ThreadPoolExecutor(_THREADS) as pool:
        read = pool.map(partial(_attempt, "instance template", template), users.values())
        templates = dict(zip(users, read, strict=True))
        lists = list(pool.map(partial(_attempt, "members", members), migs))
    found = []
    for mig, listed in zip(migs, lists, strict=True):
        pair = templates[mig.template, mig.ref.project]
        if isinstance(listed, str):
            found.append(Found(mig, problem=listed))
        elif isinstance(pair, str):
            found.append(Found(mig, listed, problem=pair))
        else:
            found.append(Found(mig, listed, *pair))
    return found


def _attempt(what: str, read: Callable[[Mig], _T], mig: Mig) -> _T | str:
    """The result, or why there will never be one. It may well be some other team's MIG."""
    try:
        return read(mig)
    except ComputeError as error:
        if error.transient:
            raise UnavailableError(
                f"{mig.ref}: cannot read its {what} ({error}), {_AGAIN}"
            ) from None
        return f"whose {what} cannot be read ({error.reason or error.cause.value})"
