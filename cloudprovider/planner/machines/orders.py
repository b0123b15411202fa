"""From the waiting pods and the options to a list of orders. It remembers nothing.

1. The machines that are on their way take what they will hold.
2. Each other pod goes to the best tier of options that holds it.
3. Each tier's pods are packed as a whole, and each batch is dealt out over its machine's zones.
"""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from cloudprovider.kubernetes.labels import ZONE_LABEL
from cloudprovider.kubernetes.scheduling import Needs, Requirement, Workload, room_beside
from cloudprovider.model import NodeGroup, NodeTemplate, Resources
from cloudprovider.planner.budgets import deal
from cloudprovider.planner.machines.batches import STEPS, Batch, batches_for
from cloudprovider.planner.machines.options import Option, Options, Tier
from cloudprovider.planner.machines.scheduler import Scheduler
from cloudprovider.planner.packing import Demand, Load, MachineOption, Puzzle
from cloudprovider.runtime.words import counted

_MOST_KINDS = 250
_MOST_RULES = 60
_GRIDS = (1.03, 1.06, 1.12, 1.25, 1.5)
_MOST_SHARED_RULES = 6
_EXISTING = 0.995  # Of its price. A group that exists is some 20 s quicker.
_MOST_NAMED = 4


class Order(NamedTuple):
    group: NodeGroup
    nodes: int
    batch: int
    """Orders with an equal one differ only in their zone."""
    others: tuple[NodeGroup, ...]
    """The same machine in the zones that got none of the batch."""
    reason: str
    waits: bool = False
    """For the machines that were ordered before it to start, so that its nodes come later."""


class Purchase(NamedTuple):
    orders: Sequence[Order] = ()
    pods: frozenset[str] = frozenset()
    """The names of those that the orders are for."""
    unfit: frozenset[str] = frozenset()
    """Of those that no option with room holds."""
    considered: frozenset[str] = frozenset()
    """Of all but those that were left out, since there were too many kinds."""
    is_whole: bool = True
    """Otherwise a limit has cut it short, and another is due once this one has been made."""


Pods = Sequence[tuple[str, Workload]]
"""Each with its name, in the order of the scheduler's queue."""


class Market:
    """The options, with what each one's node has left beside the DaemonSets' pods."""

    def __init__(
        self, options: Options, daemon_sets: Sequence[Needs], pods: Iterable[Workload]
    ) -> None:
        self.options, self._daemon_sets = options, daemon_sets
        self.open = [each for each in options.all if each.room]
        self.in_zone = Counter[tuple[str, str]]()
        for plan in options.plans.values():
            self.in_zone[plan.group.pool, plan.group.zone] += plan.limits.size
        self._admitted: dict[Needs, frozenset[str]] = {}
        kinds = Counter(each.apart for each in dict.fromkeys(pods) if each.apart)
        shared = (key for key, count in kinds.most_common(_MOST_SHARED_RULES) if count > 1)
        self._shared = dict.fromkeys(shared, Decimal(1))
        """What keeps pods of several kinds apart counts as a resource, of which a node has one."""

    def demand(self, kind: Workload, machines: Collection[str]) -> Demand:
        requests = dict(kind.needs.requests) | {"pods": Decimal(1)}
        requests |= {kind.apart: Decimal(1)} if kind.apart in self._shared else {}
        return Demand(requests, 1, machines, 1 if kind.apart else None)

    def room_on(self, node: NodeTemplate) -> Resources:
        own = (each for each in self._daemon_sets if each.admits(node))
        return room_beside({**node.allocatable, **self._shared}, own)

    def admitted(self, needs: Needs) -> frozenset[str]:
        """The ids of the open options that its rules allow, whatever their size."""
        if (rules := _rules(needs)) not in self._admitted:
            groups = (each.group for each in self.open)
            self._admitted[rules] = frozenset(e.id for e in groups if rules.admits(e.template))
        return self._admitted[rules]


