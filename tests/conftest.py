"""What holds for every test."""

import gc
import os

import pytest

from tests.support import seeds, snapshots

# No test may touch the user's cache, or pass on a result that an earlier run left there.
os.environ["FUSELENS_NO_CACHE"] = "1"


@pytest.fixture
def own_cache(tmp_path_factory):
    """The environment in which a command or a server has a cache, which is empty at first."""
    return {"FUSELENS_NO_CACHE": "", "XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A test is skipped where a program that it needs is missing, unless FUSELENS_REQUIRE names it, as in CI."""
    report = yield
    if report.skipped and isinstance(report.longrepr, tuple):
        reason = report.longrepr[2]
        if any(name in reason for name in os.environ.get("FUSELENS_REQUIRE", "").split()):
            report.outcome, report.longrepr = "failed", f"{reason}, but FUSELENS_REQUIRE forbids that"
    return report


def pytest_collection_finish():
    """The product's workers collect garbage only between jobs. At Python's own pace, that takes a tenth of the time."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


@pytest.fixture(autouse=True)
def rewrites_snapshot(snapshot):
    snapshots.recorded.clear()
    return snapshot(name="rewrites")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Every rewrite that a test builds must match its snapshot. Those of random programs vary with the seeds."""
    result = yield
    if snapshots.recorded and not item.get_closest_marker("generated"):
        assert "\n".join(snapshots.recorded) == item.funcargs["rewrites_snapshot"]
    return result


def pytest_terminal_summary(terminalreporter):
    if seeds.VARYING_SEED:
        terminalreporter.line(f"To try the same random programs again, set FUSELENS_SEED={seeds.VARYING_SEED}.")
