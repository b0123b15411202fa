import contextlib
import math
import select
import socket
import threading
import weakref
from datetime import UTC, datetime

import pytest
import requests

from cloudprovider.runtime.connections import bounded
from cloudprovider.runtime.exchanges import Exchange
from cloudprovider.runtime.replies import MIB, RequestError, TooSlowError
from cloudprovider.tls import pki
from tests.support.bad_replies import TRICKLES, bad_server, bomb, whole
from tests.support.programs import eventually, free_port


@pytest.mark.parametrize("secure", [False, True])
@pytest.mark.parametrize("trickle", TRICKLES)
def test_a_trickle_on_a_reused_connection_ends_and_leaves_nothing(trickle, secure, tmp_path):
    pki.write_set(tmp_path, datetime.now(UTC))
    ca = str(tmp_path / "ca.crt")
    replies = whole(b"first"), TRICKLES[trickle]
    with bad_server(*replies, tls=secure and tmp_path) as server, requests.Session() as session:
        with bounded(30, MIB):
            assert session.get(server.url, verify=ca).content == b"first"
        with pytest.raises(TooSlowError), bounded(0.1, MIB):
            session.get(server.url, verify=ca, timeout=30)
        assert server.accepted == 1
        eventually(lambda: not server.open, timeout=5)


def test_a_tls_handshake_that_stalls_ends():
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        pytest.raises((TooSlowError, requests.Timeout)),
        bounded(0.1, MIB),
    ):
        requests.get(f"https://127.0.0.1:{silent.getsockname()[1]}", timeout=600)


def test_a_proxy_is_bounded_too():
    with bad_server(TRICKLES["headers"]) as proxy, pytest.raises(TooSlowError), bounded(0.1, MIB):
        requests.get("https://127.0.0.1:1", proxies={"https": proxy.url}, timeout=30)


@pytest.mark.parametrize("status", [200, 302, 500])
def test_size_is_counted_after_decompression(status):
    with bad_server(bomb(status)) as server:
        with pytest.raises(RequestError, match="over 1 MiB"), bounded(30, MIB):
            requests.get(server.url)
        eventually(lambda: not server.open)


def test_a_reply_that_has_arrived_survives_the_deadline_and_so_does_its_connection():
    with bad_server(whole(b"ok")) as server, requests.Session() as session:
        for _ in range(2):
            with bounded(30, MIB) as exchange:
                assert session.get(server.url).content == b"ok"
                exchange.cancel()
        assert server.accepted == 1


def test_nothing_is_sent_after_the_deadline():
    with bad_server(whole(b"ok")) as server, requests.Session() as session:
        with bounded(30, MIB):
            session.get(server.url)
        for _ in ("on the open connection", "on a new one"):
            with bounded(30, MIB) as exchange:
                exchange.cancel()
                with pytest.raises(TooSlowError):
                    session.get(server.url)
        assert server.asked == 1


def test_the_next_address_is_tried_when_one_refuses(monkeypatch):
    resolve, closed = socket.getaddrinfo, free_port()
    connect = socket.socket.connect
    attempts = []

    def first_refuses(self, address):
        attempts.append(address)
        connect(self, address if len(attempts) > 1 else ("127.0.0.1", closed))

    def two_addresses(host, *args):
        return resolve("127.0.0.1", *args) * (2 if host == "localhost" else 1)

    with bad_server(whole(b"ok")) as server, bounded(30, MIB):
        monkeypatch.setattr(socket, "getaddrinfo", two_addresses)
        monkeypatch.setattr(socket.socket, "connect", first_refuses)
        assert requests.get(server.url.replace("127.0.0.1", "localhost")).content == b"ok"
    assert len(attempts) == 2


def test_any_number_of_exchanges_share_one_thread():
    before = set(threading.enumerate())
    with contextlib.ExitStack() as stack:
        for _ in range(200):
            stack.enter_context(Exchange(600, MIB))
        assert len(set(threading.enumerate()) - before) <= 1


def test_each_exchange_is_cut_at_its_own_deadline_in_whatever_order_they_began():
    with contextlib.ExitStack() as stack:
        peers = {}
        for seconds in (600, 0.4, 0.2, math.inf):
            ours, peers[seconds] = map(stack.enter_context, socket.socketpair())
            exchange = Exchange(seconds, MIB)
            exchange.watch(ours)
            stack.enter_context(exchange)
        assert all(select.select([peers[each]], [], [], 30)[0] for each in (0.2, 0.4))
        assert not select.select([peers[600], peers[math.inf]], [], [], 0)[0]


def test_an_exchange_that_has_ended_is_not_kept_until_its_deadline():
    with Exchange(600, MIB) as exchange:
        kept = weakref.ref(exchange)
    del exchange
    assert kept() is None


def test_a_name_keeps_its_final_dot_so_that_no_search_domain_is_tried(monkeypatch):
    resolve, asked = socket.getaddrinfo, []

    def loopback(host, *args):
        asked.append(host)
        return resolve("127.0.0.1", *args)

    with bad_server(whole(b"ok")) as server, bounded(30, MIB):
        monkeypatch.setattr(socket, "getaddrinfo", loopback)
        requests.get(server.url.replace("127.0.0.1", "localhost."))
    assert asked[0] == "localhost."
