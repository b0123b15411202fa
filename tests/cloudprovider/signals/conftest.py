import logging
from datetime import UTC, datetime

import pytest

from cloudprovider.tls import pki
from tests.support.signals import bench_for
from tests.support.web import web_server


@pytest.fixture
def bench(caplog):
    caplog.set_level(logging.INFO, "cloudprovider.signals")
    with bench_for() as bench:
        yield bench
    assert not [r for r in caplog.get_records("call") if "hit a bug" in r.getMessage()]


@pytest.fixture
def web():
    with web_server() as server:
        yield server


@pytest.fixture
def tls(tmp_path):
    pki.write_set(tmp_path / "tls", datetime.now(UTC))
    return tmp_path / "tls"
