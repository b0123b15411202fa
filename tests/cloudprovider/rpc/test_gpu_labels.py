"""Which nodes are expected to come with the GPU label."""

from dataclasses import replace

import pytest

from cloudprovider.model import Declaration
from cloudprovider.rpc.codec import ids_needing_label
from tests.support.signals import group

LABEL, GPU = {"gpu": "l4"}, {"nvidia.com/gpu": 1}
DECLARED = Declaration("content", "zone", "region")


@pytest.mark.parametrize(
    ("labels", "capacity", "declaration", "labels_nodes", "expected"),
    [
        ({}, {}, None, False, set()),
        (LABEL, GPU, DECLARED, False, {"new"}),
        (LABEL, GPU, DECLARED, True, set()),
        # In these the server has no label to give, or may not give it.
        ({}, GPU, DECLARED, True, {"new"}),
        (LABEL, {}, None, True, {"old", "new"}),
    ],
)
def test_ids_needing_label(labels, capacity, declaration, labels_nodes, expected):
    plain = group("web", "old", "new")
    old, new = plain.instances
    given = replace(
        plain,
        instances=(old, replace(new, is_current=True)),
        template=replace(plain.template, labels=labels, capacity=capacity),
        declaration=declaration,
    )
    assert ids_needing_label(given, "gpu", labels_nodes=labels_nodes) == expected
    assert not ids_needing_label(given, "", labels_nodes=labels_nodes)
