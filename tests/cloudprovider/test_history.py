"""What a group remembers, and logs, of what its provider puts into the fleet."""

import logging
from dataclasses import replace

import pytest

from cloudprovider.history import MOST_OF_A_KIND, EventKind
from cloudprovider.model import Declaration, FailureCause, InstanceState
from tests.support.pools import STOCK_OUT, Bench, group


@pytest.fixture
def bench(caplog):
    caplog.set_level(logging.INFO)
    return Bench(group("a", 3, declaration=Declaration("v1", "a", "r")))


def told(bench, kind):
    return [str(each) for each in bench.fleet.history.by_group()["a"].events if each.kind is kind]


@pytest.mark.parametrize(
    ("failure", "words", "cure"),
    [
        (STOCK_OUT, "out of stock", "another zone"),
        (replace(STOCK_OUT, cause=FailureCause.QUOTA), "a quota is used up", "quota raised"),
        (replace(STOCK_OUT, cause=FailureCause.OTHER), "the cloud refused", "instance template"),
    ],
)
def test_a_failure_is_logged_once_with_its_cure_and_outlives_its_instances(
    bench, caplog, failure, words, cure
):
    before = bench.provided("a").instances
    bench.add("a", 2, InstanceState.CREATING, failure)
    failed = bench.provided("a").instances
    bench.set("a", tuple(replace(each, failure=None) for each in failed))
    bench.set("a", failed)
    bench.set("a", before)
    (line,) = (each for each in caplog.messages if "could not" in each)
    assert all(part in line for part in ("a: 2 VMs", words, failure.code, "none left", cure))
    assert len(told(bench, EventKind.FAILURE)) == 1
    assert bench.fleet.history.by_group()["a"].failures == {failure.cause: 2}


def test_only_what_our_changes_do_not_explain_is_someone_elses_resize(bench):
    fleet, first = bench.fleet, bench.provided("a").instances[0].id
    for _ in range(3):
        fleet.history.change_began("a")
    bench.add("a", 2)
    fleet.history.change_ended("a", added=2)
    bench.remove("a", 1)
    fleet.history.change_ended("a", deleted=[first, "gone-before"])
    fleet.history.change_ended("a", deleted=[first])
    assert told(bench, EventKind.RESIZE) == []
    fleet.history.change_began("a")
    bench.add("a", 4)
    fleet.history.change_ended("a", added=1)
    bench.remove("a", 8)
    assert told(bench, EventKind.RESIZE) == [
        "resized from 8 to 0 by someone else",
        "resized from 5 to 8 by someone else",
    ]


def test_a_change_of_unknown_outcome_is_not_blamed_on_others(bench):
    bench.fleet.history.change_began("a")
    bench.add("a", 1)
    bench.fleet.history.change_ended("a", in_doubt=True)
    assert "outcome was unknown" in told(bench, EventKind.RESIZE)[0]


def test_a_new_template_and_preemptions_are_remembered(bench):
    bench.fleet.put(group("a", 3, cpus=8, declaration=Declaration("v2", "a", "r"), preemptions=2))
    assert told(bench, EventKind.TEMPLATE) == ["its template changed: from m2 in a to m8 in a"]
    assert told(bench, EventKind.PREEMPTION) == ["2 VMs preempted"]


def test_a_busy_kind_is_bounded_and_pushes_out_no_other(bench):
    bench.fail("a")
    for number in range(1000):
        bench.fleet.history.record("a", EventKind.CHANGE, "deleted", vms=1, names=(f"vm{number}",))
        bench.fleet.history.record(
            "a", EventKind.CHOICE, f"chosen for {number} pods", detail="x" * 9999
        )
    assert told(bench, EventKind.CHANGE) == ["1000 VMs deleted (vm0, vm1, vm2, ...)"]
    choices = told(bench, EventKind.CHOICE)
    assert (len(choices), choices[0][:19]) == (MOST_OF_A_KIND, "chosen for 999 pods")
    assert len(choices[0]) < 500
    assert told(bench, EventKind.FAILURE)


def test_a_failure_that_repeats_keeps_its_first_time(bench):
    began = bench.clock.now()
    for _ in range(20):
        bench.fail("a")
        bench.clock.sleep(600)
    (event,) = (e for e in bench.fleet.history.by_group()["a"].events if e.failure)
    assert (event.since, event.vms) == (began, 20)
