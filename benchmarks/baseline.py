"""An empty grpcio server over mTLS: the least that a Python server can take for each call.

It does not even parse requests. Usage: baseline.py threads|asyncio ADDRESS TLS_DIRECTORY
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import uvloop

from cloudprovider.rpc.wire import externalgrpc_pb2 as pb

SERVICE = pb.DESCRIPTOR.services_by_name["CloudProvider"]


def prepared(server, behaviour, address, tls):
    handler = grpc.unary_unary_rpc_method_handler(behaviour)
    handlers = dict.fromkeys(SERVICE.methods_by_name, handler)
    server.add_generic_rpc_handlers(
        [grpc.method_handlers_generic_handler(SERVICE.full_name, handlers)]
    )
    key, chain, ca = ((tls / name).read_bytes() for name in ("server.key", "server.crt", "ca.crt"))
    server.add_secure_port(address, grpc.ssl_server_credentials([(key, chain)], ca, True))
    return server


def with_threads(address, tls):
    server = prepared(grpc.server(ThreadPoolExecutor(4)), lambda *_: b"", address, tls)
    server.start()
    server.wait_for_termination()


async def with_asyncio(address, tls):
    async def nothing(*_):
        return b""

    server = prepared(grpc.aio.server(), nothing, address, tls)
    await server.start()
    await server.wait_for_termination()


if __name__ == "__main__":
    style, address, directory = sys.argv[1:]
    if style == "threads":
        with_threads(address, Path(directory))
    else:
        uvloop.run(with_asyncio(address, Path(directory)))
