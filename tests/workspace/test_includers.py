import json

import pytest

from fuselens.workspace import sources
from fuselens.workspace.includers import Includers
from fuselens.workspace.project import configure
from fuselens.workspace.settings import Settings
from fuselens.workspace.sources import Sources
from tests.workspace.test_settings import configured

KERNELS = {".git": "", "dsp/kernels.c": "", "other/kernels.c": ""}


def is_included(folder, files, source="dsp/kernels.c"):
    return configured(folder, KERNELS | files, source).flags.is_included


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("dsp/main.c", '#include "kernels.c"'),
        ("dsp/all.h", '\ufeff  #  include/* é */"./kernels.c" // why\r\n'),
        ("tests/test.cpp", 'extern "C" {\r#include "../dsp/kernels.c"\r}'),
        ("tests/test.c", '#include "..\\dsp\\kernels.c"'),
        ("tests/test.c", "#include \\\n<dsp/kernels.c>"),
        ("tests/deep/test.c", '#include "../dsp/kernels.c"'),
        ("tests/test.c", '#include "kernels.c"'.encode("utf-16")),
        ("tests/test.c", '#define TESTED "kernels.c"\n#include TESTED'),
        ("tests/test.c", "#define SOURCE(name) QUOTE(name.c)\n#include SOURCE(kernels)"),
        ("tests/test.c", "#include QUOTE(TESTED.c)"),
        ("compile_commands.json", json.dumps([{"directory": ".", "file": "a.c", "command": "cc -include kernels.c"}])),
        ("compile_commands.json", json.dumps([{"directory": ".", "file": "a.c", "command": r"cc -DT=\"kernels.c\""}])),
    ],
)
def test_ways_to_include(tmp_path, name, text):
    assert is_included(tmp_path, {name: text})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("dsp/main.c", '#include "kernels.h" /* for kernels.c */\n// #include "kernels.c"\n#include HEADER'),
        ("dsp/main.c", '#define N 4 // as in kernels.c\nconst char *name = "kernels.c";'),
        ("dsp/main.c", '#include "more_kernels.c"'),
        ("other/main.c", '#include "kernels.c"'),
        ("tests/test.c", "#include <other/kernels.c>"),
        ("notes.txt", '#include "kernels.c"'),
    ],
)
def test_what_does_not_include_it(tmp_path, name, text):
    assert not is_included(tmp_path, {name: text})


def test_a_link_and_a_unity_build_outside_the_project(tmp_path):
    project, entry = tmp_path / "project", {"directory": ".", "file": "unity.c", "command": "cc unity.c"}
    files = {
        "fuselens.toml": 'compile-commands = "../.out"',
        "../.out/compile_commands.json": json.dumps([entry]),
        "../.out/unity.c": f'#include "{project}/link.c"',
    }
    project.mkdir()
    (project / "link.c").symlink_to("dsp/kernels.c")
    assert is_included(project, files)
    assert not is_included(project, {}, "other/kernels.c")


def test_tests_beside_a_source_folder_count_without_a_checkout(tmp_path):
    assert configured(tmp_path, {"src/a.c": "", "tests/t.c": '#include "../src/a.c"'}).flags.is_included


@pytest.mark.parametrize("limit", ["MAX_ENTRIES", "MAX_SOURCES", "MAX_BYTES"])
def test_past_a_limit_every_file_counts_as_included(tmp_path, monkeypatch, limit):
    assert not is_included(tmp_path, {"a.c": "int a;"})
    monkeypatch.setattr(sources, limit, 2)
    assert is_included(tmp_path, {})


def test_only_a_rescan_reads_files_and_only_changed_ones(tmp_path, monkeypatch):
    is_included(tmp_path, {"a.c": ""})
    known, read, original = Includers(Sources()), [], sources.read_bytes

    def ask():
        return configure(tmp_path / "dsp/kernels.c", None, Settings(), known).flags.is_included

    assert not ask()
    monkeypatch.setattr(sources, "read_bytes", lambda path: read.append(path.name) or original(path))
    (tmp_path / "a.c").write_text('#include "dsp/kernels.c"')
    assert not ask() and not read
    known.sources.rescan()
    assert ask() and read == ["a.c"]
