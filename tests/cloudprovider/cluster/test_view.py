"""The view of the Nodes is fresh only on recent proof from the server."""

import contextlib
import logging
import math
import queue
import threading

import pytest

from cloudprovider.cluster.view import ALL_NODES, View
from tests.support.programs import eventually
from tests.support.scripted_api import error_event, event, page, scripted_api

LIMIT = 90


@pytest.fixture
def api(tmp_path, caplog):
    caplog.set_level(logging.INFO, "cloudprovider.cluster")
    with scripted_api(tmp_path) as api:
        api.view = View(ALL_NODES, api.session, lambda: None)
        yield api


def run_for(api, seconds):
    api.session.ends_at = api.clock.monotonic() + seconds
    api.view.run()


@contextlib.contextmanager
def watching(api, list_takes=0):
    """Yields a queue of what the open watch sends next. None ends that watch."""
    chunks = queue.Queue()

    def answer(call):
        if call.verb == "watch":
            return iter(chunks.get, None)
        api.clock.sleep(list_takes)
        return page("1", "a")

    api.answer = answer
    thread = threading.Thread(target=api.view.run)
    thread.start()
    try:
        eventually(lambda: api.times("watch") and api.view.objects())
        yield chunks
    finally:
        api.session.close()
        chunks.put(None)
        thread.join()


def levels(caplog):
    return [record.levelname for record in caplog.records]


def test_before_the_first_list_it_is_neither_fresh_nor_in_trouble(api):
    api.clock.sleep(1000)
    assert (api.view.current_at, api.view.is_fresh, api.view.problem) == (-math.inf, False, None)


def test_one_reading_dates_from_when_it_began_and_then_ages(api):
    api.answer = lambda _: api.clock.sleep(7) or page("1", "a")
    api.view.read_once()
    assert (api.view.current_at, api.view.is_fresh) == (0, True)
    api.clock.sleep(LIMIT - 7)
    assert (api.view.is_fresh, "check" in str(api.view.problem)) == (False, True)


def test_a_silent_watch_goes_stale_and_says_so_once(api, caplog):
    with watching(api, list_takes=7) as chunks:
        assert (api.view.current_at, api.view.is_fresh) == (0, True)
        api.clock.sleep(LIMIT)
        for _ in range(2):
            assert (api.view.is_fresh, "check" in str(api.view.problem)) == (False, True)
        assert levels(caplog) == ["WARNING"]

        chunks.put(event("BOOKMARK", "1"))
        eventually(lambda: api.view.is_fresh)
        assert (api.view.current_at, api.view.problem) == (LIMIT + 7, None)
        assert levels(caplog) == ["WARNING", "INFO"]


def test_an_event_that_trickles_in_is_as_old_as_its_first_byte(api):
    with watching(api) as chunks:
        api.clock.sleep(2)
        late = event("ADDED", "3", "c")
        chunks.put(event("ADDED", "2", "b") + late[:9])
        eventually(lambda: api.view.current_at == 2)
        api.clock.sleep(LIMIT)
        chunks.put(late[9:])
        eventually(lambda: "c" in api.view.objects())
        assert (api.view.current_at, api.view.is_fresh) == (2, False)


@pytest.mark.parametrize(
    ("lasts", "rest", "current_at"), [(60, b"", 60), (75, b"", 60), (30, b"", 1), (60, b"{", 1)]
)
def test_the_end_of_a_watch_is_proof_only_if_clean_and_on_time(api, lasts, rest, current_at):
    with watching(api) as chunks:
        chunks.put(event("ADDED", "2", "b"))
        eventually(lambda: "b" in api.view.objects())
        api.clock.sleep(1)
        chunks.put(event("BOOKMARK", "2"))
        eventually(lambda: api.view.current_at == 1)
        api.clock.sleep(lasts - 1)
        api.answer = lambda _: iter(chunks.get, None)
        chunks.put(rest)
        chunks.put(None)
        eventually(lambda: len(api.calls) == 3)
        assert api.view.current_at == current_at


@pytest.mark.parametrize(
    "reply", [410, error_event(410), error_event(500), b"", b"{", b"[]\n", 403], ids=repr
)
def test_watches_that_never_work_are_a_problem_and_lists_back_off(api, caplog, reply):
    api.answer = lambda call: reply if call.verb == "watch" else page("1", f"n{len(api.calls)}")
    run_for(api, 120)
    assert (api.view.is_fresh, "; " in str(api.view.problem)) == (False, True)
    assert levels(caplog) == ["WARNING"]
    assert len(api.times("list")) <= len(api.times("watch")) <= 12
    # Each list is taken for what it is worth.
    last = max(n for n, call in enumerate(api.calls, 1) if call.verb == "list")
    assert (api.view.current_at, list(api.view.objects())) == (api.times("list")[-1], [f"n{last}"])


def test_lists_back_off_even_if_each_watch_has_an_event_before_it_expires(api):
    watch = event("MODIFIED", "2") + error_event(410)
    api.answer = lambda call: watch if call.verb == "watch" else page("1", "a")
    run_for(api, 120)
    assert len(api.times("list")) <= 12


def test_lists_that_always_expire_leave_the_last_copy_stale(api, caplog):
    def answer(call):
        if len(api.calls) == 1:
            return page("1", "a")
        is_first_page = call.verb == "list" and "continue" not in call.query
        return page("2", "b", token="more") if is_first_page else 410

    api.answer = answer
    run_for(api, 60)
    assert (api.view.current_at, api.view.is_fresh, list(api.view.objects())) == (0, False, ["a"])
    assert levels(caplog) == ["WARNING"]
    assert len(api.calls) <= 16


def test_one_expiry_is_routine(api, caplog):
    script = [page("1", "a"), error_event(410), page("2", "b"), event("BOOKMARK", "3")]
    api.answer = lambda _: script.pop(0)
    run_for(api, 2)
    assert (api.view.is_fresh, list(api.view.objects()), levels(caplog)) == (True, ["b"], [])


def test_after_trouble_a_short_watch_brings_proof_soon(api, caplog):
    with watching(api) as chunks:
        for _ in range(3):
            chunks.put(None)
        eventually(lambda: len(api.times("watch")) == 4)
        assert not api.view.is_fresh
        chunks.put(event("BOOKMARK", "1"))
        chunks.put(None)
        eventually(lambda: len(api.times("watch")) == 5)
        assert (api.view.is_fresh, levels(caplog)) == (True, ["WARNING", "INFO"])
    assert [call.query["timeoutSeconds"] for call in api.calls[1:6]] == ["60", "5", "5", "5", "60"]
