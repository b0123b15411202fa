"""`migscaler uninstall`: lists and removes what migscaler has left in the cluster and project."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from cloudprovider.cluster import leftovers
from cloudprovider.cluster.client import Api
from cloudprovider.cluster.pods import PODS
from cloudprovider.cluster.session import Session
from cloudprovider.cluster.settings import ClusterSettings
from cloudprovider.errors import InputError, UnavailableError
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.logs import printable
from cloudprovider.runtime.replies import RequestError
from cloudprovider.runtime.words import counted
from migscaler.commands.lookups import about_cluster, document_from
from migscaler.config_loader import LoadedConfig
from providers.gce.provider import leftovers_of

_SERVERS = {
    "labelSelector": "app.kubernetes.io/name=migscaler",
    "fieldSelector": "status.phase=Running",
}


def uninstall(loaded: LoadedConfig, kubeconfig: Path | None, *, removes: bool) -> bool:
    """False if something that was to be removed has stayed."""
    view = loaded.config.cluster or ClusterSettings()
    try:
        with Session(kubeconfig or view.kubeconfig, Clock()).connect() as api:
            if removes and (document_from(loaded.config.server) or any(_server_pods(api))):
                text = "a server still runs, and would write it all again"
                raise InputError(text, "stop it first, as with `helm uninstall`")
            return _uninstall(loaded, api, removes=removes)
    except RequestError as error:
        raise UnavailableError(f"cannot go on: {about_cluster(error)}") from None


def _server_pods(api: Api) -> Iterator[bool]:
    pods = api.items(PODS, _SERVERS)
    return (not each["metadata"].get("deletionTimestamp") for each in pods)


def _uninstall(loaded: LoadedConfig, api: Api, *, removes: bool) -> bool:
    """All is read before anything is removed."""
    nodes, maps = leftovers.nodes(api), list(leftovers.config_maps(api))
    cloud, projects = leftovers_of(loaded.gce, leftovers.cluster_id(api), Clock())
    made = cloud.find(projects)
    keys = Counter(key for some in nodes.values() for key in some)
    lines = [f"{key}, on {counted(count, 'Node')}" for key, count in sorted(keys.items())]
    lines += (f"the ConfigMap {namespace}/{name}" for namespace, name in maps)
    lines += (str(each) for each in made if not each.obstacle)
    _print_list("Removing:" if removes else "With --yes, this would remove:", lines)
    kept = [f"{each}: {each.obstacle}" for each in made if each.obstacle]
    if removes:
        busy = (name for name in nodes if not leftovers.clean_node(api, name))
        kept += [f"what is on node {name}: it is being drained, or keeps changing" for name in busy]
        for namespace, name in maps:
            leftovers.delete_config_map(api, namespace, name)
        ended = cloud.remove([each for each in made if not each.obstacle])
        kept += [f"{each}: {failure}" for each, failure in ended if failure]
    _print_list("This stays. Drain and delete any VMs, and then run this again:", kept)
    if not kept and (removes or not lines):
        print("Nothing that migscaler made for this cluster is left.")
    return not (removes and kept)


def _print_list(title: str, lines: list[str]) -> None:
    if lines:
        print(title, *(f"  {printable(each)}" for each in lines), sep="\n", flush=True)
