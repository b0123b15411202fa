"""Which machines are this cluster's, and which of them may be deleted.

It owns the evidence, tells the fleet what follows from it, and puts each deletion to `proof`. It
works from the autoscaler's calls alone unless a view is handed to it.
"""

import logging
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from cachetools import LRUCache, TTLCache

from cloudprovider.cluster import machines, tie_findings
from cloudprovider.cluster.evidence import Records
from cloudprovider.cluster.matching import Matches
from cloudprovider.cluster.nodes import ClusterNode
from cloudprovider.cluster.owners import StaleNode
from cloudprovider.cluster.proof import WAIT, Doubt, Objection, Request, objection
from cloudprovider.cluster.purchases import Purchases
from cloudprovider.cluster.sources import Sources
from cloudprovider.errors import FailedPreconditionError, ProviderError, UnavailableError
from cloudprovider.fleet import Fleet
from cloudprovider.kubernetes.census import Census
from cloudprovider.kubernetes.observation import NodeReport, Standing, Ties
from cloudprovider.model import Instance, InstanceState, NodeGroup
from cloudprovider.problems import Problem
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import ProblemLog
from cloudprovider.runtime.workers import Queue, Workers

log = logging.getLogger(__name__)


_REQUEST_KEPT = 900.0  # Seconds. Longer than a provider goes on trying a deletion.
_UNREGISTERED = Request(is_unregistered=True)
_NO_REPORT = NodeReport()


class Standings:
    """Tells a group whose running machines are not this cluster's. No I/O.

    A pattern easily matches another cluster's group. Sparing its machines is not enough: one that
    we bought there would join that cluster, and then look like one of ours that has failed to boot.
    """

    def __init__(self, records: Records, clock: Clock) -> None:
        self._records = records
        self._clock = clock
        self._standings: dict[str, Standing] = {}
        self._foreign: dict[str, tuple[str, float, float]] = {}
        """By group id: the content with which it was seen to be foreign, from when, and until."""

    def of(self, group_id: str) -> Standing:
        return self._standings.get(group_id, Standing.OURS)

    def update(self, groups: Sequence[NodeGroup]) -> None:
        before, self._foreign = self._foreign, {}
        standings = {}
        now, matches = self._clock.monotonic(), self._records.matches
        for group in groups:
            if any(_has_node(each, matches) for each in group.instances):
                continue
            standing = self._by_its_machines(group)
            content, since, until = before.get(group.id, ("", now, now))
            if group.declaration and group.declaration.content != content:
                content, since, until = group.declaration.content, now, now
            if standing is Standing.FOREIGN:
                until = now
            elif until - since >= WAIT:
                standing = Standing.FOREIGN  # Its owner may have scaled it to zero for the night.
            if standing is Standing.FOREIGN:
                self._foreign[group.id] = content, since, until
            standings[group.id] = standing
        self._standings = standings

    def _by_its_machines(self, group: NodeGroup) -> Standing:
        records = self._records
        unproved = [
            e
            for e in group.instances
            if records.lacks_node(e) and not e.is_off and not records.is_ours(group, e)
        ]
        if not unproved:
            return Standing.OURS
        if any(map(records.is_unread, unproved)):
            # A machine that it has just added is no reason to doubt an earlier answer.
            before = self.of(group.id)
            return Standing.UNDECIDED if before is Standing.OURS else before
        is_new = all(records.age(each) < WAIT for each in unproved)
        return Standing.BOOTING if is_new else Standing.FOREIGN


def _has_node(instance: Instance, matches: Matches) -> bool:
    """An address in common is too weak a sign, unless it has made a match."""
    rivals = matches.rivals.get(instance.id, ())
    return instance.id in matches.nodes or any(instance.name in each.name for each in rivals)


@dataclass(frozen=True, slots=True)
class Roster:
    """The result of one update."""

    groups: Sequence[NodeGroup]
    matches: Matches
    proved: Mapping[str, ClusterNode]
    """By instance id, the matches that are sure enough to learn from and to write to."""
    ties: Mapping[str, Ties]
    stale: Sequence[StaleNode]
    purchases: Purchases
    """The machines that we have bought, and that have yet to join."""
    is_reading: bool
    """The address of a machine that has no Node is being read."""


