"""Every call to Google ends in time and in bounded memory, whatever the reply."""

import contextlib
import logging
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
from google.oauth2.credentials import Credentials

from providers.gce.compute import credentials, retry
from providers.gce.compute.client import Compute
from providers.gce.compute.credentials import Access, find_access, from_metadata
from providers.gce.compute.errors import Cause, ComputeError, OutcomeUnknownError
from providers.gce.compute.retry import Attempts, RateLimiter
from providers.gce.emulator import Fault
from providers.gce.model.names import MigRef
from tests.support.bad_replies import TRICKLES, bad_server, bomb, whole
from tests.support.clock import FakeClock
from tests.support.fleets import PROJECT, ZONE
from tests.support.programs import eventually
from tests.support.rig import rigged

WEB = MigRef(PROJECT, ZONE, "web")
BAD = {**TRICKLES, "bomb": bomb()}
each_bad_reply = pytest.mark.parametrize("bad", BAD)


@pytest.fixture
def impatient(monkeypatch):
    """For a trickle. Any other reply keeps the usual time, however busy the machine is."""

    def shorten(bad):
        if bad not in ("bomb", "oversize"):
            monkeypatch.setattr(retry, "_READ_SECONDS", 0.2)
            monkeypatch.setattr(retry, "_ATTEMPTS_FOR_READ", 1)
            monkeypatch.setattr(credentials, "_METADATA_DEADLINE", 0.2)

    return shorten


def complaint(bad):
    return "MiB at once" if bad in ("bomb", "oversize") else "did not answer in time"


def compute_at(url, access=None):
    return contextlib.closing(Compute(access or find_access("anonymous"), url, 6000, FakeClock()))


def user_at(url, token=None):
    keys = {"refresh_token": "r", "client_id": "i", "client_secret": "s"}
    return Access(Credentials(token, token_uri=url, **keys))


@pytest.mark.parametrize("method", ["aggregatedList", "listManagedInstances"])
@pytest.mark.parametrize("kind", ["trickle", "trickle_headers", "oversize"])
def test_polling_logs_a_bad_reply_and_goes_on(kind, method, impatient, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    with rigged([{"name": "web", "size": 1}]) as rig:
        impatient(kind)
        rig.emulator.add_fault(Fault(kind, method=method, seconds=5))
        rig.emulator.resize("web", 2)
        rig.run(5, step=5)
        assert complaint(kind) in caplog.text
        monkeypatch.undo()
        rig.emulator.clear_faults()
        rig.run(10)
        assert len(rig.ids("web")) == 2


def test_a_small_reply_that_expands_to_400_mib_is_never_held_whole():
    with bad_server(bomb()) as server, compute_at(server.url) as compute:
        tracemalloc.start()
        try:
            with pytest.raises(ComputeError, match="sent over 32 MiB"):
                compute.get_mig(WEB)
            assert tracemalloc.get_traced_memory()[1] < 48 * 2**20
        finally:
            tracemalloc.stop()


@pytest.mark.parametrize("method", ["aggregatedList", "listManagedInstances"])
def test_a_repeated_page_token_is_followed_once(method):
    with rigged([{"name": "web", "size": 1}]) as rig:
        rig.emulator.add_fault(Fault("repeat_page", method=method))
        before = rig.emulator.calls[method]
        read = {
            "aggregatedList": lambda: list(rig.compute.list_migs(PROJECT)),
            "listManagedInstances": lambda: rig.compute.list_members(WEB),
        }
        with pytest.raises(ComputeError, match="repeats a page token"):
            read[method]()
        assert rig.emulator.calls[method] - before == 2
        rig.run(10)
        assert len(rig.ids("web")) == 1


@each_bad_reply
@pytest.mark.parametrize("call", ["catalog", "catalog by key", "permissions", "operations"])
def test_the_other_calls(call, bad, impatient):
    impatient(bad)
    with bad_server(BAD[bad]) as server, compute_at(server.url) as compute:
        calls = {
            "catalog": lambda: compute.get_json(server.url, {}),
            "catalog by key": lambda: compute.get_json(server.url, {"key": "k"}),
            "permissions": lambda: compute.held_permissions(WEB, ["p"]),
            "operations": lambda: compute.list_operations(WEB, 60),
        }
        with pytest.raises(ComputeError, match=complaint(bad)):
            calls[call]()
        eventually(lambda: not server.open)


@each_bad_reply
def test_a_token_that_never_comes_means_that_nothing_was_sent(bad, impatient):
    impatient(bad)
    with bad_server(BAD[bad]) as server, compute_at(server.url, user_at(server.url)) as compute:
        with pytest.raises(ComputeError, match=f"access tokens.*{complaint(bad)}") as caught:
            compute.get_mig(WEB)
        assert caught.value.cause is Cause.NOT_TAKEN
        eventually(lambda: not server.open)


@each_bad_reply
def test_the_token_that_the_library_fetches_by_itself_after_a_401(bad, impatient):
    impatient(bad)
    with (
        bad_server(whole(b"{}", 401)) as api,
        bad_server(BAD[bad]) as tokens,
        compute_at(api.url, user_at(tokens.url, "stale")) as compute,
    ):
        with pytest.raises(ComputeError, match=complaint(bad)):
            compute.get_mig(WEB)
        eventually(lambda: tokens.asked and not tokens.open)


@each_bad_reply
def test_the_metadata_server(bad, impatient, monkeypatch):
    impatient(bad)
    with bad_server(BAD[bad]) as server:
        monkeypatch.setenv("GCE_METADATA_HOST", server.address)
        assert from_metadata("instance/zone") is None
        eventually(lambda: server.asked and not server.open)


@each_bad_reply
def test_the_token_url(bad, impatient):
    impatient(bad)
    grant = whole(b'{"access_token": "own", "expires_in": 3600}')
    with bad_server(grant) as own, bad_server(BAD[bad]) as server:
        access = find_access("default", server.url)
        access.credentials._own = user_at(own.url).credentials  # In place of the metadata server.
        with (
            compute_at(server.url, access) as compute,
            pytest.raises(ComputeError, match=f"access tokens.*{complaint(bad)}"),
        ):
            compute.authenticate()
        eventually(lambda: server.asked and not server.open)


def test_a_change_whose_reply_trickles_is_unknown_and_leaves_no_socket():
    with bad_server(TRICKLES["headers"]) as server, compute_at(server.url) as compute:
        with pytest.raises(OutcomeUnknownError) as caught:
            compute.resize(WEB, 2, Attempts("id", 0.15, lambda: None))
        assert caught.value.cause is Cause.TIMEOUT
        eventually(lambda: not server.open, timeout=5)


def test_past_a_bound_the_attempts_for_changes_start_no_more_threads(monkeypatch):
    monkeypatch.setattr(retry, "_MOST_THREADS", 3)
    clock, release, senders = FakeClock(), threading.Event(), []
    retrier = retry.Retrier(RateLimiter(6000, clock), clock)

    def send(timeout):
        senders.append(threading.current_thread().name)
        return release.wait(timeout)

    with ThreadPoolExecutor(10, "caller") as callers:
        for _ in ("at first", "when the threads have ended"):
            calls = [callers.submit(retrier.call, "get", send, 600) for _ in range(10)]
            eventually(lambda: len(senders) == 10)
            started = [each for each in threading.enumerate() if each.name in senders]
            started = [each for each in started if not each.name.startswith("caller")]
            release.set()
            assert all(call.result() for call in calls)
            assert len(started) == 3
            for each in started:
                each.join()
            release.clear()
            senders.clear()
