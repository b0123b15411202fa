"""The `cluster` block of the configuration."""

from typing import Annotated

from pydantic import AfterValidator

from cloudprovider.config.schema import FilePath, Section
from cloudprovider.kubernetes.labels import check_key, check_namespace


def check_cost_key(text: str) -> str:
    if text.startswith("label:"):
        check_key(text.removeprefix("label:"))
    elif text != "namespace":
        raise ValueError("must be namespace, or label:KEY")
    return text


class ClusterSettings(Section):
    """Lets the server see the cluster's Nodes. Write `cluster: {}` to take every default."""

    kubeconfig: FilePath | None = None
    """Absent: the pod's service account or, outside a cluster, $KUBECONFIG."""
    namespace: Annotated[str, AfterValidator(check_namespace)] = "kube-system"
    """Where the ConfigMaps of learned nodes and of pauses are kept."""
    label_nodes: bool | None = None
    """Label our nodes. Absent: only with the GPU label, and with `migscaler/outdated`."""
    delete_stale_nodes: bool = True
    """Delete the Node of one of our VMs once it is not Ready and that VM is gone."""
    trial_vms: bool = True
    """Buy one VM to learn a group's node, if a waiting pod fits no group but might fit that."""
    cost_by: tuple[Annotated[str, AfterValidator(check_cost_key)], ...] = ()
    """Export the cost as metrics by each of these: `namespace`, or `label:KEY`."""
