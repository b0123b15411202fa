"""The `cluster` block of the configuration."""

from typing import Annotated

from pydantic import AfterValidator

from cloudprovider.config.schema import FilePath, Section
from cloudprovider.kubernetes.labels import check_namespace


class ClusterSettings(Section):
    """Lets the server see the cluster's Nodes. Write `cluster: {}` to take every default."""

    kubeconfig: FilePath | None = None
    """Absent: the pod's service account or, outside a cluster, $KUBECONFIG."""
    namespace: Annotated[str, AfterValidator(check_namespace)] = "kube-system"
    """Where the ConfigMap of learned nodes is kept."""
    label_nodes: bool | None = None
    """Label our nodes. Absent: only with the GPU label, and with `migscaler/outdated`."""
    delete_stale_nodes: bool = True
    """Delete the Node of one of our VMs once it is not Ready and that VM is gone."""
    trial_vms: bool = True
    """Buy one VM to learn a group's node, if a waiting pod fits no group but might fit that."""
