"""Joins the view of the cluster to a provider, if the configuration asks for one."""

from typing import TYPE_CHECKING

from cloudprovider.cluster.membership import Membership
from cloudprovider.cluster.settings import ClusterSettings
from cloudprovider.fleet import Fleet
from cloudprovider.runtime.clock import Clock
from providers.gce.provider import GceProvider

if TYPE_CHECKING:
    from cloudprovider.cluster.controller import ClusterController


def controller_for(
    settings: ClusterSettings | None,
    fleet: Fleet,
    provider: GceProvider,
    membership: Membership,
    clock: Clock,
    *,
    dry_run: bool = False,
) -> "ClusterController | None":
    if settings is None:
        return None
    # Only now, so that a server without the view loads no Kubernetes client.
    from cloudprovider.cluster.controller import ClusterController

    return ClusterController(settings, fleet, provider, membership, clock, dry_run=dry_run)
