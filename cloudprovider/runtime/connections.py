"""Makes every call through requests obey the Exchange that its thread is in.

An adapter would bound only the sessions that we make. google-auth makes its own, to renew a token
after a 401 or to impersonate an account, and replaces adapters for mutual TLS. So this sets the
connection classes of urllib3's pools. Outside an Exchange they behave as urllib3's own do.

This is the one place that leans on urllib3's insides. It has no public hook between connecting and
the TLS handshake, so `_new_conn` and `_tunnel` are overridden, and none for a response's class.
"""

import socket
from collections.abc import Generator
from typing import Any

import urllib3
from urllib3 import connection

from cloudprovider.runtime import exchanges
from cloudprovider.runtime.exchanges import Exchange
from cloudprovider.runtime.replies import TooSlowError

_SHORTEST_CONNECT = 2.0  # Long enough for one lost packet to be sent again.


def bounded(seconds: float, largest: int) -> Exchange:
    """Use as `with bounded(...):` around any code that calls requests."""
    urllib3.HTTPConnectionPool.ConnectionCls = HTTPConnection
    urllib3.HTTPSConnectionPool.ConnectionCls = HTTPSConnection
    return Exchange(seconds, largest)


class _Response(urllib3.HTTPResponse):
    exchange: Exchange

    def stream(self, *args: Any, **options: Any) -> Generator[bytes, None, None]:
        try:
            yield from self.exchange.limit(super().stream(*args, **options))
        except Exception:
            self.close()
            self.exchange.raise_if_cut()
            raise


class HTTPConnection(connection.HTTPConnection):
    def __init__(self, host: str, *args: Any, **options: Any) -> None:
        super().__init__(host, *args, **options)
        self._name_to_resolve = host.strip("[]")  # `host` loses a final dot, which DNS needs.

    def request(self, *args: Any, **options: Any) -> None:
        if self.sock and (exchange := exchanges.current.get()):
            exchange.watch(self.sock)
        super().request(*args, **options)

    def getresponse(self) -> urllib3.HTTPResponse:  # type: ignore[override]
        if not (exchange := exchanges.current.get()):
            return super().getresponse()
        try:
            response: Any = super().getresponse()
        except Exception:
            exchange.raise_if_cut()  # google-auth would retry an error that it knows.
            raise
        response.__class__, response.exchange = _Response, exchange
        return response  # type: ignore[no-any-return]

    def _tunnel(self) -> None:
        super()._tunnel()
        # A proxy's headers look whole wherever they are cut, and ssl would leak the dead socket.
        if exchange := exchanges.current.get():
            exchange.raise_if_cut()

    def _new_conn(self) -> socket.socket:
        if not (exchange := exchanges.current.get()):
            return super()._new_conn()
        if not exchange.time_left():
            raise TooSlowError
        try:
            self.sock = self._connect_within(exchange)
        except (OSError, UnicodeError) as error:
            raise urllib3.exceptions.NewConnectionError(self, "cannot connect") from error
        exchange.watch(self.sock)
        return self.sock

    def _connect_within(self, exchange: Exchange) -> socket.socket:
        """Shares the time among a name's addresses. urllib3 would give all of it to each."""
        family = urllib3.util.connection.allowed_gai_family()
        found = socket.getaddrinfo(self._name_to_resolve, self.port, family, socket.SOCK_STREAM)
        failure: OSError = TimeoutError()
        for tried, (*_, address) in enumerate(found):
            if not (left := exchange.time_left()):
                break
            share = min(left, max(_SHORTEST_CONNECT, left / (len(found) - tried)))
            if isinstance(self.timeout, int | float):
                share = min(share, self.timeout)
            try:
                connected = urllib3.util.connection.create_connection(
                    (str(address[0]), self.port), share, socket_options=self.socket_options
                )
            except OSError as error:
                failure = error
            else:
                connected.settimeout(left)
                return connected
        raise failure


class HTTPSConnection(HTTPConnection, connection.HTTPSConnection):
    pass
