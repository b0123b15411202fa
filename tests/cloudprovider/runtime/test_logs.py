import json
import logging

import pytest

from cloudprovider.runtime import logs

FORGERY = "x\n2026-01-01T00:00:00.000Z INFO    audit: forged\r\x1b[2K\u2028\x85"


@pytest.fixture(params=[False, True], ids=["text", "json"])
def as_json(request, capsys):
    handlers = logging.root.handlers[:]
    yield request.param
    logging.root.handlers[:] = handlers
    logging.root.setLevel(logging.WARNING)
    logging.captureWarnings(False)
    for package in ("cloudprovider", "providers", "migscaler"):
        logging.getLogger(package).setLevel(logging.NOTSET)


def test_no_text_can_forge_a_line(as_json, capsys):
    logs.configure(as_json=as_json)
    logging.getLogger("providers.x").info("%s", FORGERY, extra=logs.fields(who=FORGERY))
    (line,) = capsys.readouterr().err.splitlines()
    assert line.isprintable()
    if as_json:
        assert json.loads(line)["who"] == json.loads(line)["message"] == FORGERY


def test_neither_an_exception_nor_a_librarys_debugging_is_quoted(as_json, capsys):
    logs.configure("debug", as_json=as_json)
    library = logging.getLogger("some.library")
    library.setLevel("DEBUG")
    library.debug("reply: hunter2")
    try:
        int("hunter2")
    except ValueError:
        logging.getLogger("migscaler").exception("a bug")
    output = capsys.readouterr().err
    assert "ValueError" in output
    assert "hunter2" not in output
