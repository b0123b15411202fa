"""Starts the processes that serve the two ports."""

import subprocess
import sys
from collections.abc import Mapping
from multiprocessing.connection import Connection, Pipe

from cloudprovider.rpc.messages import Credentials
from cloudprovider.tls.certificates import Identity, certificates_pem


def spawn(
    module: str, *, stderr: int | None = None, env: Mapping[str, str] | None = None
) -> tuple[subprocess.Popen[bytes], Connection]:
    """Run a module whose one argument is the descriptor of the connection's other end."""
    ours, theirs = Pipe()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stderr=stderr,
            env=env,
        )
    return process, ours


def credentials_of(identity: Identity) -> Credentials:
    return Credentials(
        certificates_pem(*identity.chain),
        identity.key_pem,
        certificates_pem(*identity.authorities),
        identity.allowed_clients,
    )
