"""What the build, and the project's other files, do to `check` and `fix`."""

import json
import os

import pytest
from lsprotocol import types

from tests.support.editor import PLAIN, editor
from tests.support.native import output_of
from tests.workspace.test_compilation import database

KERNELS = """\
static void blend(int n, int *a, int *b) {
  for (int i = 0; i < n; i++) a[i] = i + 1;
  for (int i = 0; i < n; i++) b[i] += a[i];
}
static int p[8], q[8];
void plain(void) { blend(8, p, q); }
"""
MAIN = """\
#include <stdio.h>
#include "../dsp/kernels.c"
int main(void) { int v[8] = {0}; blend(6, v, v + 1); for (int i = 0; i < 8; i++) printf("%d ", v[i]); }
"""
MIRRORED = """\
void f(int *restrict a, int *restrict b) {
  for (int i = 0; i < 99; i++) a[i] = i;
  for (int i = 0; i < 99; i++) b[i] += a[AT(i)];
}
"""
FORWARDS, BACKWARDS = "-DAT(i)=i", "-DAT(i)=98-i"


def test_check_says_which_target_it_took(fuselens, write):
    write({"a.c": "", "b.pseudo": "", "compile_commands.json": database(("a.c", "ccache avr-gcc a.c"))})
    assert fuselens("check", "a.c").stdout == "Checked 1 file: no findings.\n"
    assert fuselens("check", "-v", "a.c").stdout.startswith(
        "a.c: the target is avr, because the compiler is `avr-gcc`\n"
    )
    files = json.loads(fuselens("check", ".", "--format=json", "--target", "riscv32-unknown-elf").stdout)["files"]
    assert [file["target"] for file in files] == [
        {"triple": "riscv32-unknown-elf", "reason": "`--target` names it"},
        None,
    ]


@pytest.mark.parametrize("command", [["check"], ["fix"], ["show", "graph"]])
def test_an_unknown_target_is_a_mistake(fuselens, command):
    result = fuselens(*command, "a.c", "--target", "aarch64")
    assert result.returncode == 2 and "unknown target `aarch64`; did you mean `aarch64-linux-gnu`" in result.stderr


def test_a_file_with_a_bad_entry_is_left_alone(fuselens, write, tmp_path):
    commands = database(("a.c", f"cc {FORWARDS} @gone.rsp"), ("b.c", f"cc {FORWARDS}"))
    write({"a.c": MIRRORED, "b.c": MIRRORED, "compile_commands.json": commands})
    result = fuselens("fix", ".")
    assert result.returncode == 2 and "gone.rsp was not read" in result.stderr
    assert [(tmp_path / name).read_text().count("for") for name in ("a.c", "b.c")] == [2, 1]


@pytest.mark.parametrize(("second", "loops"), [(BACKWARDS, 2), (f"{FORWARDS} -DSHARED -fwrapv", 1)])
def test_a_fix_is_right_for_every_command_that_builds_the_file(fuselens, write, tmp_path, second, loops):
    write({"a.c": MIRRORED, "compile_commands.json": database(("a.c", f"cc {FORWARDS}"), ("a.c", f"cc {second}"))})
    result = fuselens("fix", "a.c")
    assert (tmp_path / "a.c").read_text().count("for") == loops
    assert ("also built with `-DAT(i)=98-i`" in result.stderr) == (loops == 2)


def test_include_next_goes_on_to_the_later_paths(fuselens, write, tmp_path):
    wrapper = "#include_next <at.h>\n"
    write({"one/at.h": wrapper, "two/at.h": wrapper, "three/at.h": "#define AT(i) i\n"})
    write({"a.c": f"#include <at.h>\n{MIRRORED}", "compile_flags.txt": "-Ione\n-Itwo\n-isystem\nthree\n"})
    fuselens("fix", "a.c")
    assert (tmp_path / "a.c").read_text().count("for") == 1


@pytest.mark.parametrize(("name", "loops"), [("<at.h>", 2), ('"at.h"', 1)])
def test_iquote_serves_quotation_marks_alone(fuselens, write, tmp_path, name, loops):
    write({"own/at.h": "#define AT(i) i\n", "a.c": f"#include {name}\n{MIRRORED}", "compile_flags.txt": "-iquoteown"})
    fuselens("fix", "a.c")
    assert (tmp_path / "a.c").read_text().count("for") == loops


