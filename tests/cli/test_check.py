import json
import os
import pty
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fuselens.cli.main import main
from fuselens.cli.reference import reference
from fuselens.release import RELEASE
from tests.support.probing import function

ROOT = Path(__file__).parents[2]


def reported(result, code="probe"):
    files = json.loads(result.stdout)["files"]
    return {file["path"]: [each["message"] for each in file["findings"] if each["code"] == code] for file in files}


def test_text_has_an_excerpt_under_tabs_and_wide_characters(fuselens, write):
    write({"a.c": "\ufeffvoid f(void) {\r\n\t/* 漢 \x1b[2J */ int todo_a;\r\n}"})
    result = fuselens("check", "a.c")
    assert result.returncode == 1
    assert result.stdout == (
        "a.c:2:19: warning[probe] `todo_a` is not done\n"
        "  1 | void f(void) {\n"
        "    |      - in here\n"
        "  2 |     /* 漢 \ufffd[2J */ int todo_a;\n"
        "    |                       ^^^^^^\n"
        "\n"
        "Checked 1 file: 1 finding (warning: 1).\n"
    )


def test_hints_alone_are_a_pass(fuselens, write):
    write({"a.c": function("f", "todo_a"), "empty.c": ""})
    result = fuselens("check", ".", "--level", "probe=hint")
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "Checked 2 files: 1 finding (hint: 1).")


def test_json(fuselens, write):
    write({"a.c": "\n" + function("f", "todo_a") + function("exceeds")})
    (file,) = json.loads(fuselens("check", "a.c", "--format", "json").stdout)["files"]
    place = {"line": 2, "column": 20, "end_line": 2, "end_column": 26}
    related = {"line": 2, "column": 6, "end_line": 2, "end_column": 7, "message": "in here"}
    finding = {"code": "probe", "level": "warning", **place, "message": "`todo_a` is not done", "related": [related]}
    assert file["findings"][0] == finding
    assert [(each["name"], each["line"], each["analysed"]) for each in file["functions"]] == [
        ("f", 2, True),
        ("exceeds", 3, False),
    ]


def test_a_folder_gives_each_source_once_in_order(fuselens, write, tmp_path):
    names = ["a.c", "b.h", "c.pseudo", "sub/d.c"]
    write(
        dict.fromkeys([*names, ".hidden/e.c", "vendor/f.c", "notes.txt"], "")
        | {"fuselens.toml": 'exclude = ["vendor/"]'}
    )
    (tmp_path / "sub/same.c").symlink_to("../a.c")
    (tmp_path / "sub/loop").symlink_to("..")
    assert list(reported(fuselens("check", ".", "a.c", "vendor/f.c", "--format=json"))) == [*names, "vendor/f.c"]


def test_files_that_cannot_be_read_are_named_and_the_others_checked(fuselens, write, tmp_path):
    write(
        {"a.c": function("f", "todo_a"), "wide.c": "int x;".encode("utf-16"), "b.txt": "", "bad/x.c": "", "bad/y.c": ""}
    )
    write({"bad/fuselens.toml": "\nhints = 3"})
    os.mkfifo(tmp_path / "pipe.c")
    result = fuselens("check", "gone.c", "wide.c", "b.txt", "pipe.c", "bad", "a.c", "--format=json")
    assert (result.returncode, reported(result)) == (2, {"a.c": ["`todo_a` is not done"]})
    causes = ["gone.c: No such file", "wide.c: Holds NUL", "b.txt: Not C", "pipe.c: Not a regular", "toml:2: `hints`"]
    assert [result.stderr.count(cause) for cause in causes] == [1] * 5
    assert len(json.loads(result.stdout)["errors"]) == 5


def test_flags_win_over_the_settings_file(fuselens, write):
    write({"a.c": f'#include "n.h"\n#if N == 2 && M == 3\n{function("f", "todo_a")}#endif\n'})
    write({"one/n.h": "#define N 1", "two/n.h": "#define N 2"})
    write({"fuselens.toml": 'include-paths = ["one"]\ndefines = ["M=1"]'})
    assert reported(fuselens("check", "a.c", "-Itwo", "-D", "M=3", "--format=json")) == {
        "a.c": ["`todo_a` is not done"]
    }


def test_nothing_of_the_project_is_run(fuselens, write, tmp_path):
    commands = [{"directory": ".", "file": "a.c", "command": "./cc $(touch ran) -fplugin=./cc a.c"}]
    write({"a.c": function("f"), "cc": "#!/bin/sh\ntouch ran", "compile_commands.json": json.dumps(commands)})
    write({"networkx.py": "open('ran', 'w')", "islpy.py": "open('ran', 'w')"})
    (tmp_path / "cc").chmod(0o755)
    assert fuselens("check", "a.c").returncode == 0
    assert not (tmp_path / "ran").exists()


def test_an_internal_error_is_a_finding_unless_strict(fuselens, write):
    write({"a.c": function("raises")})
    lenient, strict = fuselens("check", "a.c", environment={"FUSELENS_STRICT": ""}), fuselens("check", "a.c")
    assert lenient.returncode == 0 and "hint[not-analysed] `raises` was not fully analysed" in lenient.stdout
    assert strict.returncode == 2 and "ZeroDivisionError" in strict.stderr


def test_a_terminal_gets_a_progress_bar(fuselens, write):
    write({"a.c": "", "b.c": ""})
    ours, theirs = pty.openpty()
    with ThreadPoolExecutor() as background:
        background.submit(fuselens, "check", ".", stderr=theirs, environment={"TERM": "xterm"}).add_done_callback(
            lambda _: os.write(theirs, b"the end")
        )
        drawn = b""
        while not drawn.endswith(b"the end"):
            drawn += os.read(ours, 4096)
    assert b"2/2" in drawn


def test_a_closed_pipe_ends_it_quietly(fuselens, write):
    write({"a.c": ""})
    ours, theirs = os.pipe()
    os.close(ours)
    assert fuselens("check", "a.c", stdout=theirs).stderr == ""


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fix a.c --select not-analyzed", "did you mean `not-analysed`?"),
        ("check a.c --level not-analysed=loud", "unknown level `loud`"),
        ("check a.c -D 1=2", "is no definition"),
        ("check a.c -j 0", "not a number from 1"),
        ("show graph a.c --set n", "NAME=INTEGER"),
    ],
)
def test_bad_arguments(arguments, message, capsys):
    with pytest.raises(SystemExit) as stopped:
        main(arguments.split())
    assert stopped.value.code == 2
    assert message in capsys.readouterr().err


def test_the_release_is_that_of_the_package():
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"] == RELEASE


def test_the_reference_of_diagnostics_is_current():
    advice = "run: python -m fuselens.cli.reference > docs/diagnostics.md"
    assert (ROOT / "docs/diagnostics.md").read_text(encoding="utf-8") == reference(), advice