def purchase_for(
    pods: Pods,
    arriving: Sequence[Sequence[NodeTemplate]],
    market: Market,
    postponed: Collection[str] = (),
    effort: float = 1.0,
) -> Purchase:
    """`arriving` has each group's nodes that are on their way, the earliest first.

    Nothing is ordered for the `postponed` pods, but they take their part of those nodes.
    """
    considered = _few_kinds(pods)
    unheld = [each for each in _not_held(considered, arriving, market) if each[0] not in postponed]
    left, orders, is_whole = _spread(unheld, market), list[Order](), True
    for tier in sorted({each.tier for each in market.open}):
        if left:
            found, left, is_cut = _orders(
                left, tier, market, len(orders), effort * len(left) / len(unheld)
            )
            orders, is_whole = orders + found, is_whole and not is_cut
    unfit, wanted, seen = (frozenset(n for n, _ in some) for some in (left, unheld, considered))
    return Purchase(orders, wanted - unfit, unfit, seen, is_whole)


def _rules(needs: Needs) -> Needs:
    return needs._replace(requests=())


def _few_kinds(pods: Pods) -> Pods:
    """The work grows with the kinds of pod. Past some, their requests are rounded up."""
    kinds = {each: each for _, each in pods}
    rules = set(itertools.islice(dict.fromkeys(_rules(each.needs) for each in kinds), _MOST_RULES))
    kinds = {each: each for each in kinds if _rules(each.needs) in rules}
    if len(kinds) > _MOST_KINDS:
        rounded = ({each: _rounded_up(each, grid) for each in kinds} for grid in _GRIDS)
        kinds = next((e for e in rounded if len(set(e.values())) <= _MOST_KINDS), kinds)
    first = set(itertools.islice(dict.fromkeys(kinds.values()), _MOST_KINDS))
    return [(name, kind) for name, each in pods if (kind := kinds.get(each)) and kind in first]


def _rounded_up(workload: Workload, grid: float) -> Workload:
    requests = tuple(
        (
            name,
            Decimal(grid ** math.ceil(math.log(n, grid))) if n and name in ("cpu", "memory") else n,
        )
        for name, n in workload.needs.requests
    )
    return workload._replace(needs=workload.needs._replace(requests=requests))


def _not_held(pods: Pods, arriving: Sequence[Sequence[NodeTemplate]], market: Market) -> Pods:
    """If the scheduler does well. Should it not, more is bought once that shows."""
    if not (arriving and pods):
        return pods
    kinds, queue = _numbered(pods)
    allowed = {
        rules: {str(n) for n, nodes in enumerate(arriving) if rules.admits(nodes[0])}
        for rules in {_rules(each.needs) for each in kinds}
    }
    puzzle = Puzzle([market.demand(each, allowed[_rules(each.needs)]) for each in kinds], [])
    scheduler, results = Scheduler(puzzle, queue), list[list[int]]()
    by_group = [
        [puzzle.measure(MachineOption(str(n), 1, market.room_on(nodes[0])))] * len(nodes)
        for n, nodes in enumerate(arriving)
    ]
    for arrivals in ([[node] for nodes in by_group for node in nodes], by_group):
        left = Load(Counter(queue))
        for nodes in arrivals:
            scheduler.place(left, nodes)
        results.append([n for kind, count in left.items() for n in scheduler.places[kind][-count:]])
    fewest = min(results, key=len)
    return [pods[place] for place in sorted(fewest)]


