"""An API server that answers 429 is left alone for as long as it asks, and is not listed again."""

import itertools
import threading

import pytest

from cloudprovider.cluster.session import Session
from cloudprovider.cluster.view import ALL_NODES, View
from cloudprovider.runtime.replies import RequestError
from tests.support.programs import eventually
from tests.support.scripted_api import error_event, event, page, scripted_api


@pytest.fixture
def server(tmp_path):
    with scripted_api(tmp_path) as server:
        yield server


def busy(retry_after):
    return 429, {"Retry-After": str(retry_after)}


def follow(server, script, seconds):
    server.answer = lambda _: script.pop(0)
    server.session.ends_at = seconds
    view = View(ALL_NODES, server.session, lambda: None)
    view.run()
    return view


@pytest.mark.parametrize(
    "call",
    [
        lambda api: api.get("/a"),
        lambda api: api.create("/a", {}),
        lambda api: api.patch("/a", {}),
        lambda api: api.delete("/a", {}),
        lambda api: list(api.pages("/a", {})),
    ],
    ids=["get", "create", "patch", "delete", "list"],
)
def test_a_call_is_sent_again_when_the_server_says(server, call):
    script = [busy(3), busy(7), page("1")]
    server.answer = lambda _: script.pop(0)
    with server.session.connect() as api:
        call(api)
    assert [each.at for each in server.calls] == [0, 3, 10]


@pytest.mark.parametrize(
    ("reply", "times"),
    [
        (429, [0, 1, 3, 7, 15]),
        (busy("soon"), [0, 1, 3, 7, 15]),
        (busy("nan"), [0, 1, 3, 7, 15]),
        (busy(-5), [0, 1, 3, 7, 15]),
        (busy(0), list(range(21))),
        (busy(9), [0, 9, 18]),
        (busy("Thu, 01 Jan 2026 00:00:20 GMT"), [0, 20]),
        (busy("9" * 400), [0]),
    ],
)
def test_a_command_gives_up_in_good_time(server, reply, times):
    server.answer = lambda _: reply
    with pytest.raises(RequestError, match="429 to a get of /a"), server.session.connect() as api:
        api.get("/a")
    assert [each.at for each in server.calls] == times
    assert server.clock.monotonic() == times[-1]


def test_a_long_wait_outlasts_the_call_and_its_connection(server):
    server.answer = lambda _: busy(50)
    for _ in range(2):
        with pytest.raises(RequestError, match="429"), server.session.connect() as api:
            api.patch("/a", {})
        server.clock.sleep(20)
    server.answer = lambda _: {}
    with server.session.connect() as api:
        api.get("/a")
        api.patch("/a", {})
    assert (server.times("GET"), server.times("PATCH")) == ([40], [0, 50])


def test_the_view_resumes_a_list_at_the_same_page_however_long_it_waits(server, caplog):
    script = [page("1", "a", token="two"), *[busy(10)] * 4, busy(86400), page("1", "b")]
    view = follow(server, [*script, event("BOOKMARK", "2")], 101)
    assert [each.query.get("continue") for each in server.calls[:7]] == [None, *["two"] * 6]
    assert server.times("list") == [0, 0, 10, 20, 30, 40, 100]
    assert (view.is_fresh, list(view.objects())) == (True, ["a", "b"])
    assert ["429" in line for line in caplog.messages] == [True]


@pytest.mark.parametrize("reply", [busy(45), error_event(429, retryAfterSeconds=45)], ids=repr)
def test_the_view_resumes_a_watch_from_the_same_version(server, reply):
    view = follow(server, [page("1", "a"), event("ADDED", "2", "b"), *[reply] * 5], 200)
    assert server.times("list") == [0]
    assert server.times("watch") == [0, 1, 46, 91, 136, 181]
    assert {each.query["resourceVersion"] for each in server.calls[2:]} == {"2"}
    assert (view.is_fresh, "429" in str(view.problem)) == (False, True)


def test_watches_back_off_if_the_server_names_no_wait(server):
    follow(server, [page("1", "a"), *[error_event(429)] * 5], 31)
    assert [b - a for a, b in itertools.pairwise(server.times("watch"))] == [1, 2, 4, 8]
    assert server.times("list") == [0]


def test_shutdown_ends_the_wait_and_nothing_more_is_sent(server):
    server.answer = lambda _: busy(60)
    session = Session(server.kubeconfig, server.clock)
    thread = threading.Thread(target=View(ALL_NODES, session, lambda: None).run, daemon=True)
    thread.start()
    eventually(lambda: server.calls)
    session.close()
    thread.join(30)
    assert (thread.is_alive(), len(server.calls)) == (False, 1)
