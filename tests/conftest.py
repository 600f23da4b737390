import os
import sys

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """CI installs every program that a test needs, so a skip there means that something went untested."""
    report = yield
    if report.skipped and os.environ.get("PT2CHECK_TESTS_MAY_SKIP") == "no":
        report.outcome, report.longrepr = "failed", f"CI allows no skip: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def _gradients_on():
    """torch leaves gradients off when one of its own calls raises inside a `no_grad` region of a program."""
    yield
    if torch := sys.modules.get("torch"):
        torch.set_grad_enabled(True)


@pytest.fixture
def write_policy(tmp_path):
    def write(text, name="team.toml"):
        path = tmp_path / name
        path.write_text(f"version = 1\n{text}", encoding="utf-8")
        return path

    return write


@pytest.fixture(scope="module")
def browser():
    from tests.browser import chromium

    with chromium() as launched:
        yield launched


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"browser", "sarif_validator"} & set(item.fixturenames):
            item.add_marker(pytest.mark.full)
