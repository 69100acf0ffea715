"""A server takes a second or two to start, so most tests share one for each kind of editor."""

import pytest
import pytest_asyncio

from tests.support.editor import PLAIN, VS_CODE, editor
from tests.support.probing import Probes


@pytest.fixture(scope="session")
def shared_probes(tmp_path_factory):
    return Probes(tmp_path_factory.mktemp("probes"))


@pytest.fixture(autouse=True)
def project_of_its_own(tmp_path):
    """Keeps the search for headers out of the other tests' folders."""
    (tmp_path / ".git").mkdir()


@pytest.fixture
def probes(shared_probes):
    shared_probes.reset()
    return shared_probes


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def vs_code_session(tmp_path_factory, shared_probes):
    async with editor([tmp_path_factory.getbasetemp()], VS_CODE, shared_probes.environment) as started:
        yield started


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def plain_session(tmp_path_factory, shared_probes):
    capabilities = PLAIN | {"general": {"positionEncodings": ["utf-8"]}}
    async with editor([tmp_path_factory.getbasetemp()], capabilities, shared_probes.environment) as started:
        yield started


def _lend(shared):
    shared.client.messages.clear()
    yield shared
    shared.close_all()


@pytest.fixture
def vs_code(vs_code_session, probes):
    """Pulls diagnostics, resolves actions lazily, and counts columns in UTF-16."""
    yield from _lend(vs_code_session)


@pytest.fixture
def plain(plain_session, probes):
    """Has diagnostics pushed, needs edits at once, and counts columns in UTF-8."""
    yield from _lend(plain_session)


@pytest.fixture(params=["vs_code", "plain"])
def either(request, vs_code, plain):
    return {"vs_code": vs_code, "plain": plain}[request.param]