class Membership:
    """Thread-safe. `cloud` is used if it `ReadsMachines`.

    A command that reads once sets `verifies` to false, and takes a match by name as it is.
    """

    def __init__(
        self,
        fleet: Fleet,
        cloud: object,
        clock: Clock,
        workers: Workers | None = None,
        *,
        verifies: bool = True,
    ) -> None:
        self._fleet = fleet
        self._clock = clock
        self._verifies = verifies
        self._workers = workers or Workers(machines.AT_ONCE, clock)
        self._problems = ProblemLog(log)
        self._lock = threading.RLock()
        self._sources = Sources(clock)
        self._machines = machines.Machines(cloud, self._workers, clock, self._on_news)
        self._records = Records(self._machines.get, clock)
        self._standings = Standings(self._records, clock)
        self._bought: Purchases = {}
        self._ties: Mapping[str, Ties] = {}
        self._reports: Mapping[str, NodeReport] = {}
        self._refused: set[str] = set()
        """The instances that the autoscaler has asked for in vain, as unregistered."""
        self._leaving: set[str] = set()
        self._requests = TTLCache[str, Request, float](2**20, _REQUEST_KEPT, clock.monotonic)
        self._by_id = LRUCache[str, tuple[NodeGroup, Mapping[str, Instance]]](1000)
        self._has_news = False
        self._has_job = False
        self.wake: Callable[[], None] = self._update_soon
        """Has `update` called. Whoever hands in a view replaces it, to call that themselves."""
        fleet.deletion_guards.append(self._confirm)

    # What it hears.

    def see_view(
        self, nodes: Mapping[str, ClusterNode] | None, bought: Purchases, *, is_fresh: bool
    ) -> None:
        """`bought` is what any server has stored in the cluster."""
        self._sources.see_view(nodes, is_fresh=is_fresh)
        self._bought = bought

    def see_calls(self, census: Census) -> None:
        """Returns at once."""
        if self._sources.see_calls(census):
            self._on_news()

    def update(self) -> Roster:
        with self._lock:
            self._has_news = False
            records, groups = self._records, self._fleet.groups()
            sighting = self._sources.sighting()
            records.update(groups, sighting, self._bought)
            tied = records.matches.nodes.items() if sighting.leaving else ()
            self._leaving = {key for key, node in tied if node.name in sighting.leaving}
            self._standings.update(groups)
            self._publish(groups)
            wanted = [
                (group.id, each)
                for group in groups
                for each in records.wanting_addresses(group)
                if self._verifies or each.id not in records.matches.nodes
            ]
            # Those without a match come first: a group's standing may depend on them.
            wanted.sort(key=lambda pair: pair[1].id in records.matches.nodes)
            unread = (each for _, each in wanted if records.is_unread(each))
            roster = Roster(
                groups,
                records.matches,
                records.proved if self._verifies else records.matches.nodes,
                self._ties,
                records.stale,
                records.unjoined_purchases(groups),
                is_reading=any(each.id not in records.matches.nodes for each in unread),
            )
        booted = (e for g in groups for e in g.instances if e.state is not InstanceState.CREATING)
        self._machines.read(wanted, booted)
        return roster

    def wait_for_addresses(self) -> None:
        self._workers.wait()

    def reports(self) -> Mapping[str, NodeReport]:
        """By group id."""
        return self._reports

    # The guards. Each raises ProviderError.

    def admit_resize(self, group: NodeGroup) -> None:
        with self._lock:
            self._catch_up()
            if self._standings.of(group.id) is not Standing.OURS:
                raise FailedPreconditionError(
                    f"{group.label} is left alone, since its VMs are not known to be "
                    "this cluster's; `migscaler check` says more"
                )

    def instance_id(self, group_id: str, provider_id: str) -> str:
        """The provider's id for what the autoscaler calls `provider_id`."""
        ties = self._ties.get(group_id)
        return ties.instance_id(provider_id) if ties else provider_id

    def admit_deletion(self, group_id: str, requests: Sequence[tuple[str, Request]]) -> None:
        """Each request comes with the provider's id for its instance."""
        with self._lock:
            self._catch_up()
            if not (group := self._fleet.get(group_id)):
                return
            instances = self._instances(group)
            requests = [(key, each) for key, each in requests if not _is_going(instances.get(key))]
            objections = [
                (instance, request, found)
                for key, request in requests
                if (instance := instances.get(key))
                and (found := self._objection(group, instance, request))
            ]
            if not objections:
                self._requests.update(requests)
                return
            # The autoscaler asks for all of a group's unregistered machines at once, in every loop.
            blocks_others = len(objections) < len(requests)
            refused = {
                instance.id
                for instance, request, found in objections
                if request.is_unregistered and (blocks_others or not found.doubt.passes)
            }
            if not refused <= self._refused:
                self._refused |= refused
                self.update()
        raise _refusal(objections[0][0], objections[0][2])

    def _confirm(self, group_id: str, instance_ids: Collection[str]) -> None:
        with self._lock:
            if not (group := self._fleet.get(group_id)):
                return
            self._catch_up()
            for instance in filter(None, map(self._instances(group).get, instance_ids)):
                request = self._requests.get(instance.id)
                if request and (found := self._objection(group, instance, request)):
                    raise _refusal(instance, found)

    def _objection(self, group: NodeGroup, vm: Instance, request: Request) -> Objection | None:
        is_left_alone = self._standings.of(group.id) is not Standing.OURS
        evidence = replace(self._records.evidence(group, vm), is_group_left_alone=is_left_alone)
        return objection(vm, request, evidence)

    def _instances(self, group: NodeGroup) -> Mapping[str, Instance]:
        """Kept, since a thousand deletions may come at once."""
        known = self._by_id.get(group.id)
        if known is None or known[0] is not group:
            known = self._by_id[group.id] = group, {each.id: each for each in group.instances}
        return known[1]

    # What it tells the fleet.

    def _publish(self, groups: Sequence[NodeGroup]) -> None:
        ties, reports, kept_ids, now = {}, {}, set[str](), self._clock.now()
        for group in groups:
            kept = self._kept(group)
            kept_ids.update(kept)
            ties[group.id] = own = self._ties_of(group, kept)
            self._fleet.set_ties(group.id, own)
            warnings, details = tie_findings.report(group, self._records, own, kept, now)
            reports[group.id] = NodeReport(tuple(warnings.values()), details)
            if warnings or self._reports.get(group.id, _NO_REPORT).warnings:
                self._log(group, warnings)
        for group_id in self._ties.keys() - ties.keys():
            self._problems.forget(group_id)
        self._ties, self._reports, self._refused = ties, reports, kept_ids

    def _log(self, group: NodeGroup, warnings: Mapping[str, Problem]) -> None:
        for topic in tie_findings.TOPICS:
            if finding := warnings.get(topic):
                self._problems.report(group.id, topic, str(finding), cause=topic)
            elif topic == tie_findings.LEFT_ALONE:
                self._problems.clear(group.id, topic, f"{group.path}: is no longer left alone")
            else:
                self._problems.clear(group.id, topic)

    def _kept(self, group: NodeGroup) -> dict[str, Objection]:
        """Those that it would go on asking for in vain, since it cannot tie them to a Node."""
        kept, node_ids = {}, self._records.node_ids.get(group.id, {})
        # Such a group is deleted whole or not at all, so hiding a part of it frees nothing.
        if not self._refused or group.options.zero_or_max_node_scaling:
            return {}
        for each in (e for e in group.instances if e.id in self._refused and not _is_going(e)):
            node = self._records.matches.nodes.get(each.id)
            is_tied = node and node.provider_id == node_ids.get(each.id, each.id)
            found = None if is_tied else self._objection(group, each, _UNREGISTERED)
            if found and found.doubt is not Doubt.LEFT_ALONE:
                kept[each.id] = found
        return kept

    def _ties_of(self, group: NodeGroup, kept: Collection[str]) -> Ties:
        """The autoscaler must see exactly one Node with a machine's id, or not see the machine."""
        records, node_ids = self._records, self._records.node_ids.get(group.id, {})
        withheld, disowned = set(kept), set[str]()
        for each in (e for e in group.instances if records.has_twins(e) and not _is_going(e)):
            evidence = self._records.evidence(group, each)
            with_id = {
                n.name for n in evidence.nodes if n.provider_id == node_ids.get(each.id, each.id)
            }
            present = evidence.nodes[0].name if evidence.nodes else ""
            if present in with_id and all(node.name == present for node in evidence.live):
                disowned |= with_id - {present}
            elif with_id:
                withheld.add(each.id)
                disowned |= with_id
        absent = frozenset(each.id for each in group.instances if records.is_absent(each))
        standing = self._standings.of(group.id)
        leaving = frozenset(e.id for e in group.instances if e.id in self._leaving) - withheld
        return Ties(node_ids, standing, frozenset(withheld), frozenset(disowned), absent, leaving)

    # When it updates.

    def _on_news(self) -> None:
        self._has_news = True
        self.wake()

    def _catch_up(self) -> None:
        if self._has_news:
            self.update()

    def _update_soon(self) -> None:
        def job() -> None:
            with self._lock:
                self._has_job = False
                self._catch_up()

        if not self._has_job:
            self._has_job = True
            self._workers.submit(object(), job, queue=Queue.IMMEDIATE)


def _is_going(instance: Instance | None) -> bool:
    return instance is not None and instance.state is InstanceState.DELETING


def _refusal(instance: Instance, found: Objection) -> ProviderError:
    kind = UnavailableError if found.doubt.passes else FailedPreconditionError
    return kind(f"{instance.name} {found.text}, so nothing was deleted. {found.cure}")
