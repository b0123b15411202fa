"""`migscaler cost`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

from cloudprovider.cluster.session import Session
from cloudprovider.cost import breakdown
from cloudprovider.cost.breakdown import Breakdown, read_utilization
from cloudprovider.model import NodeGroup
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import printable
from cloudprovider.runtime.replies import RequestError
from cloudprovider.runtime.words import counted, sentence
from cloudprovider.status.snapshot import Status
from migscaler.commands.lookups import about_cluster
from migscaler.commands.output import print_json, print_table
from migscaler.config_loader import LoadedConfig
from migscaler.snapshot import read_status
from providers.gce.model.names import MigRef
from providers.gce.prices.table import HOURS_A_MONTH
from providers.gce.provider import GceStatus

_FIGURES = ("VMS", "USD/HOUR", "UNREQUESTED", "HELD BY FLOORS", "SAVED BY SPOT")


def cost(loaded: LoadedConfig, kubeconfig: Path | None, *, as_json: bool) -> None:
    status = read_status(loaded, with_signals=True)
    groups = [each.group for each in status.plan.groups.values()]
    caveats = list(_caveats(status))
    own = loaded.config.cluster.kubeconfig if loaded.config.cluster else None
    utilization = _read_utilization(kubeconfig or own, groups, caveats)
    has_pods = utilization is not None
    by_id = {key: breakdown.of_group(each, utilization) for key, each in status.plan.groups.items()}
    by_pool = {
        pool.name: breakdown.total_of([by_id[key] for key in pool.group_ids], has_pods=has_pods)
        for pool in status.pools
    }
    total = breakdown.total_of(by_id.values(), has_pods=has_pods)
    if as_json:
        print_json(
            {
                "total": asdict(total),
                "pools": [{"name": name} | asdict(each) for name, each in by_pool.items()],
                "groups": [_names(group) | asdict(by_id[group.id]) for group in groups],
                "caveats": caveats,
            }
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
    if caveats:
        print("", *(printable(sentence(each)) for each in caveats), sep="\n")


def _read_utilization(
    kubeconfig: Path | None, groups: Sequence[NodeGroup], caveats: list[str]
) -> Mapping[str, float] | None:
    instances = [each for group in groups for each in group.instances]
    try:
        with Session(kubeconfig, Clock()).connect() as api:
            utilization = read_utilization(api, instances)
    except RequestError as error:
        caveats.append(f"What pods request is not known: {about_cluster(error)}")
        return None
    if alone := sum(key not in utilization for group in groups for key in group.costs):
        caveats.append(f"No Node was found for {counted(alone, 'VM')}, counted as unrequested")
    return utilization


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
    return (
        f"{counted(total.vms, 'VM')} at {total.hourly:,.2f} USD an hour, "
        f"or {total.hourly * HOURS_A_MONTH:,.0f} a month if nothing changes."
    )


def _names(group: NodeGroup) -> dict[str, object]:
    location = _location(group)
    return {"id": group.id, "name": group.name, "location": location, "pool": group.pool or None}


def _location(group: NodeGroup) -> str:
    return MigRef.parse(group.id).location


def _cells(each: Breakdown) -> list[object]:
    dollars = (each.hourly, each.unrequested, each.held_by_floors, each.saved_by_spot)
    return [each.vms, *("?" if amount is None else f"{amount:.4f}" for amount in dollars)]
