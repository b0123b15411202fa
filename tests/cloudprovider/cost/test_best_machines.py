"""What keeps a group's pods from a cheaper machine."""

from collections import Counter
from dataclasses import replace
from decimal import Decimal

import pytest

from cloudprovider.cost.best_machines import best_for
from cloudprovider.cost.usage import Usage
from cloudprovider.kubernetes.scheduling import Needs, Requirement, Workload
from cloudprovider.model import Cost, Offering
from tests.support.nodes import node
from tests.support.pools import group

TYPE = "node.kubernetes.io/instance-type"


def size(cpus):
    return {"cpu": Decimal(cpus), "memory": Decimal(2**33), "pods": Decimal(110)}


def best(cpu="1", real_cpus="4", selects=None, apart="", zones="aa", **first):
    """For two nodes of 4 CPUs at 4 USD, each with one such pod."""
    own = group("a", 2, cpus=4, price=4)
    vms = [replace(e, is_current=True, zone=z) for e, z in zip(own.instances, zones, strict=True)]
    own = replace(own, instances=(replace(vms[0], **first), vms[1]))
    selector = (Requirement(TYPE, "In", (selects,)),) if selects else ()
    workload = Workload(Needs((("cpu", Decimal(cpu)),), selector), apart)
    real = node("any", size={"cpu": real_cpus})
    usage = {each.id: Usage(real, Counter([workload])) for each in own.instances}
    variants = [
        replace(
            own,
            offering=Offering("a", f"v{cpus}"),
            hourly_price=price,
            template=replace(own.template, allocatable=size(cpus)),
        )
        for cpus, price in ((2, 1.5), (8, 9))
    ]
    return best_for(own, size(4), variants, usage)


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ({}, (1.5, {"v2": 1})),
        ({"apart": "web"}, (3, {"v2": 2})),
        ({"selects": "m4"}, (4, {"m4": 1})),
        ({"selects": "k3s"}, (1.5, {"v2": 1})),
        ({"real_cpus": "3500m"}, (3, {"v2": 2})),
        ({"zones": "ab"}, (3, {"v2": 2})),
        ({"cost": Cost(1, is_spot=True)}, (2.5, {"v2": 1})),
        ({"cpu": "4"}, (8, {})),
        ({"cpu": "9"}, (8, {})),
    ],
)
def test_the_cheapest_machines_that_truly_hold_them(case, expected):
    assert best(**case) == expected
