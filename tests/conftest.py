"""Rules for the whole suite: loopback only, and seeded property tests."""

import atexit
import os
import runpy
import socket
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

GUARD = Path(__file__).parent / "support" / "guard"
STRAYS = Path(tempfile.gettempdir()) / f"migscaler-strays-{os.getpid()}"
STRAYS.write_text("")
atexit.register(STRAYS.unlink)

# google-auth reads the metadata address once, on import. This port is ours and refuses every
# connection; tests of the default credentials start a process that is pointed at an emulator.
_no_metadata = socket.socket()
_no_metadata.bind(("127.0.0.1", 0))
atexit.register(_no_metadata.close)

for _name in list(os.environ):
    if _name.startswith(("GOOGLE_", "GCLOUD_", "GCE_", "KUBERNETES_", "KUBECONFIG")):
        del os.environ[_name]
os.environ.update(
    MIGSCALER_TEST_STRAYS=str(STRAYS),
    PYTHONPATH=str(GUARD),
    GCE_METADATA_HOST=f"127.0.0.1:{_no_metadata.getsockname()[1]}",
    GCE_METADATA_IP=f"127.0.0.1:{_no_metadata.getsockname()[1]}",
    CLOUDSDK_CONFIG=str(GUARD),  # Holds no credentials, unlike the developer's own.
    no_proxy="127.0.0.1,localhost",
    NO_PROXY="127.0.0.1,localhost",
)
runpy.run_path(str(GUARD / "sitecustomize.py"))

settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def strays():
    """Fails any test during which a process named an address other than loopback."""
    yield STRAYS
    found = STRAYS.read_text()
    STRAYS.write_text("")
    assert not found, f"left loopback:\n{found}"
