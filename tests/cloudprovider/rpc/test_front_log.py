import io

import pytest

from cloudprovider.rpc.processes import FrontLog
from tests.support.clock import FakeClock

FAILED = (
    b"I1225 15:52:46.659590   31223 ssl_transport_security.cc:2696] Handshake failed with error "
    b"SSL_ERROR_SSL: error:1000009c:SSL routines:OPENSSL_internal:HTTP_REQUEST\n"
)


def read(lines, **options):
    """Read lines that come four minutes apart."""
    clock = FakeClock()

    class Stream(io.BytesIO):
        def __next__(self):
            clock.sleep(240)
            return super().__next__()

    front_log = FrontLog(Stream(b"".join(lines)), clock, **options)
    front_log.close()
    return front_log


def test_a_reason_is_logged_again_after_ten_minutes(caplog):
    assert read([FAILED] * 5).failed_handshakes == 5
    assert [record.args for record in caplog.records] == [("HTTP_REQUEST",)] * 2


@pytest.mark.parametrize("verbose", [False, True])
def test_a_crash_is_passed_on_and_grpcs_other_lines_only_if_asked_for(caplog, verbose):
    read([b"I1225 15:52:46.659590 1 a.cc:1] routine\n", b"MemoryError\n"], verbose=verbose)
    assert "MemoryError" in caplog.text
    assert ("routine" in caplog.text) == verbose
