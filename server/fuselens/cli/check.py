"""`fuselens check`."""

import json
from argparse import Namespace
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from fuselens import ir
from fuselens.cli.batch import Batch
from fuselens.cli.excerpts import finding_text
from fuselens.cli.terminal import CLEAN, FAILED, FOUND, printable
from fuselens.plurals import counted
from fuselens.release import RELEASE
from fuselens.render.view import Json
from fuselens.rules.rule import Level
from fuselens.workspace import checking
from fuselens.workspace.document import Document
from fuselens.workspace.failure import Failure
from fuselens.workspace.project import Configuration
from fuselens.workspace.results import Placed
from fuselens.workspace.text import Text

FORMAT_VERSION = 1


@dataclass(frozen=True)
class _Checked:
    data: Json
    text: str


async def run(options: Namespace) -> int:
    batch = Batch(options, findings=True)

    async def check(path: Path, document: Document) -> _Checked:
        revision = document.revision
        findings, functions = await checking.checked(document, describe=options.format == "json")
        target = _target(revision.configuration) if document.language is ir.Language.C else None
        data = {
            "path": str(path),
            "language": document.language.value,
            "target": target,
            "findings": [_finding(revision.text, placed) for placed in findings],
            "functions": [_function(revision.text, function) for function in functions],
        }
        excerpts = (finding_text(path, revision.text, placed) for placed in findings if options.format == "text")
        heading = _target_text(path, target) if target and options.verbose else ""
        return _Checked(data, heading + "".join(excerpts))

    checked = await batch.each(options.paths, "Checking", check)
    batch.name_cplusplus()
    files = [each.data for each in checked]
    levels = Counter(finding["level"] for file in files for finding in file["findings"])
    errors = [{"path": str(path), "message": message} for path, message in batch.errors]
    report = {"version": FORMAT_VERSION, "fuselens": RELEASE, "files": files, "errors": errors}
    report["cplusplus"] = list(map(str, sorted(batch.cplusplus)))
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


def _target(configuration: Configuration) -> Json:
    return {"triple": configuration.flags.target.triple or None, "reason": configuration.target_reason}


def _target_text(path: Path, target: Json) -> str:
    return (
        printable(f"{path}: the target is {target['triple'] or 'any common machine'}, because {target['reason']}")
        + "\n"
    )


def _place(text: Text, span: ir.Span, base: int) -> Json:
    (line, column), (end_line, end_column) = (text.place(base + offset) for offset in span)
    return {"line": line, "column": column, "end_line": end_line, "end_column": end_column}


def _finding(text: Text, placed: Placed) -> Json:
    base, finding, level = placed
    related = [{**_place(text, each.span, base), "message": each.message} for each in finding.related]
    place = _place(text, finding.span, base)
    return {"code": finding.code, "level": level.value, **place, "message": finding.message, "related": related}


def _function(text: Text, function: checking.Described) -> Json:
    base, verdicts = function.span.start, function.verdicts
    loops, failure = ([], verdicts.cause) if isinstance(verdicts, Failure) else (verdicts, None)
    return {
        "name": function.name,
        "line": text.place(base)[0],
        "end_line": text.place(max(base, function.span.end - 1))[0],
        "analysed": function.whole and not failure,
        "loops": [_place(text, span, base) | verdict for span, verdict in loops],
        "loops_skipped": failure,
    }
