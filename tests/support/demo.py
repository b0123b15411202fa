"""Runs `migscaler demo`, and shell lines as a user would paste them."""

import contextlib
import os
import subprocess
from pathlib import Path

from tests.support.programs import eventually, program, running
from tests.support.server import MIGSCALER


@contextlib.contextmanager
def demo(directory, *flags, command=MIGSCALER, **options):
    log = directory / "demo.log"
    with running([*command, "demo", "--port", "0", *flags], log, **options) as process:
        eventually(lambda: "Emulator: " in log.read_text() or process.poll() is not None, 60)
        assert process.poll() is None, log.read_text()
        yield log.read_text()
    assert process.returncode == 0


def paste(line):
    path = f"{Path(program('grpcurl')).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(
        line, shell=True, capture_output=True, text=True, timeout=60, env={"PATH": path}
    )
