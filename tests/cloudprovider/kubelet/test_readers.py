"""The kubelet's two formats, each read into a layer under its caller's name for the source."""

from decimal import Decimal

from cloudprovider.kubelet import formats
from cloudprovider.kubelet.layers import Layer, sourced


def test_flags():
    given = formats.split_flags(
        "kubelet --max-pods=8 --token=x --node-labels 'a=1,b=2' --max-pods 16"
    )
    assert formats.read_flags(given, "unit") == Layer(
        labels=sourced({"a": "1", "b": "2"}, "unit --node-labels"),
        resources=sourced({"pods": Decimal(16)}, "unit --max-pods"),
    )


def test_a_kubelet_configuration():
    layer = formats.read_configuration("kubeReserved: {cpu: 1, memory: lots}\nmaxPods: 0", "file")
    assert layer.kube_reserved == sourced({"cpu": Decimal(1)}, "file kubeReserved")
    assert layer.resources == {}
    [warning] = layer.warnings
    assert warning.text.startswith(
        "ignored entry 2 of file kubeReserved (must be a Kubernetes quantity"
    )
