"""A test is skipped where a program that it needs is missing, unless FUSELENS_REQUIRE names it, as in CI."""

import os

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and isinstance(report.longrepr, tuple):
        reason = report.longrepr[2]
        if any(name in reason for name in os.environ.get("FUSELENS_REQUIRE", "").split()):
            report.outcome, report.longrepr = "failed", f"{reason}, but FUSELENS_REQUIRE forbids that"
    return report
