"""`migscaler replace`: annotates a Node, with the user's own credentials."""

import sys
from pathlib import Path

from cloudprovider.cluster.client import NotFoundError
from cloudprovider.cluster.nodes import NODES
from cloudprovider.cluster.session import Session
from cloudprovider.errors import InputError, UnavailableError
from cloudprovider.kubernetes.marks import REQUEST
from cloudprovider.runtime.clock import Clock
from cloudprovider.runtime.replies import RequestError
from migscaler.commands.lookups import about_cluster, check_name
from migscaler.config import Config


def replace(subject: str, kubeconfig: Path | None, config: Config | None) -> None:
    kind, _, name = subject.partition("/")
    if kind != "node" or not name:
        raise InputError("say what to replace: node/NAME")
    check_name(kind, name)
    view = config.cluster if config else None
    try:
        with Session(kubeconfig or (view.kubeconfig if view else None), Clock()).connect() as api:
            api.patch(f"{NODES}/{name}", {"metadata": {"annotations": {REQUEST: "true"}}})
    except NotFoundError:
        raise InputError(
            f"node/{name}: is not in the cluster", "kubectl get nodes lists them"
        ) from None
    except RequestError as error:
        raise UnavailableError(f"cannot annotate the Node: {about_cluster(error)}") from None
    print(f"node/{name} is annotated. To see what becomes of it: migscaler why node/{name}")
    print(f"To call it off: kubectl annotate node {name} {REQUEST}-")
    if config and not view:
        text = "outside a pod, a server acts on that only if its configuration has `cluster: {}`"
        print(f"warning: {text}", file=sys.stderr)
