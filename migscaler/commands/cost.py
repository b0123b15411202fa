"""`migscaler cost`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from cloudprovider.cluster.draining import ON_A_NODE, bound_pod
from cloudprovider.cluster.matching import match
from cloudprovider.cluster.nodes import NODES, ClusterNode
from cloudprovider.cluster.pods import PODS
from cloudprovider.cluster.session import Session
from cloudprovider.cluster.settings import check_cost_key
from cloudprovider.cost import breakdown
from cloudprovider.cost.best_machines import Best, best_for
from cloudprovider.cost.breakdown import Breakdown
from cloudprovider.cost.shares import shares_of
from cloudprovider.cost.usage import Usage, read_usage
from cloudprovider.errors import InputError, ProviderError, UnavailableError
from cloudprovider.model import NodeGroup
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import printable
from cloudprovider.runtime.replies import RequestError
from cloudprovider.runtime.words import counted, sentence
from cloudprovider.status.snapshot import Status
from migscaler.commands.lookups import about_cluster
from migscaler.commands.output import print_json, print_table
from migscaler.config_loader import LoadedConfig
from migscaler.snapshot import read_all
from providers.gce.model.names import MigRef
from providers.gce.prices.table import HOURS_A_MONTH
from providers.gce.provider import GceProvider, GceStatus

_FIGURES = ("VMS", "USD/HOUR", "UNREQUESTED", "HELD BY FLOORS", "SAVED BY SPOT", "ON BEST MACHINES")
_MOST_PACKED = 50  # Each takes up to a second.


def cost(loaded: LoadedConfig, kubeconfig: Path | None, *, as_json: bool) -> None:
    provider, status = read_all(loaded, with_plan=True)
    groups = [each.group for each in status.plan.groups.values()]
    caveats = list(_caveats(status))
    own = loaded.config.cluster.kubeconfig if loaded.config.cluster else None
    usage = _read_usage(kubeconfig or own, groups, caveats)
    has_pods = usage is not None
    best = {} if usage is None else _best(provider, status, usage, caveats)
    by_id = {
        key: breakdown.of_group(each, usage, best[key].hourly if has_pods else None)
        for key, each in status.plan.groups.items()
    }
    by_pool = {
        pool.name: breakdown.total_of([by_id[key] for key in pool.group_ids], has_pods=has_pods)
        for pool in status.pools
    }
    total = breakdown.total_of(by_id.values(), has_pods=has_pods)
    machines = {key: each.machines for key, each in best.items()}
    if as_json:
        described = (
            _names(each) | asdict(by_id[each.id]) | {"best_machines": machines.get(each.id)}
            for each in groups
        )
        pools = [{"name": name} | asdict(each) for name, each in by_pool.items()]
        print_json(
            {"total": asdict(total), "pools": pools, "groups": [*described], "caveats": caveats}
        )
        return
    print(_summary(total), end="\n\n")
    if by_pool:
        print_table(("POOL", *_FIGURES), ([name, *_cells(each)] for name, each in by_pool.items()))
        print()
    dearest_first = sorted(groups, key=lambda group: -by_id[group.id].hourly)
    print_table(
        ("GROUP", "LOCATION", "POOL", *_FIGURES),
        ([g.name, _location(g), g.pool or "-", *_cells(by_id[g.id])] for g in dearest_first),
    )
    if better := [each for each in dearest_first if machines.get(each.id)]:
        print()
        rows = ([each.name, _location(each), _listed(machines[each.id])] for each in better)
        print_table(("GROUP", "LOCATION", "BEST MACHINES"), rows)
    _print_caveats(caveats)


def cost_by(loaded: LoadedConfig, kubeconfig: Path | None, key: str, *, as_json: bool) -> None:
    try:
        check_cost_key(key)
    except ValueError as error:
        raise InputError(f"--by: {error}") from None
    status = read_all(loaded, with_plan=False)[1]
    groups, caveats = [each.group for each in status.plan.groups.values()], list(_caveats(status))
    own = loaded.config.cluster.kubeconfig if loaded.config.cluster else None
    instances = [each for group in groups for each in group.instances]
    try:
        with Session(kubeconfig or own, Clock()).connect() as api:
            nodes = match(instances, map(ClusterNode.of, api.items(NODES))).nodes
            pods = filter(None, map(bound_pod, api.items(PODS, ON_A_NODE)))
            shares = shares_of(groups, pods, nodes, key)
    except RequestError as error:
        raise UnavailableError(f"cannot read the pods: {about_cluster(error)}") from None
    total = sum(each.hourly_cost for each in groups)
    if as_json:
        rows = [{"name": name or None, "hourly": usd} for name, usd in shares.by_name.items()]
        print_json(
            {"by": key, "shares": rows, "idle": shares.idle, "total": total, "caveats": caveats}
        )
        return
    named = [(name or "(none)", usd) for name, usd in shares.by_name.items()]
    print_table(
        (key.removeprefix("label:").upper(), "USD/HOUR", "USD/MONTH", "SHARE"),
        (
            [name, f"{usd:.4f}", f"{usd * HOURS_A_MONTH:,.0f}", f"{usd / (total or 1):.0%}"]
            for name, usd in (*named, ("(idle)", shares.idle), ("(total)", total))
        ),
    )
    _print_caveats(caveats)


def _print_caveats(caveats: Sequence[str]) -> None:
    if caveats:
        print("", *(printable(sentence(each)) for each in caveats), sep="\n")


def _read_usage(
    kubeconfig: Path | None, groups: Sequence[NodeGroup], caveats: list[str]
) -> Mapping[str, Usage] | None:
    instances = [each for group in groups for each in group.instances]
    try:
        with Session(kubeconfig, Clock()).connect() as api:
            usage = read_usage(api, instances)
    except RequestError as error:
        caveats.append(f"What pods request is not known: {about_cluster(error)}")
        return None
    if alone := sum(key not in usage for group in groups for key in group.costs):
        caveats.append(f"No Node was found for {counted(alone, 'VM')}, counted as unrequested")
    return usage


def _best(
    provider: GceProvider, status: Status[GceStatus], usage: Mapping[str, Usage], caveats: list[str]
) -> dict[str, Best]:
    """By group id. One that is not worked out counts at what it costs now."""
    best = {key: Best(each.group.hourly_cost, {}) for key, each in status.plan.groups.items()}
    paid = [
        each
        for each in status.plan.groups.values()
        if each.group.hourly_cost and not each.is_left_alone
    ]
    paid.sort(key=lambda each: -each.group.hourly_cost)
    for plan in paid[:_MOST_PACKED]:
        group, predicted = plan.group, plan.health.facts.provided.template.allocatable
        try:
            best[group.id] = best_for(group, predicted, provider.variants(group.id), usage)
        except ProviderError as error:
            caveats.append(f"No better machines were sought for {group.label}, as {error}")
    if paid[_MOST_PACKED:]:
        caveats.append(f"Better machines were sought only for the {_MOST_PACKED} dearest groups")
    return best


def _caveats(status: Status[GceStatus]) -> Iterator[str]:
    for state in status.cloud.groups:
        if not (listed := status.plan.groups.get(state.ref.id)):
            yield f"{state.ref} is left out, as it cannot be read; `migscaler check` says why"
        elif guessed := sum(each.is_guess for each in listed.group.costs.values()):
            yield (
                f"The price of {counted(guessed, 'VM')} in {state.ref} is a guess, "
                "as the instance template has been deleted or cannot be read"
            )
    for signal in status.signals:
        if not signal.up:
            yield f"The floors lack signal {signal.name} of {signal.entry}: {signal.problem}"


def _summary(total: Breakdown) -> str:
    text = (
        f"{counted(total.vms, 'VM')} at {total.hourly:,.2f} USD an hour, "
        f"or {total.hourly * HOURS_A_MONTH:,.0f} a month if nothing changes."
    )
    best = total.on_best_machines
    if best is None or best >= total.hourly * 0.99:
        return text
    saving = 1 - best / total.hourly
    return f"{text}\nWithout floors and on the best machines, they would cost {saving:.0%} less."


def _listed(machines: Mapping[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in machines.items())


def _names(group: NodeGroup) -> dict[str, object]:
    location = _location(group)
    return {"id": group.id, "name": group.name, "location": location, "pool": group.pool or None}


def _location(group: NodeGroup) -> str:
    return MigRef.parse(group.id).location


def _cells(each: Breakdown) -> list[object]:
    dollars = (
        each.hourly,
        each.unrequested,
        each.held_by_floors,
        each.saved_by_spot,
        each.on_best_machines,
    )
    return [each.vms, *("?" if amount is None else f"{amount:.4f}" for amount in dollars)]
