"""Tries a client's certificate against gRPC's own TLS stack, for `migscaler check`.

Whether a chain is accepted depends on details in which TLS libraries differ, such as how an issuer
is chosen among CAs with one name. So only the server's library can say what the server will do.
"""

import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc

from cloudprovider.tls.certificates import Identity, certificates_pem

_LOOPBACK = "127.0.0.1"
_TIMEOUT = 10.0


def accepts_client(identity: Identity, cert: Path, key: Path) -> bool:
    """Whether a server with this identity would. Raises OSError if that cannot be tried."""
    # The client is not gRPC's, which would judge the server too and blur whose refusal it was.
    client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    client.check_hostname, client.verify_mode = False, ssl.CERT_NONE
    client.set_ciphers("DEFAULT:@SECLEVEL=0")  # A weak key is for the server to refuse.
    client.set_alpn_protocols(["h2"])
    client.load_cert_chain(cert, key)

    credentials = grpc.ssl_server_credentials(
        [(identity.key_pem, certificates_pem(*identity.chain))],
        certificates_pem(*identity.authorities),
        require_client_auth=True,
    )
    server = grpc.server(ThreadPoolExecutor(1), options=[("grpc.so_reuseport", 0)])
    try:
        port = server.add_secure_port(f"{_LOOPBACK}:0", credentials)
    except RuntimeError as error:
        raise OSError(f"gRPC cannot listen on {_LOOPBACK} with server.tls") from error
    server.start()
    try:
        return _is_answered(client, port)
    finally:
        server.stop(None).wait()


def _is_answered(client: ssl.SSLContext, port: int) -> bool:
    with socket.create_connection((_LOOPBACK, port), _TIMEOUT) as connection:
        try:
            with client.wrap_socket(connection) as tls:
                # In TLS 1.3 the client finishes before the server has judged it. A server that
                # accepts goes on to send its HTTP/2 settings.
                return bool(tls.recv(1))
        except (ssl.SSLError, ConnectionError):
            return False
