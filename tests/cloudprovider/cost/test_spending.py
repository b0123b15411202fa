import random
from dataclasses import replace

import pytest

from cloudprovider.cost.spending import Spending
from cloudprovider.fleet import Fleet
from cloudprovider.model import Cost, InstanceState
from tests.support.clock import FakeClock
from tests.support.pools import STOCK_OUT, group, machines

HOUR = 3600


@pytest.fixture
def watched():
    clock, fleet = FakeClock(), Fleet()
    return clock, fleet, Spending(fleet, clock)


def test_each_rate_counts_for_as_long_as_it_held_though_nobody_looked(watched):
    clock, fleet, spending = watched
    fleet.put(group("spot-a", 2, price=0.25))
    assert spending.totals() == {("ci", False): 0, ("ci", True): 0}
    clock.sleep(HOUR)
    fleet.put(group("spot-a", 8, price=0.25))
    clock.sleep(HOUR / 2)
    fleet.put(group("spot-a", 1, price=0.25, pool="web"))
    clock.sleep(HOUR)
    fleet.remove("spot-a")
    clock.sleep(HOUR)
    assert {key: usd for key, usd in spending.totals().items() if usd} == {
        ("ci", True): 1.5,
        ("web", True): 0.25,
    }


def test_an_instance_counts_as_it_says_or_else_as_its_groups_node_if_it_has_a_machine(watched):
    clock, fleet, spending = watched
    plain, old, stopped, queued = machines(4)
    instances = (
        plain,
        replace(old, cost=Cost(4, is_spot=True)),
        replace(stopped, cost=Cost()),
        replace(queued, waiting_since=clock.now()),
        *machines(1, InstanceState.CREATING, STOCK_OUT),
    )
    fleet.put(replace(group("steady-a", 5, price=1), instances=instances))
    clock.sleep(HOUR)
    assert spending.totals() == {("ci", False): 1, ("ci", True): 4}


def test_it_never_falls_not_even_by_rounding(watched):
    clock, fleet, spending = watched
    dice, last = random.Random(1), 0
    fleet.put(group("steady-a"))
    for _ in range(500):
        name = f"steady-{dice.randrange(6)}"
        if dice.random() < 0.3:
            fleet.remove(name)
        else:
            fleet.put(group(name, dice.randrange(4), price=dice.random()))
        clock.sleep(dice.choice((0, 0, 17.3)))
        before, last = last, spending.totals()["ci", False]
        assert last >= before
    assert last > 0
