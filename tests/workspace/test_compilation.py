import json
from pathlib import Path

import pytest

from fuselens.workspace.settings import from_editor
from fuselens.workspace.toolchain.quoting import split_posix, split_response_file, split_windows
from tests.workspace.test_settings import configured


def database(*entries):
    """Each entry is a file and its command, or what stands in the list."""
    listed = [
        {"directory": ".", "file": each[0], "command": each[1]} if isinstance(each, tuple) else each for each in entries
    ]
    return json.dumps(listed)


@pytest.mark.parametrize(
    ("split", "command", "arguments"),
    [
        (split_posix, "cc -I/home/o'brien -DC='x' -DD=it's", ["cc", "-I/home/o'brien", "-DC='x'", "-DD=it's"]),
        (split_posix, r'-DS="With spaces, \"quotes\" and \\-es."', [r'-DS=With spaces, "quotes" and \-es.']),
        (split_posix, r'-DS=\"a\ b\" "" -DN="\n" # $(x)', ['-DS="a b"', "", r"-DN=\n", "#", "$(x)"]),
        (split_posix, """'-DS="a b"' '-DC='"'"'x'"'"''""", ['-DS="a b"', "-DC='x'"]),
        (split_posix, "-DA=' ' -DN=4 -DB=' '", ["-DA='", "'", "-DN=4", "-DB='", "'"]),
        (split_windows, r'C:\bin\cl.exe /I"C:\my dir\\" \\host\a', [r"C:\bin\cl.exe", "/IC:\\my dir\\", r"\\host\a"]),
        (split_windows, r"/DS=\"a\" /DC='x' /Iinc\ a.c", ['/DS="a"', "/DC='x'", "/Iinc\\", "a.c"]),
        (split_response_file, "-I'a b'\r\n-DC=\\'x\\' \"-DS=it's\"", ["-Ia b", "-DC='x'", "-DS=it's"]),
    ],
)
def test_quoting(split, command, arguments):
    assert split(command) == arguments


@pytest.mark.parametrize(
    "bad",
    [
        ("src/bad.c", 'cc "-DA src/bad.c'),
        ("src/bad.c", "cc @gone.rsp src/bad.c"),
        {"directory": "src", "file": "bad.c"},
        ("src/bad.c", "cc @\0 src/bad.c"),
        {"file": "src/bad.c", "command": "cc bad.c"},
        {"directory": ".", "arguments": ["cc", "src/bad.c"]},
    ],
)
def test_a_bad_entry_costs_its_own_file_alone(tmp_path, bad):
    good = configured(tmp_path, {"compile_commands.json": database(bad, None, ("src/a.c", "cc -DA"))})
    header, spoilt = (configured(tmp_path, {}, name) for name in ("src/bad.h", "src/bad.c"))
    assert good.errors == header.errors == ()
    assert good.flags.defines == header.flags.defines == ("A",)
    assert len(spoilt.errors) == 1


@pytest.mark.parametrize("folder", ["build", "builddir", "build/debug"])
def test_where_a_database_is_found(tmp_path, folder):
    entry = {"directory": str(tmp_path), "file": "src/a.c", "command": "avr-gcc -c src/a.c"}
    found = configured(tmp_path, {f"{folder}/compile_commands.json": database(entry)})
    assert (found.flags.target.triple, found.target_reason) == ("avr", "the compiler is `avr-gcc`")


def test_the_build_of_another_project_is_not_borrowed(tmp_path):
    other = database({"directory": str(tmp_path), "file": "other/b.c", "command": "avr-gcc -DB"})
    found = configured(tmp_path, {"build/other/compile_commands.json": other, "mine/.git": ""}, "mine/a.c")
    assert (found.flags.defines, found.flags.target.triple) == ((), "")


@pytest.mark.parametrize("name", ["out/arm", "out/arm/compile_commands.json"])
def test_a_setting_names_any_other(tmp_path, name):
    files = {"compile_flags.txt": "-DNEAR", "out/arm/compile_commands.json": database(("../../src/a.c", "cc -DNAMED"))}
    overrides, _ = from_editor({"compileCommands": name, "target": ""}, tmp_path)
    assert configured(tmp_path, files, overrides=overrides).flags.defines == ("NAMED",)
    assert configured(tmp_path, {"fuselens.toml": f'compile-commands = "{name}"'}).flags.defines == ("NAMED",)
    (error,) = configured(tmp_path, {"fuselens.toml": 'compile-commands = "gone.json"'}).errors
    assert "gone.json:1: No such file" in str(error)


