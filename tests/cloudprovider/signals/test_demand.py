"""From readings to floors, with a source that the test speaks for."""

import queue
import threading

import pytest

from cloudprovider.fleet import Fleet
from cloudprovider.problems import Problem
from cloudprovider.runtime.replies import RequestError
from cloudprovider.signals import demand
from cloudprovider.signals.demand import Demand
from tests.support.plans import plan_of
from tests.support.programs import eventually
from tests.support.signals import group, trigger


class Puppet:
    """A source that does what it is told: publish a number, raise an error or call a function."""

    name = "the puppet"

    def __init__(self):
        self.orders, self.attempts, self.closed = queue.Queue(), [], threading.Event()

    def follow(self, feed):
        self.attempts.append(feed.clock.monotonic())
        with feed.cancelling(lambda: self.orders.put(None)):
            while (order := self.orders.get()) is not None:
                if isinstance(order, Exception):
                    raise order
                if callable(order):
                    order(feed)
                else:
                    for topic in feed.topics:
                        feed.publish(topic, order)

    def close(self):
        self.closed.set()


@pytest.fixture
def puppets(monkeypatch):
    made = []

    def make(_):
        made.append(Puppet())
        return made[-1]

    monkeypatch.setattr(demand, "source_for", make)
    return made


@pytest.fixture
def say(bench, puppets):
    def say(order, puppet=0):
        puppets[puppet].orders.put(order)
        if isinstance(order, Exception):
            bench.until(lambda: not bench.status.up and str(order) in bench.status.problem)
        else:
            bench.until(lambda: bench.status.up and bench.status.value == order)

    return say


def jobs(value=1, port=1, **keys):
    metadata = {"endpoints": f"127.0.0.1:{port}", "watchKey": "jobs", "value": value}
    return trigger("etcd", metadata, **keys)


def test_the_minimum_rises_at_once_and_each_level_falls_after_its_cooldown(bench, say):
    bench.demand.configure({"web": [jobs(cooldown="5m", name="queue")]})
    say(9)
    assert bench.note() == "minimum 9 held by signal queue (etcd): key jobs is 9, at 1 a node"
    say(5)
    bench.advance(100)
    say(0)
    bench.advance(199)
    assert (bench.minimum(), bench.status.requested) == (9, 0)
    assert "cooling down from when key jobs is 9" in bench.note()
    bench.advance(1)
    assert bench.minimum() == 5
    bench.advance(100)
    assert (bench.minimum(), bench.note()) == (0, "")


def test_the_largest_request_wins_within_the_limits(bench, say):
    bench.fleet.put(group("web", low=2, high=8))
    bench.demand.configure({"web": [jobs(10), jobs(5)]})
    assert [status.name for status in bench.demand.statuses()] == ["etcd", "etcd-2"]
    for metric, minimum in ((5, 2), (1000, 8), (20, 4)):
        say(metric)
        assert bench.minimum() == minimum
    assert "signal etcd-2" in bench.note()


def test_a_reading_holds_then_lapses_then_cools_down(bench, say, caplog):
    bench.fleet.put(group("web", *"abcd"))
    bench.demand.configure({"web": [jobs(hold="2m", cooldown="1m")]})
    say(4)
    bench.advance(1000)
    assert (bench.minimum(), bench.status.age) == (4, 0), "a quiet watch is not an outage"
    say(RequestError("is gone", "find it"))
    bench.advance(119)
    assert (bench.status.requested, bench.status.lapsed, bench.status.age) == (4, False, 119)
    assert bench.note().endswith("its source is down")
    bench.advance(1)
    assert (bench.status.requested, bench.status.lapsed, bench.status.value) == (0, True, 4)
    bench.advance(60)
    assert bench.minimum() == 0
    say(3)
    assert (bench.minimum(), bench.status.lapsed) == (3, False)
    assert caplog.messages == [
        "the puppet: is gone; find it",
        "signal etcd of web: its reading has lapsed after 120s, so it asks for nothing; "
        "the puppet: is gone; find it",
        "the puppet answers again",
        "signal etcd of web counts again",
    ]


