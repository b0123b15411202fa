"""Headless Chromium, which can reach nothing but 127.0.0.1."""

import contextlib

from playwright.sync_api import sync_playwright

from tests.support.programs import program

_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-first-run",
    "--no-proxy-server",
]


@contextlib.contextmanager
def chromium():
    path = program("chromium-headless-shell")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_FLAGS)
        with contextlib.closing(browser):
            yield browser
