"""Runs a command in this process, which spares each test a second of imports."""

import contextlib
import io
import logging
import sys
from subprocess import CompletedProcess
from unittest import mock

import pytest

from migscaler import cli


def in_process(*arguments):
    """Like `server.migscaler`, for commands that end by themselves."""
    words, out, errors = ["migscaler", *map(str, arguments)], io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", words),
        mock.patch.object(sys, "excepthook", sys.excepthook),
        mock.patch.object(cli.logs, "configure"),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(errors),
        pytest.raises(SystemExit) as end,
    ):
        cli.main()
    logging.disable(logging.NOTSET)
    return CompletedProcess(words, end.value.code or 0, out.getvalue(), errors.getvalue())