def test_retries_double_from_2_to_60_seconds_and_start_over_after_a_reading(bench, puppets, say):
    bench.demand.configure({"web": [jobs()]})
    attempts = puppets[0].attempts
    for number, delay in enumerate((2, 4, 8, 16, 32, 60, 60, 2)):
        if number == 7:
            say(1)
        say(RequestError(f"failure {number}"))
        bench.advance(delay - 0.5)
        bench.advance(0.5)
        eventually(lambda number=number: len(attempts) == number + 2)
    assert attempts == [0, 2, 6, 14, 30, 62, 122, 182, 184]


def test_a_source_that_is_stuck_is_down_and_delays_nothing(bench, puppets):
    stuck, release = threading.Event(), threading.Event()
    bench.demand.configure({"web": [jobs()]})
    puppets[0].orders.put(
        lambda feed: (feed.set_timeout(40, Problem("", "is slow")), stuck.set(), release.wait())
    )
    assert stuck.wait(30)
    assert not bench.demand.wait_for_readings(0)
    assert "has not answered yet" in bench.status.problem
    bench.advance(40)
    assert bench.demand.wait_for_readings(0)
    assert (bench.status.problem, bench.status.age) == ("the puppet: is slow", None)
    bench.demand.configure({})
    release.set()
    assert puppets[0].closed.wait(30)


def test_a_bug_in_a_source_is_an_outage_that_quotes_nothing(bench, puppets, caplog):
    bench.demand.configure({"web": [jobs()]})
    puppets[0].orders.put(KeyError("hunter2"))
    assert bench.demand.wait_for_readings(30)
    assert "did not foresee" in bench.status.problem
    assert "hunter2" not in bench.status.problem + "".join(caplog.messages)
    caplog.clear()


def test_a_discovery_entry_splits_its_request(bench, say):
    def minimums():
        bench.demand.step()
        return {
            each.id: bench.minimum(each.id) for each in bench.fleet.groups() if each.entry == "ci"
        }

    for name in "cab":
        bench.fleet.put(group(name, entry="ci", high=4))
    bench.demand.configure({"ci": [jobs()]})
    say(7)
    assert minimums() == {"a": 3, "b": 2, "c": 2}
    assert bench.note("b").endswith("7 split among 3 groups")
    bench.fleet.put(group("c", *"wxyz", entry="ci", high=4))
    assert minimums() == {"a": 3, "b": 2, "c": 2}
    bench.fleet.remove("a")
    assert minimums() == {"b": 4, "c": 3}
    bench.fleet.put(group("b", entry="another"))
    assert (minimums(), bench.minimum("b")) == ({"c": 4}, 0)


def test_nothing_is_split_until_every_group_is_known(bench, puppets):
    fleet = Fleet()
    fleet.put(group("a", entry="ci"))
    early = Demand(fleet, bench.clock)
    early.configure({"ci": [jobs()]})
    puppets[0].orders.put(6)
    eventually(lambda: early.statuses()[0].up)
    assert plan_of(fleet).groups["a"].limits.minimum == 0
    fleet.mark_ready()
    early.step()
    assert plan_of(fleet).groups["a"].limits.minimum == 6
    early.close()


def test_a_reload_keeps_what_has_not_changed_and_ends_what_has_gone(bench, puppets, say):
    bench.demand.configure({"web": [jobs(cooldown="5m")]})
    say(7)
    say(1)
    bench.advance(200)
    bench.demand.configure({"web": [jobs(port=2), jobs(cooldown="5m")]})
    assert (bench.minimum(), len(puppets), puppets[0].attempts) == (7, 2, [0])
    bench.advance(100)
    assert bench.minimum() == 1
    bench.demand.configure({"web": [jobs(0.5)]})
    assert (bench.minimum(), len(puppets)) == (2, 2), "a new rule reuses the reading"
    bench.demand.configure({"web": []})
    assert (bench.minimum(), bench.demand.statuses()) == (0, [])
    assert all(puppet.closed.wait(30) for puppet in puppets)
