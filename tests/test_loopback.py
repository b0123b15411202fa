"""The suite's own guard. The events are only announced to it: no socket is ever used."""

import subprocess
import sys

import pytest

ANNOUNCE = "import sys; sys.audit('socket.getaddrinfo', 'elsewhere.invalid', 80, 0, 0, 0)"


def test_another_address_is_stopped_and_recorded_here_and_in_child_processes(strays):
    with pytest.raises(PermissionError, match=r"stay on 127\.0\.0\.1"):
        exec(ANNOUNCE)
    assert subprocess.run([sys.executable, "-c", ANNOUNCE], capture_output=True).returncode == 1
    assert strays.read_text() == "socket.getaddrinfo elsewhere.invalid\n" * 2
    strays.write_text("")