@pytest.mark.parametrize("elsewhere", ["/no/such/checkout", r"C:\\Users\\me\\project"])
def test_a_database_from_another_computer(tmp_path, elsewhere):
    files = [("lib/a.c", "LIB"), ("src/b.c", "B"), ("src/a.c", "STATIC"), ("src/a.c", "SHARED")]
    entries = ({"directory": elsewhere, "file": name, "command": f"avr-gcc -D{macro}"} for name, macro in files)
    found = configured(tmp_path, {"compile_commands.json": database(("src/new.c", "avr-gcc"), *entries)})
    assert [each.defines for each in (found.flags, *found.other_builds)] == [("STATIC",), ("SHARED",)]


def test_a_database_that_was_written_through_a_link(tmp_path):
    (tmp_path / "link").symlink_to("src")
    commands = database(("src/b.c", "cc -DB"), ("link/a.c", "cc -DA"))
    assert configured(tmp_path, {"compile_commands.json": commands, "src/a.c": ""}).flags.defines == ("A",)


def test_pseudocode_needs_no_database(tmp_path):
    assert configured(tmp_path, {"build/old/compile_commands.json": "[", ".git": ""}, "a.pseudo").errors == ()


def test_the_target_setting(tmp_path):
    found = configured(tmp_path, {"fuselens.toml": 'target = "msp430-elf"', "compile_flags.txt": "-fsigned-char"})
    assert (found.flags.target.triple, found.target_reason) == ("msp430-elf", "fuselens.toml names it")
    assert {(model.int_bits, model.char_signed) for model in found.flags.target.models} == {(16, True)}
    (error,) = configured(tmp_path, {"fuselens.toml": '\ntarget = "arm-non-eabu"'}).errors
    assert ":2: unknown target `arm-non-eabu`; did you mean `arm-none-eabi`" in str(error)


def test_the_order_of_include_paths(tmp_path):
    command = "cc -Isystem -iquote quote -Iplain -isystem first -isystem ./system -Iplain"
    files = {"compile_commands.json": database(("src/a.c", command)), "fuselens.toml": 'include-paths = ["set"]'}
    flags = configured(tmp_path, files).flags
    assert [path.name for path in flags.include_paths] == ["set", "plain", "first", "system"]
    assert [path.name for path in flags.quote_paths] == ["set", "quote"]


def test_microsofts_flags(tmp_path):
    command = (
        r"cl.exe /DA /D B=2 -DC#3 /DGONE /UGONE /I..\inc /I /usr/x /FIa\b.h @more.rsp /Data/x.c /Users/y.c /Inc/z.c"
    )
    files = {
        "compile_commands.json": database((r"src\a.c", f"{command} /link /DLL")),
        "more.rsp": r"/external:I sdk\inc /U_WIN32".encode("utf-16"),
    }
    flags = configured(tmp_path, files).flags
    assert (flags.defines, flags.undefines) == (("A", "B=2", "C=3"), ("GONE", "_WIN32"))
    assert flags.include_paths == (tmp_path.parent / "inc", Path("/usr/x"), tmp_path / "sdk/inc")
    assert flags.forced_headers == ((tmp_path, "a/b.h"),)
    unix = configured(tmp_path, {"compile_commands.json": database(("src/a.c", "cc /DA /Inc -o -DB"))}).flags
    assert unix.defines == unix.include_paths == ()


def test_a_predefined_macro_can_be_removed(tmp_path):
    command = "aarch64-linux-gnu-gcc -U__linux__ -UN -DN=2"
    flags = configured(tmp_path, {"compile_commands.json": database(("src/a.c", command))}).flags
    assert (flags.defines, flags.undefines) == (("N=2",), ("__linux__",))
    assert "__linux__" in flags.target.undefined and "__linux__ 1" not in flags.target.macros


@pytest.mark.parametrize("second", ["build/b", "build/a"])
@pytest.mark.parametrize("source", ["src/a.c", "include/a.h"])
def test_several_targets_become_one_that_covers_them(tmp_path, second, source):
    entries = {"build/a": [], second: []}
    entries["build/a"].append(("../../src/a.c", "x86_64-linux-gnu-gcc -fno-strict-aliasing"))
    entries[second].append(("../../src/a.c", "arm-none-eabi-gcc -mfloat-abi=hard"))
    files = {f"{folder}/compile_commands.json": database(*each) for folder, each in entries.items()}
    found = configured(tmp_path, files | {".git": ""}, source)
    target = found.flags.target
    assert (target.triple, found.other_builds) == ("x86_64-linux-gnu, arm-none-eabi", ())
    assert [model.long_bits for model in target.models] == [64, 32]
    assert target.contracts and not target.strict_aliasing
    assert "_WIN32" in target.undefined and "__arm__" not in target.undefined and "__arm__ 1" not in target.macros