@pytest.mark.parametrize("path", [".", "dsp", "dsp/kernels.c"])
def test_an_included_file_keeps_its_result(fuselens, write, tmp_path, path):
    write({"dsp/kernels.c": KERNELS, "tests/main.c": MAIN})
    assert fuselens("fix", path).returncode == 0
    assert output_of(MAIN, f"-I{tmp_path}/tests") == "1 3 6 10 15 21 21 0 "


def test_the_same_file_is_fixed_when_nothing_includes_it(fuselens, write, tmp_path):
    write({"dsp/kernels.c": KERNELS, "tests/main.c": MAIN.replace("kernels.c", "kernels.h")})
    fuselens("fix", "dsp/kernels.c")
    assert (tmp_path / "dsp/kernels.c").read_text().count("for") == 1


async def has_quick_fix(buffer):
    return any(not action.disabled for action in await buffer.actions(only=["quickfix"]))


@pytest.mark.asyncio(loop_scope="session")
async def test_the_editor_follows_the_including_file(write, tmp_path):
    write({"dsp/kernels.c": KERNELS, "tests/main.c": ""})
    main = tmp_path / "tests/main.c"
    async with editor([tmp_path], PLAIN) as started:
        kernels, includer = started.open(tmp_path / "dsp/kernels.c", KERNELS), started.open(main, "")
        assert await has_quick_fix(kernels)
        includer.replace(0, 0, MAIN)
        assert not await has_quick_fix(kernels)
        includer.close()
        assert await has_quick_fix(kernels)
        for text in (MAIN, ""):
            main.write_text(text)
            started.notify(types.WORKSPACE_DID_CHANGE_WATCHED_FILES, {"changes": [{"uri": main.as_uri(), "type": 2}]})
            assert await has_quick_fix(kernels) == (not text)


@pytest.mark.asyncio(loop_scope="session")
async def test_the_editor_offers_no_fix_under_guessed_flags(write, tmp_path):
    write({"compile_commands.json": database(("a.c", "cc @gone.rsp"), ("b.c", "cc"))})
    async with editor([tmp_path], PLAIN) as started:
        buffers = [started.open(tmp_path / name, KERNELS) for name in ("a.c", "b.c")]
        assert [await has_quick_fix(buffer) for buffer in buffers] == [False, True]


def test_all_formats_agree_when_verdicts_run_out_of_time(fuselens, write):
    endless = "from fuselens.render import verdicts\ndef spin(_):\n  while True: pass\nverdicts.verdicts_json = spin\n"
    write({"a.c": "int f(void) { int unset; return unset; }", "fuselens.toml": "time-limit = 1"})
    write({"site/sitecustomize.py": endless})
    slowed = {"PYTHONPATH": os.pathsep.join(["site", *filter(None, [os.environ.get("PYTHONPATH")])])}
    text, listed, sarif = (
        fuselens("check", "a.c", "--format", name, environment=slowed) for name in ("text", "json", "sarif")
    )
    (file,) = json.loads(listed.stdout)["files"]
    assert text.returncode == listed.returncode == sarif.returncode == 1
    codes = [finding["code"] for finding in file["findings"]]
    assert codes == [result["ruleId"] for result in json.loads(sarif.stdout)["runs"][0]["results"]]
    assert f"{len(codes)} finding" in text.stdout
    (function,) = file["functions"]
    assert not function["analysed"] and "time limit" in function["loops_skipped"]


@pytest.mark.parametrize(("value", "hints"), [("ADC1->DR", 1), ("i", 0)])
def test_a_missing_system_header_gets_a_hint_where_it_matters(fuselens, write, value, hints):
    write({"a.c": f"#include <board.h>\nvoid f(int *a) {{ for (int i = 0; i < 9; i++) a[i] = {value}; }}\n"})
    assert fuselens("check", "a.c").stdout.count("<board.h> was not found") == hints


def test_findings_and_verdicts_name_a_guess(fuselens, write, tmp_path):
    text = "#ifdef __arm__\n#define AT(i) (98 - i)\n#else\n#define AT(i) i\n#endif\n" + MIRRORED
    write({"a.c": text})
    (file,) = json.loads(fuselens("check", "a.c", "--format=json").stdout)["files"]
    assert [each["message"].endswith("This assumes that `__arm__` is not defined.") for each in file["findings"]] == [
        True
    ]
    assert [loop["conditions"] for loop in file["functions"][0]["loops"]] == [["`__arm__` is not defined"]] * 2
    fuselens("fix", "a.c")
    assert (tmp_path / "a.c").read_text() == text
    fuselens("fix", "a.c", "--target", "x86_64-linux-gnu")
    assert (tmp_path / "a.c").read_text().count("for") == 1
