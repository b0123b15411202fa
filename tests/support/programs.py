"""Finds, starts and stops the real programs that tests run against."""

import contextlib
import itertools
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def program(name):
    """The path of a program. Without it the test skips, or in CI fails."""
    path = shutil.which(name, path=f"{ROOT / '.tools' / 'bin'}{os.pathsep}{os.environ['PATH']}")
    if path is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"{name} is not installed; .ci/run shows how to get it")
    return path


# A port that the kernel picked could go to any new connection before its server has started. So
# these lie below the kernel's range, and each of pytest's workers has some of its own.
_FIRST = 10_000 + 1000 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw13")[2:]) % 14)
_ports = itertools.islice(itertools.cycle(range(_FIRST, _FIRST + 1000)), os.getpid() % 1000, None)


def free_port():
    for port in itertools.islice(_ports, 1000):
        with contextlib.suppress(OSError), socket.socket() as probe:
            probe.bind(("127.0.0.1", port))
            return port
    raise OSError(f"no port from {_FIRST} on is free")


def eventually(probe, timeout=30.0, interval=0.05):
    """Return the probe's first true result. The timeout guards against a hang; it times nothing."""
    deadline = time.monotonic() + timeout
    while not (result := probe()):
        assert time.monotonic() < deadline, f"still {result!r} after {timeout} s"
        time.sleep(interval)
    return result


@contextlib.contextmanager
def running(command, log, **options):
    """Run a command for the length of the block, with its output appended to `log`."""
    with Path(log).open("ab") as output:
        process = subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            **options,
        )
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
