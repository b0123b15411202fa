"""kOps, whose boot script holds nothing of the node. What every group has is known all the same."""

from decimal import Decimal

from cloudprovider.kubelet.distributions.settings import BootSettings
from cloudprovider.kubelet.layers import Layer, Sourced, sourced


def settings(place: str, *, is_worker: bool) -> BootSettings:
    labels = {"node-role.kubernetes.io/node": ""} if is_worker else {}
    return BootSettings(
        distribution=Sourced("kOps", place),
        defaults=Layer(
            labels=sourced(labels, "kOps gives it to every worker"),
            static_pods=sourced({"cpu": Decimal("0.1")}, "kOps' kube-proxy"),
        ),
    )
