"""`fuselens show`."""

import json
import os
import sys
from argparse import Namespace
from pathlib import Path

from fuselens.analysis.refusal import Refused
from fuselens.cli.batch import Batch
from fuselens.cli.terminal import CLEAN, FAILED, complain, printable
from fuselens.workspace import queries
from fuselens.workspace.document import Document


async def run(options: Namespace) -> int:
    if os.path.isdir(options.file):
        complain(f"{options.file}: Is a folder; `show` takes one file")
        return FAILED
    batch = Batch(options)
    sizes = dict(options.sizes)
    query = queries.ViewQuery(
        options.view,
        options.format,
        options.function,
        None,
        options.kind,
        options.workers,
        sizes,
        Path(options.file).name,
    )

    async def show(path: Path, document: Document) -> None:
        revision = document.revision
        try:
            function = await queries.choose_function(revision, query)
            if options.function is None and len(revision.functions) > 1:
                print(printable(f"Showing {function.name}; choose another with --function."), file=sys.stderr)
            shown = await queries.view(revision, function, query)
        except Refused as refusal:
            batch.fail(path, f"{path}: {refusal}")
        else:
            text = shown if isinstance(shown, str) else json.dumps({"function": function.name} | shown)
            print(printable(text.replace("\r\n", "\n").rstrip("\n")))

    await batch.each([options.file], "", show)
    batch.name_cplusplus()
    return FAILED if batch.errors or batch.cplusplus else CLEAN
