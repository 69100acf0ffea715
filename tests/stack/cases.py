"""The stack's view by the editor's path, and what a compiler reports."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from fuselens.workspace import queries
from tests.support.analyse import Source, _run


def shown(source, function, form="json", **sizes):
    source = source if isinstance(source, Source) else Source(source)
    query = queries.ViewQuery("stack", form, function, None, "S", 2, sizes)
    return _run(queries.view(source.revision, _run(queries.choose_function(source.revision, query)), query))


def hover(source, text):
    found = _run(queries.hover(source.revision, source.text.index(text)))
    return found[1].markdown if found else ""


def reported(command, text):
    """The bytes of each frame under `-fstack-usage`."""
    with TemporaryDirectory() as folder:
        Path(folder, "frames.c").write_text(text)
        subprocess.run([*command, "-w", "-fstack-usage", "-c", "frames.c"], cwd=folder, check=True)
        rows = (line.split("\t") for line in Path(folder, "frames.su").read_text().splitlines())
        return {place.rpartition(":")[2]: int(size) for place, size, _ in rows}
