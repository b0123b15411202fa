"""The rules hold on a random walk, and the walk notices when a safeguard is taken away."""

import os

import pytest

from providers.gce.compute.transport import Transport
from providers.gce.groups.operation_lister import OperationLister
from providers.gce.scaling import guards
from providers.gce.scaling.pools import PoolReader
from tests.providers.gce.scaling.replica_walk import episode, replica_walk
from tests.providers.gce.scaling.walk import SECRET, walk

STEPS = int(os.environ.get("WALK_STEPS", "1600"))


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

    def write_without_id(self, kind, method, request, timeout):
        request = {key: value for key, value in request.items() if key != "request_id"}
        return write(self, kind, method, request, timeout)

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
