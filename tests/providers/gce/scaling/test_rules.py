"""The rules hold on a random walk, and the walk notices when a safeguard is taken away."""

import math
import os
from dataclasses import replace

import pytest

from cloudprovider.cluster import membership, proof
from cloudprovider.cluster.evidence import Records
from providers.gce.compute.transport import Transport
from providers.gce.groups.operation_lister import OperationLister
from providers.gce.scaling import guards
from providers.gce.scaling.pools import PoolReader
from tests.providers.gce.scaling.cluster_walk import cluster_walk
from tests.providers.gce.scaling.replica_walk import episode, replica_walk
from tests.providers.gce.scaling.walk import SECRET, walk

STEPS = int(os.environ.get("WALK_STEPS", "1600"))
KINDS = ("unregistered", "drained")


@pytest.mark.timeout(max(300, STEPS))
@pytest.mark.parametrize("first_seed", [0, 10**6])
def test_the_rules_hold(first_seed, caplog):
    counts = walk(STEPS // 2, first_seed)
    print(dict(counts))
    assert min(counts[each] for each in ("applied", "UNAVAILABLE", "FAILED_PRECONDITION")) > 10
    assert "kube-env" in caplog.text
    assert SECRET not in caplog.text


def test_the_walk_fails_without_request_ids(monkeypatch):
    write = Transport.write

    def write_without_id(self, call, timeout):
        request = {key: value for key, value in call.request.items() if key != "request_id"}
        return write(self, replace(call, request=request), timeout)

    monkeypatch.setattr(Transport, "write", write_without_id)
    with pytest.raises(AssertionError, match="applied twice"):
        walk(5000)


def test_the_walk_fails_without_the_guard_on_min(monkeypatch):
    monkeypatch.setattr(guards.Removal, "_guard_minimum", lambda *_: None)
    with pytest.raises(AssertionError, match="went below min"):
        walk(5000)


@pytest.mark.timeout(max(300, STEPS))
def test_the_rules_hold_for_concurrent_callers_and_two_replicas():
    counts = replica_walk(STEPS // 8)
    print(dict(counts))
    assert min(counts[each] for each in ("applied", "accepted", "refused")) > 10


def test_that_walk_fails_without_the_list_of_operations(monkeypatch):
    monkeypatch.setattr(OperationLister, "near", lambda *_: None)
    with pytest.raises(AssertionError, match=r"passed .*max|went below min|a resize lowered it"):
        replica_walk(5000)


def test_that_walk_fails_without_a_fresh_read_of_the_pool(monkeypatch):
    monkeypatch.setattr(PoolReader, "read", lambda *_: 0)
    with pytest.raises(AssertionError, match="passed the pool's max"):
        list(map(episode, range(32, 800, 4)))  # Those with a pool. The first usually shows it.


@pytest.mark.timeout(max(300, STEPS))
def test_no_vm_that_ran_a_pod_is_deleted_undrained():
    counts = cluster_walk(STEPS // 2, first_seed=3)
    print(dict(counts))
    assert min(counts[f"{kind} {end}"] for kind in KINDS for end in ("deleted", "refused")) > 0


def test_that_walk_fails_if_every_vm_is_taken_for_ours(monkeypatch):
    monkeypatch.setattr(Records, "is_ours", lambda *_: True)
    with pytest.raises(AssertionError, match=r"staging-.* deleted undrained"):
        cluster_walk(8000, first_seed=2)


# Each seed is one that shows it at once. After a change to the walk, a later one will.
@pytest.mark.parametrize(
    ("blindness", "first_seed"),
    [
        ({"nodes": (), "unaccounted": None, "absent_for": math.inf}, 1),
        ({"absent_for": math.inf}, 1),
        ({"unaccounted": None}, 35),
        ({"live": ()}, 8),
    ],
    ids=["its nodes", "the wait", "strays", "twins"],
)
def test_that_walk_fails_without_any_other_part_of_the_proof(monkeypatch, blindness, first_seed):
    def blind(instance, request, evidence):
        return proof.objection(instance, request, replace(evidence, **blindness))

    monkeypatch.setattr(membership, "objection", blind)
    with pytest.raises(AssertionError, match="deleted undrained"):
        cluster_walk(8000, first_seed)
