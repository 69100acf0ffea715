"""`fuselens check`."""

import json
from argparse import Namespace
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from fuselens import ir
from fuselens.cli.batch import Batch
from fuselens.cli.excerpts import finding_text
from fuselens.cli.terminal import CLEAN, FAILED, FOUND
from fuselens.plurals import counted
from fuselens.release import RELEASE
from fuselens.render.view import Json
from fuselens.rules.rule import Level
from fuselens.workspace.document import Document
from fuselens.workspace.revision import Function, Placed
from fuselens.workspace.text import Text

FORMAT_VERSION = 1


@dataclass(frozen=True)
class _Checked:
    data: Json
    text: str


async def run(options: Namespace) -> int:
    batch = Batch(options, findings=True, verdicts=options.format == "json")

    async def check(path: Path, document: Document) -> _Checked:
        revision = document.revision
        functions = await revision.analysed()
        findings = revision.findings()
        data = {
            "path": str(path),
            "language": document.language.value,
            "findings": [_finding(revision.text, placed) for placed in findings],
            "functions": [_function(revision.text, function) for function in functions],
        }
        excerpts = (finding_text(path, revision.text, placed) for placed in findings if options.format == "text")
        return _Checked(data, "".join(excerpts))

    checked = await batch.each(options.paths, "Checking", check)
    files = [each.data for each in checked]
    levels = Counter(finding["level"] for file in files for finding in file["findings"])
    errors = [{"path": str(path), "message": message} for path, message in batch.errors]
    report = {"version": FORMAT_VERSION, "fuselens": RELEASE, "files": files, "errors": errors}
    if options.format == "text":
        print("".join(each.text for each in checked) + _summary(len(files), levels))
    elif options.format == "json":
        print(json.dumps(report, indent=2))
    else:
        from fuselens.render.sarif import sarif

        print(json.dumps(sarif(report), indent=2))
    return FAILED if errors else FOUND if levels.keys() - {Level.HINT.value} else CLEAN


def _summary(files: int, levels: Counter[str]) -> str:
    counts = ", ".join(f"{level.value}: {levels[level.value]}" for level in reversed(Level) if level.value in levels)
    found = f"{counted(levels.total(), 'finding')} ({counts})" if levels else "no findings"
    return f"Checked {counted(files, 'file')}: {found}."


def _place(text: Text, span: ir.Span, base: int) -> Json:
    (line, column), (end_line, end_column) = (text.place(base + offset) for offset in span)
    return {"line": line, "column": column, "end_line": end_line, "end_column": end_column}


def _finding(text: Text, placed: Placed) -> Json:
    base, finding, level = placed
    related = [{**_place(text, each.span, base), "message": each.message} for each in finding.related]
    place = _place(text, finding.span, base)
    return {"code": finding.code, "level": level.value, **place, "message": finding.message, "related": related}


def _function(text: Text, function: Function) -> Json:
    report, base = function.report, function.span.start
    return {
        "name": function.name,
        "line": text.place(base)[0],
        "end_line": text.place(max(base, function.span.end - 1))[0],
        "analysed": report.whole,
        "loops": [_place(text, span, base) | verdict for span, verdict in report.loops],
    }
