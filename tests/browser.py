"""A real browser for the tests of pages, driven by Playwright: Chromium or, as `.ci/browser` asks, Firefox."""

import os
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

IS_FIREFOX = os.environ.get("PT2CHECK_TESTS_BROWSER") == "firefox-esr"
# Only keeps a broken test from hanging.
PATIENCE = 120_000

expect.set_options(timeout=PATIENCE)


@contextmanager
def chromium():
    """A headless browser. The test is skipped where it is not installed."""
    name = "firefox-esr" if IS_FIREFOX else "chromium"
    if not (executable := shutil.which(name)):
        pytest.skip(f"{name} is not on PATH")
    with sync_playwright() as playwright:
        if IS_FIREFOX:
            # This channel speaks WebDriver BiDi, which an unpatched Firefox has.
            browser = playwright.firefox.launch(executable_path=executable, channel="moz-firefox")
        else:
            browser = playwright.chromium.launch(executable_path=executable, args=["--disable-gpu", "--disable-quic"])
        with browser:
            yield browser


@contextmanager
def open_page(browser, **options):
    """A page in a context of its own, with `options` for `new_context`. An uncaught script error fails the test."""
    errors = []
    with browser.new_context(**options) as context:
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert errors == []
