"""All that `check` says of a file. While nothing that this rests on has changed, the file is not even parsed."""

import asyncio
from typing import NamedTuple

from fuselens import ir
from fuselens.frontend.disk import Seen, hash_of
from fuselens.render.view import Json
from fuselens.workspace import cache, queries
from fuselens.workspace.document import Document
from fuselens.workspace.failure import Failure
from fuselens.workspace.index.imports import Imports, Needs
from fuselens.workspace.index.neighbours import Neighbours
from fuselens.workspace.results import Function, Placed
from fuselens.workspace.revision import Revision
from fuselens.workspace.text import encode


class Described(NamedTuple):
    name: str
    span: ir.Span
    whole: bool
    verdicts: list[tuple[ir.Span, Json]] | Failure


class Checked(NamedTuple):
    findings: list[Placed]
    functions: list[Described]


class _Kept(NamedTuple):
    checked: Checked
    seen: Seen
    needs: Needs | None
    imports: bytes
    """A fingerprint of what it took from other files."""


async def checked(document: Document, *, describe: bool) -> Checked:
    """`functions` is empty unless asked to `describe` them."""
    revision, linker = document.revision, document.memo.linker
    given, text = revision.configuration, hash_of(encode(revision.text.content))
    settings = given.flags, given.options, given.levels, given.time_limit
    entry = cache.look_up(("check", document.path, document.language, text, settings, describe))
    if entry.value and await _holds(entry.value, linker.neighbours):
        kept: Checked = entry.value.checked
        return kept
    await revision.linked()
    functions = await asyncio.gather(*(_described(revision, function) for function in revision.functions if describe))
    await revision.analysed()
    result = Checked(revision.findings(), functions)
    if entry.key and not revision.has_failures():
        entry.keep(_Kept(result, revision.outline.seen, linker.needs, _fingerprint(linker.imports)))
    return result


async def _described(revision: Revision, function: Function) -> Described:
    verdicts = await queries.verdicts(revision, function)
    return Described(function.name, function.span, function.report.whole, verdicts)


async def _holds(kept: _Kept, neighbours: Neighbours | None) -> bool:
    if not kept.seen.holds():
        return False
    imports = await neighbours.imports(kept.needs) if neighbours and kept.needs else Imports()
    return kept.imports == _fingerprint(imports)


def _fingerprint(imports: Imports) -> bytes:
    """A unit's key stands for its digest. Whether its body can be inlined depends on more of its file."""
    bodies = {home.file: home.record.units for home in imports.homes.values()}
    parts = [*imports.keys.items()], imports.elsewhere.traits.value, [*map(hash_of, bodies.values())]
    return hash_of(ascii(parts).encode())
