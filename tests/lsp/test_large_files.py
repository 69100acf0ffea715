"""What is on screen comes first, and is true. No file waits for another."""

import asyncio
import threading
from pathlib import Path

import pytest
from lsprotocol import types

from fuselens import ir
from fuselens.workspace import preview, queries, reading
from fuselens.workspace.jobs import Job
from fuselens.workspace.memo import Memo
from fuselens.workspace.project import Configuration
from fuselens.workspace.revision import Revision
from fuselens.workspace.text import Text
from fuselens.workspace.tickets import Priority, Queue, Ticket
from tests.support.probing import function, until

pytestmark = pytest.mark.asyncio(loop_scope="session")

FILLER = "".join(f"void filler{number}(void) {{ /* {'.' * 1000} */ }}\n" for number in range(60))
COPY = "static void shown(int n, float *x, float *y) { for (int i = 0; i < n; i++) y[i] = x[i + 1]; }\n"
APART = "void apart(void) { float x[9], y[9] = {0}; shown(8, y, x); }\n"
ROWS = "void shown(int n, float *a) { for (int i = 0; i < n; i++) set(a + i); }\n"
BULK = f"/* {'.' * 30_000} */"
"""Keeps a function out of the relatives that are summarised first."""


class Reluctant:
    """Stands in for the pool. It runs only what is urgent, until it is released."""

    def __init__(self):
        self.held, self.summarised = [], set()

    def add(self, ticket):
        if self.held is None or ticket.priority is Priority.URGENT:
            self.promote(ticket, Priority.URGENT)
        else:
            self.held.append(ticket)

    def promote(self, ticket, priority):
        if priority is Priority.URGENT and ticket.waiting:
            self.summarised.add(ticket.job.inputs.unit.name)
            ticket.finish(ticket.job.run())

    def release(self):
        held, self.held = self.held, None
        for ticket in held:
            self.add(ticket)


def first_label(annotations):
    ((_, found),) = annotations[0].items()
    return next(hint.label for hint in found.hints if "parallel" in hint.label)


@pytest.mark.parametrize(
    ("text", "early", "late", "first"),
    [
        (COPY + APART, "parallel", "parallel", {"apart"}),
        (COPY + APART + f"void far(float *p) {{ shown(8, p, p); {BULK} }}", "parallel if", "parallel if", {"apart"}),
        (
            f"{COPY}{APART}#define GO shown\nvoid far(float *p) {{ GO(8, p, p); {BULK} }}",
            "parallel if",
            "parallel if",
            {"apart"},
        ),
        (
            f"{COPY}{APART}#define GO(x) sho##x\nvoid far(float *p) {{ GO(wn)(8, p, p); {BULK} }}",
            "parallel if",
            "parallel if",
            {"apart"},
        ),
        ("static void set(float *p) { *p = 1; }\n" + ROWS, "parallel", "parallel", {"set"}),
        (f"static void set(float *p) {{ *p = 1; {BULK} }}\n" + ROWS, "not known to be parallel", "parallel", set()),
        (
            f"static int calls;\nstatic int abs(int x) {{ return calls++; {BULK} }}\n"
            "void shown(int n, int *a) { for (int i = 0; i < n; i++) a[i] = abs(a[i]); }\n",
            "not known to be parallel",
            "not parallel",
            set(),
        ),
        (
            "#include <math.h>\n#include <errno.h>\n"
            "void shown(int n, double *a) { for (int i = 0; i < n; i++) a[i] = sqrt(a[i]); }\n"
            f"int far(double *a) {{ errno = 0; shown(9, a); return errno; {BULK} }}",
            "not known to be parallel",
            "not known to be parallel",
            set(),
        ),
    ],
    ids=["caller", "far caller", "macro", "pasting", "callee", "far callee", "namesake of the library", "errno"],
)
async def test_the_screen_is_analysed_before_the_rest_is_summarised(text, early, late, first):
    text, pool = FILLER + text, Reluctant()
    read = reading.incrementally(Path("/nowhere/a.c"), ir.Language.C)
    revision = Revision(Text(text), Configuration(), {}, read, Memo(pool))
    screen = ir.Span(at := text.index("for ("), at)
    label = first_label(await queries.annotated(revision, await revision.previewed(screen), patient=True))
    assert label.startswith(early) and ("if" in label.split()) == ("if" in early)
    assert pool.summarised == {"shown", *first}
    assert "still being analysed" in revision.findings()[0].finding.message
    pool.release()
    label = first_label(await queries.annotations(revision, screen, patient=True))
    assert label.startswith(late) and ("if" in label.split()) == ("if" in late)
    assert not any("still being analysed" in each.finding.message for each in revision.findings())


async def test_early_hints_are_refreshed(vs_code, tmp_path):
    text = f"{FILLER}static void set(float *p) {{ *p = 1; {BULK} }}\n{ROWS}"
    assert len(FILLER) > preview.LARGE_CHARACTERS
    buffer = vs_code.open(tmp_path / "a.c", text)
    screen = buffer.range(text.index(ROWS))
    vs_code.refreshes.clear()
    labels = {hint.label.split(":")[0] for hint in await buffer.ask("inlayHint", range=screen)}
    assert labels & {"«not known to be parallel»", "«parallel»"}
    await buffer.idle()
    await until(lambda: types.WORKSPACE_INLAY_HINT_REFRESH in vs_code.refreshes)
    assert "«parallel»" in [hint.label for hint in await buffer.ask("inlayHint", range=screen)]


async def test_findings_on_screen_come_before_those_that_are_queued(vs_code, tmp_path, probes):
    queued = "".join(function(f"waits{number}") for number in range(8))
    text = function("f", "todo_a") + "\n" * 3 + queued + FILLER
    buffer = vs_code.open(tmp_path / "a.c", text)
    await buffer.ask("inlayHint", range=buffer.range(0, 10))
    early = [each.message for each in (await buffer.ask("diagnostic")).items]
    assert "`todo_a` is not done" in early and any("of this file are still being analysed" in each for each in early)
    refreshes = vs_code.client.diagnostic_refresh_count
    probes.release()
    assert await buffer.diagnostics("not-analysed") == []
    await until(lambda: vs_code.client.diagnostic_refresh_count > refreshes)


async def test_a_slow_reading_holds_up_no_other_file_and_drops_superseded_texts(monkeypatch):
    go, texts = threading.Event(), []

    class Reader:
        def read(self, text, *_):
            assert text != "slow" or go.wait(60)
            texts.append(text)

    monkeypatch.setattr(reading, "_reader", lambda *_: Reader())
    one, other = (reading.incrementally(Path(name), ir.Language.C) for name in "ab")
    for text in ("slow", "superseded"):
        task = asyncio.ensure_future(one(text, None, {}))
        await asyncio.sleep(0)
        task.cancel()
    latest = asyncio.ensure_future(one("latest", None, {}))
    await other("other", None, {})
    go.set()
    await latest
    assert texts == ["other", "slow", "latest"]


async def test_files_take_turns_at_the_workers():
    queue, order = Queue(), ""
    for owner in "aaaabb":
        queue.add(Ticket(Job(), Priority.ORDINARY, owner))
    while lines := queue.front():
        ticket = lines[0][0]
        ticket.running, order = True, order + ticket.owner
        queue.end_turn(ticket)
    assert order == "ababaa"
