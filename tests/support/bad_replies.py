"""A local server whose replies never end, or expand without limit. It counts its open sockets."""

import contextlib
import gzip
import socketserver
import time

from tests.support.web import serving

_BOMB = gzip.compress(b" " * 2**20) * 400


def trickle(start):
    def reply(send):
        send(start)
        for _ in range(1000):  # It does end, so that a test that fails does too.
            send(b" ")
            time.sleep(0.01)

    return reply


def whole(body, status=200, headers=b""):
    head = b"HTTP/1.1 %d X\r\n%sContent-Length: %d\r\n\r\n" % (status, headers, len(body))
    return lambda send: send(head + body)


def bomb(status=200):
    return whole(_BOMB, status, b"Content-Encoding: gzip\r\n")


TRICKLES = {
    "headers": trickle(b"HTTP/1.1 200 OK\r\nX-Padding:"),
    "body": trickle(b"HTTP/1.1 200 OK\r\nContent-Length: 1002\r\n\r\n{}"),
    "body of no stated length": trickle(b"HTTP/1.1 200 OK\r\n\r\n{}"),
}


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        server = self.server
        server.open.add(self)
        server.accepted += 1
        with contextlib.suppress(OSError):
            while line := self.rfile.readline():
                if line == b"\r\n":
                    server.asked += 1
                    replies = server.replies
                    (replies.pop(0) if len(replies) > 1 else replies[0])(self.wfile.write)
        server.open.remove(self)


@contextlib.contextmanager
def bad_server(*replies, tls=None):
    """Gives the replies in turn, and then the last one again."""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Handler) as server:
        server.daemon_threads = True
        server.replies, server.open = list(replies), set()
        server.accepted = server.asked = 0
        server.address = f"127.0.0.1:{server.server_address[1]}"
        server.url = f"{'https' if tls else 'http'}://{server.address}"
        with serving(server, tls):
            yield server
