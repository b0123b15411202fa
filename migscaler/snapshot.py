"""Takes a status snapshot without a server, for the commands that report on the groups.

Importing this loads Google's client.
"""

import contextlib
from collections.abc import Mapping
from dataclasses import replace

from cloudprovider.cluster.membership import Membership
from cloudprovider.errors import UnavailableError
from cloudprovider.fleet import Fleet
from cloudprovider.kubernetes.observation import ClusterStatus, NodeReport
from cloudprovider.pools.controller import PoolController
from cloudprovider.runtime.clock import Clock
from cloudprovider.signals.demand import Demand
from cloudprovider.signals.signal import SignalStatus
from cloudprovider.status.snapshot import Status
from migscaler.config_loader import LoadedConfig
from providers.gce.provider import GceProvider, GceStatus

_SIGNAL_WAIT = 20.0


def read_status(loaded: LoadedConfig, *, with_plan: bool = False) -> Status[GceStatus]:
    """The groups as a server would see them. Raises rather than pass an outage off as no groups.

    `with_plan` also reads what decides their limits and replacements: signals and running pods.
    """
    return read_all(loaded, with_plan=with_plan)[1]


def read_all(loaded: LoadedConfig, *, with_plan: bool) -> tuple[GceProvider, Status[GceStatus]]:
    """The same, with the provider that has read them."""
    fleet = Fleet(sees_cluster=loaded.config.cluster is not None)
    provider = GceProvider.create(loaded.gce, fleet, Clock())
    provider.read_once()
    if not fleet.is_provider_ready and not fleet.groups():
        raise UnavailableError("no group could be read; `migscaler check` says why")
    cluster, ties = read_cluster(loaded, fleet, provider, with_hosts=with_plan)
    signals = read_signals(loaded, fleet) if with_plan else []
    fleet.mark_ready()
    pools = PoolController(fleet, Clock())
    pools.configure(loaded.config.pool_limits)
    return provider, Status(pools.current(), provider.status(), signals, cluster=cluster, ties=ties)


def read_cluster(
    loaded: LoadedConfig, fleet: Fleet, provider: GceProvider, *, with_hosts: bool
) -> tuple[ClusterStatus | None, Mapping[str, NodeReport]]:
    """Read the Nodes and what was learned of them once, and correct the fleet's groups by that."""
    if not (view := loaded.config.cluster):
        return None, {}
    from cloudprovider.cluster.controller import ClusterController  # It loads lightkube.

    membership = Membership(fleet, provider, Clock(), verifies=False)
    controller = ClusterController(
        view, fleet, provider, membership, Clock(), chooses_machines=bool(loaded.config.machines)
    )
    if controller.identify():
        provider.read_once()  # The MIGs that it has made, and those that it could.
    controller.read_once()
    if with_hosts and not controller.status().problem:
        pools = {each.name: each for each in loaded.config.pool_limits}
        controller.replacer.read_once(is_wanted=replace(fleet.facts(), pools=pools).may_replace)
    return controller.status(), membership.reports()


def read_signals(loaded: LoadedConfig, fleet: Fleet) -> list[SignalStatus]:
    """Take one reading of each signal, and put their requests into the fleet."""
    fleet.mark_ready()  # A report is about whatever could be read.
    with contextlib.closing(Demand(fleet, Clock())) as demand:
        demand.configure(loaded.config.signals)
        demand.wait_for_readings(_SIGNAL_WAIT)
        return demand.statuses()
