"""What the names of a node's resources mean."""

from cloudprovider.model import Resources

_ACCELERATORS = ("nvidia.com/", "amd.com/gpu", "google.com/tpu")


def accelerators_in(resources: Resources) -> Resources:
    """The GPUs and TPUs among them. NVIDIA's shares and partitions have names of their own."""
    return {
        name: amount
        for name, amount in resources.items()
        if amount and name.startswith(_ACCELERATORS)
    }
