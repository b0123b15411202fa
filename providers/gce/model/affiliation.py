"""What an instance template shows of the cluster that its VMs join."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Affiliation:
    network: str = ""
    """With the project that owns it."""
    clusters: frozenset[str] = field(default=frozenset(), repr=False)
    """Names of the cluster, and addresses of its API servers. They come from metadata."""
    is_control_plane: bool = False
    boot_digest: str = ""
    """Of its metadata. Empty if that has nothing to boot from."""
