"""A count of pods that has stopped moving is an outage, and not a reading."""

import threading

import pytest

from tests.support.scripted_api import error_event, page, scripted_api
from tests.support.signals import trigger


@pytest.fixture
def api(bench, tmp_path):
    with scripted_api(tmp_path, bench.clock) as api:
        keys = {"podSelector": "a", "value": 1, "kubeconfig": api.kubeconfig}
        api.signal = trigger("kubernetes-workload", keys)
        yield api


@pytest.mark.parametrize("reply", [410, error_event(410), b""], ids=repr)
def test_watches_that_never_work(bench, api, reply):
    api.answer = lambda call: reply if call.verb == "watch" else page("1")
    bench.demand.configure({"web": [api.signal]})
    bench.until(lambda: len(api.times("watch")) >= 5, tick=2)
    assert "check" in bench.status.problem
    assert api.times("watch")[4] >= 15


def test_a_watch_that_is_silent_for_too_long(bench, api):
    over = threading.Event()
    api.answer = lambda call: iter(over.wait, True) if call.verb == "watch" else page("1")
    bench.follow(api.signal)
    bench.advance(89)
    assert bench.status.up
    bench.advance(1)
    bench.until(lambda: not bench.status.up)
    over.set()
    assert bench.status.age == 90
