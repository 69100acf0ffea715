"""A reading is used again only while the disk would give the same one."""

import pytest

from fuselens.frontend.c import CReader
from fuselens.frontend.outline import BuildFlags

TEXT = """#include "near.h"
#include <listed.h>
#include "far.tbl"
#include "missing.h"
#if __has_include("asked.h")
#endif
"""
FILES = ["src/near.h", "second/listed.h", "lib/deep/far.tbl", "src/asked.h", "first/other.h"]


@pytest.mark.parametrize(
    ("name", "content", "holds"),
    [
        ("src/near.h", "#define A 1", True),
        ("src/near.h", "#define A 2", False),
        ("src/near.h", None, False),
        ("first/listed.h", "", False),
        ("lib/far.tbl", "", False),
        ("lib/deep/far.tbl", "", False),
        ("new/folder/missing.h", "", False),
        ("src/stdio.h", "", True),
        ("src/asked.h", "int x;", True),
        ("src/asked.h", None, False),
        ("new/a.o", "", True),
    ],
)
def test_a_change_on_disk(tmp_path, name, content, holds):
    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).unlink() if content is None else (tmp_path / name).write_text(content)

    for each in FILES:
        write(each, "#define A 1")
    flags = BuildFlags((tmp_path / "first", tmp_path / "second"), root=tmp_path)
    seen = CReader(tmp_path / "src/a.c").read(TEXT, flags, {}).seen
    assert seen.holds()
    write(name, content)
    assert seen.holds() == holds
