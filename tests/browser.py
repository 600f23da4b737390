"""A real browser for the tests of pages: the Chromium on PATH, driven by Playwright."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    """A headless browser. The test is skipped where Chromium is not installed."""
    executable = shutil.which("chromium")
    if not executable:
        pytest.skip("chromium is not on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=executable, args=["--disable-gpu", "--disable-quic"]) as browser,
    ):
        yield browser


@contextmanager
def open_page(browser, **options):
    """A page in a context of its own, with `options` for `new_context`. An uncaught script error fails the test."""
    errors = []
    with browser.new_context(**options) as context:
        page = context.new_page()
        page.on("pageerror", errors.append)
        yield page
    assert errors == []