def _spread(pods: Pods, market: Market) -> Pods:
    """Pods that must be spread over zones are given theirs, but for the odd ones."""
    places = defaultdict[Workload, list[int]](list)
    for place, (_, each) in enumerate(pods):
        if any(rule.key == ZONE_LABEL for rule in each.needs.spread):
            places[each].append(place)
    spread = list(pods)
    for workload, own in places.items():
        ids = market.admitted(workload.needs)
        zones = sorted({each.group.zone for each in market.open if each.group.id in ids})
        for place, zone in zip(own, zones * (len(own) // max(len(zones), 1)), strict=False):
            needs = workload.needs.within(((Requirement(ZONE_LABEL, "In", (zone,)),),))
            spread[place] = pods[place][0], workload._replace(needs=needs)
    return spread


def _orders(
    pods: Pods, tier: Tier, market: Market, first_batch: int, share: float
) -> tuple[list[Order], Pods, bool]:
    """With the pods that this tier does not hold, and whether a limit has cut the orders short.

    `share` is its part of the search's steps.
    """
    kinds, queue = _numbered(pods)
    admitted = [market.admitted(each.needs) for each in kinds]
    twins, machines = _machines([e for e in market.open if e.tier == tier], set(admitted), market)
    puzzle = Puzzle(list(map(market.demand, kinds, admitted)), machines)
    held = [kind for kind in queue if kind in puzzle.worth]
    others = [pod for pod, kind in zip(pods, queue, strict=True) if kind not in puzzle.worth]
    most = market.options.most_nodes(each.group for some in twins.values() for each in some)
    batches = batches_for(puzzle, held, most, int(STEPS * share))
    chosen = [(twins[puzzle.machines[each.machine].name], each) for each in batches]
    reason, orders = _reason(chosen, len(held), market.options), list[Order]()
    for number, (some, (_, count, waits)) in enumerate(chosen):
        dealt = list(_dealt(some, count, sum(each.nodes for each in batches[number:]), market))
        idle = tuple(group for group, nodes in dealt if not nodes)
        batch = first_batch + number
        orders += [Order(group, n, batch, idle, reason, waits) for group, n in dealt if n]
        if sum(nodes for _, nodes in dealt) < count:
            return orders, others, True  # The later batches go with the whole of this one.
    return orders, others, False


def _machines(
    options: Sequence[Option], admitted: set[frozenset[str]], market: Market
) -> tuple[Mapping[str, list[Option]], list[MachineOption]]:
    """One machine for the options that differ only in a zone that no pod minds. By its name."""
    alike = defaultdict[Hashable, list[Option]](list)
    for each in sorted(options, key=lambda each: not each.exists):
        group, sold = each.group, each.group.offering
        takes = tuple(group.id in ids for ids in admitted)
        kind = (sold.machine_type, sold.is_spot) if sold else group.id
        alike[group.pool, kind, group.hourly_price, takes].append(each)
    twins = {some[0].group.id: some for some in alike.values()}
    machines = []
    for name, some in twins.items():
        rooms = [market.room_on(each.group.template) for each in some]
        room = {key: min(each.get(key, Decimal(0)) for each in rooms) for key in rooms[0]}
        price = some[0].group.hourly_price * (_EXISTING if some[0].exists else 1)
        machines.append(MachineOption(name, price, room))
    return twins, machines


def _dealt(
    twins: Sequence[Option], count: int, of_all: int, market: Market
) -> Iterator[tuple[NodeGroup, int]]:
    """To few groups, such that `of_all`, these nodes and the later ones, even out the zones."""
    in_zone = market.in_zone
    twins = sorted(twins, key=lambda each: in_zone[each.group.pool, each.group.zone])
    has = [in_zone[each.group.pool, each.group.zone] for each in twins]
    shares = deal(of_all, [(n, n + each.room) for n, each in zip(has, twins, strict=True)])
    for each, share in zip(twins, shares, strict=True):
        nodes = min(share, count)
        in_zone[each.group.pool, each.group.zone] += nodes
        count -= nodes
        yield each.group, nodes


def _reason(chosen: Sequence[tuple[Sequence[Option], Batch]], pods: int, options: Options) -> str:
    """It is shown to anyone, and so names no pod."""
    counts, hourly = Counter[str](), 0.0
    for (first, *_), (_, count, _) in chosen:
        sold = first.group.offering
        counts[f"{'spot ' * sold.is_spot}{sold.product}" if sold else first.group.name] += count
        hourly += first.group.hourly_price * count
    parts = [f"{count} {name}" for name, count in counts.items()]
    more = " and others" if len(parts) > _MOST_NAMED else ""
    text = (
        f"the cheapest machines found for {counted(pods, 'waiting pod')} were "
        f"{', '.join(parts[:_MOST_NAMED])}{more}, at {hourly:.3g} USD an hour"
    )
    return f"{text}, after {options.failures[0]} had failed" if options.failures else text


def _numbered(pods: Pods) -> tuple[list[Workload], list[int]]:
    """The kinds of pod, and each pod's."""
    numbers: dict[Workload, int] = {}
    queue = [numbers.setdefault(each, len(numbers)) for _, each in pods]
    return list(numbers), queue
