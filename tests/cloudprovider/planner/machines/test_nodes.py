"""What a copy's node takes over from its relatives' real ones."""

from dataclasses import replace
from decimal import Decimal

import pytest

from cloudprovider.model import Offering, Taint
from cloudprovider.planner.machines.nodes import Relative, predict
from tests.support.pools import group


def sold(cpus, series="e2", zone="a", is_spot=False):
    own = group("any", cpus=cpus)
    offering = Offering(zone, f"{series}-{cpus}", is_spot, series=series)
    template = replace(own.template, labels={"stated": "yes", "predicted": "only"})
    return replace(own, offering=offering, template=template)


def real(own, cpus=None, **fields):
    allocatable = own.template.allocatable | ({"cpu": Decimal(cpus)} if cpus else {})
    return Relative(own, replace(own.template, allocatable=allocatable, **fields))


@pytest.mark.parametrize(
    ("seen", "cpus", "expected"),
    [
        ({}, 8, "8"),
        ({4: "3.9"}, 8, "7.8"),
        ({4: "3.9"}, 2, "1.9"),
        ({4: "3.9", 16: "15.85"}, 8, "7.85"),
        ({4: "5"}, 8, "8"),
    ],
)
def test_it_lacks_what_a_larger_one_lacked_or_else_a_smaller_ones_share(seen, cpus, expected):
    learned = [real(sold(size), has) for size, has in seen.items()]
    assert predict(sold(cpus), real(sold(4)), learned).allocatable["cpu"] == Decimal(expected)


def test_labels_and_taints_carry_over_unless_they_are_of_the_hardware_or_the_provisioning():
    labels = {
        "stated": "yes",
        "team": "web",
        "my/zone": "a",
        "my/type": "e2-4",
        "feature.node.kubernetes.io/cpu-model.vendor_id": "Intel",
        "lifecycle": "on-demand",
        "migscaler/capacity-type": "on-demand",
    }
    taints = (Taint("team", "web", "NoSchedule"),)
    base = real(sold(4), labels=labels, taints=taints)
    node = predict(sold(8, "n2d", "b", is_spot=True), base, [base])
    assert node.taints == taints
    assert node.labels == {
        "stated": "yes",
        "team": "web",
        "my/zone": "b",
        "my/type": "n2d-8",
        "migscaler/capacity-type": "spot",
    }
