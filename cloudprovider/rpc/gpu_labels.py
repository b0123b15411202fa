"""Which nodes should come with the GPU label. No I/O.

Only by that label does the autoscaler know that a Ready node still waits for its GPU's driver.
Without it the node counts as finished, the pod stays pending, and another VM is bought.
"""

from cloudprovider.model import NodeGroup

_GPU = "nvidia.com/gpu"


def ids_needing_label(group: NodeGroup, gpu_label: str, *, labels_nodes: bool) -> frozenset[str]:
    """Their provider ids. With `labels_nodes`, those that the server labels are left out."""
    is_predicted = gpu_label in group.template.labels
    if not gpu_label or not (is_predicted or group.template.capacity.get(_GPU)):
        return frozenset()
    if group.declaration is None:
        return frozenset(each.id for each in group.instances)
    if labels_nodes and is_predicted:
        return frozenset()
    # A machine from an older template may have no GPU.
    return frozenset(each.id for each in group.instances if each.is_current)
