"""`fuselens fix`."""

import asyncio
import difflib
import re
import sys
from argparse import Namespace
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from fuselens.cli.batch import Batch
from fuselens.cli.saving import save
from fuselens.cli.terminal import CLEAN, FAILED, complain, printable
from fuselens.plurals import counted
from fuselens.workspace.document import Document
from fuselens.workspace.fixing import Fixed, broken_functions, fix_all
from fuselens.workspace.text import encode


async def run(options: Namespace) -> int:
    return await revise(options, "Fixing", partial(fix_all, select=options.select))


async def revise(options: Namespace, label: str, revised: Callable[[Document], Awaitable[Fixed]]) -> int:
    """Changes the files or prints their diffs, and says what was done."""
    batch = Batch(options)

    async def fix(path: Path, document: Document) -> tuple[Path, list[str], str]:
        original = document.revision.text.content
        fixed = await revised(document)
        for problem in [*fixed.problems, *await broken_functions(document.revision)]:
            complain(f"{path}: {problem}")
        if options.diff:
            return path, fixed.titles, diff_of(path, original, fixed.text)
        try:
            if fixed.text != original:
                batch.before_saving(document, original)
                await asyncio.to_thread(save, path, encode(original), encode(fixed.text))
        except OSError as error:
            batch.fail(path, f"{path}: {error.strerror}")
            return path, [], ""
        return path, fixed.titles, ""

    results = await batch.each(options.paths, label, fix)
    batch.name_cplusplus()
    fixes = [(path, title) for path, titles, _ in results for title in titles]
    total = f"{counted(len(fixes), 'fix', 'fixes')} in {counted(len(dict(fixes)), 'file')}"
    has_news = fixes or batch.errors
    if options.diff:
        sys.stdout.buffer.write(encode("".join(diff for *_, diff in results)))
        sys.stdout.flush()
        print(f"Would apply {total}." if has_news else "Nothing to fix.", file=sys.stderr)
    else:
        for path, title in fixes:
            print(printable(f"{path}: {title}"))
        print(f"Applied {total}." if has_news else "Nothing to fix.")
    return FAILED if batch.errors else CLEAN


def diff_of(path: Path, old: str, new: str) -> str:
    """As `patch -p0` reads it, where only a line feed ends a line."""
    old_lines, new_lines = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (old, new))
    name = f"{path}\t" if " " in str(path) else str(path)
    lines = difflib.unified_diff(old_lines, new_lines, name, name)
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
