from decimal import Decimal
from types import SimpleNamespace

import pytest

from cloudprovider.cost.shares import metrics_of
from tests.support.pools import group
from tests.support.replacing import pod


def test_the_metrics_add_up_to_the_cost_however_many_shares_there_are():
    own = group("web", 1, price=3.0)
    node = SimpleNamespace(name="a", allocatable={"cpu": Decimal(2000)})
    pods = [SimpleNamespace(node="a", namespace=f"n{n}", workload=pod(1)) for n in range(1500)]
    shares, idle = metrics_of([own], pods, {own.instances[0].id: node}, ["namespace"])
    assert len(shares.samples) <= 1001
    assert sum(each.value for each in (*shares.samples, *idle.samples)) == pytest.approx(3)
