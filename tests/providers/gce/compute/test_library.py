"""Each test has an interpreter of its own, since what is under test is the order of imports."""

import subprocess
import sys

import pytest


def printed_by(*lines):
    command = [sys.executable, "-W", "error", "-c", "\n".join(lines)]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def test_only_the_clients_in_use_are_loaded():
    count = printed_by(
        "import sys, migscaler.application",
        "print(sum('.compute_v1.' in n and n.endswith('.client') for n in sys.modules))",
    )
    assert count == "9"  # Our eight, and one that they import themselves.


@pytest.mark.parametrize("order", [1, -1], ids=["ours first", "theirs first"])
def test_other_code_still_gets_the_whole_package(order):
    imports = ["from providers.gce.compute import library", "import google.cloud.compute_v1"]
    seen = printed_by(
        *imports[::order],
        "from google.cloud.compute_v1 import DisksClient, ImagesClient",
        "print(ImagesClient is library.IMAGES, hasattr(google.cloud.compute_v1, 'Nothing'))",
    )
    assert seen == "True False"
