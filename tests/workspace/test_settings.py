import json
from pathlib import Path

import pytest

from fuselens.rules.rule import Level, all_rules
from fuselens.workspace.includers import Includers
from fuselens.workspace.project import configure, is_excluded
from fuselens.workspace.settings import Settings, from_editor, known_codes
from fuselens.workspace.sources import Sources

# As release 0.1.0 reads it. Every later release must too.
SETTINGS_0_1 = """\
include-paths = ["include"]
defines = ["N=4", "MAX(a,b)=a"]
exclude = ["vendor", "src/*.gen.c"]
hints = false
lenses = false
time-limit = 2.5

[levels]
not-analysed = "warning"

[energy]
read = 1
write = 0.5
"""


def configured(folder, files, source="src/a.c", overrides=None):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return configure(folder / source, None, overrides or Settings(), Includers(Sources()))


@pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: b"# \xe9\n" + text.encode()]
)
def test_every_setting(tmp_path, saved):
    found = configured(tmp_path, {"fuselens.toml": saved(SETTINGS_0_1)})
    assert found.errors == ()
    assert found.flags.include_paths == (tmp_path / "include",)
    assert (found.flags.defines, found.flags.root) == (("N=4", "MAX(a,b)=a"), tmp_path)
    assert (found.options.read_energy, found.options.write_energy, found.time_limit) == (1, 0.5, 2.5)
    assert found.levels == (("not-analysed", Level.WARNING),)
    assert not found.hints and not found.lenses
    excluded = [is_excluded(tmp_path / name) for name in ("vendor", "x/vendor", "src/a.gen.c", "src/a.c")]
    assert excluded == [True, True, True, False]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("fuselens.toml", "hints = true\nlenses = \n", ":2: not valid TOML: Invalid value"),
        ("fuselens.toml", '\ndefines = ["a"', ":2: not valid TOML: Unclosed array"),
        ("fuselens.toml", "# hint = 1\n\nhint = true", ":3: unknown setting `hint`; did you mean `hints`?"),
        ("fuselens.toml", 'defines = "N"', ":1: `defines` must be a list of strings"),
        ("fuselens.toml", 'defines = ["-DN"]', ":1: `-DN` is no definition"),
        ("fuselens.toml", '[levels]\n\nnot-analyzed = "off"', ":3: unknown code `not-analyzed`; did you mean"),
        (
            "fuselens.toml",
            '\nlevels = { "not-analysed" = "warn" }',
            ":2: unknown level `warn`; did you mean `warning`?",
        ),
        ("fuselens.toml", "levels = 3", ":1: `levels` must be a table"),
        ("fuselens.toml", "[energy]\nwrite = 1\nread = nan", ":3: `energy.read` must be a number"),
        ("fuselens.toml", "time-limit = 0", ":1: `time-limit` must be a number of seconds"),
        ("fuselens.toml", "hints = true".encode("utf-16"), "UTF-16; save it as UTF-8"),
        ("compile_commands.json", "[\n{,}]", ":2: not valid JSON"),
        ("compile_commands.json", "{}", "expected a list"),
        ("compile_commands.json", '[{"file": "a.c"}]', "entry 1 needs `directory`"),
        ("compile_commands.json", '[{"file": "a.c", "directory": "src", "command": "cc \\""}]', "no closing quotation"),
        ("compile_flags.txt", "@gone.rsp", "gone.rsp was not read: No such file"),
        ("compile_flags.txt", "@.", "was not read: Not a regular file"),
        ("compile_flags.txt", "@compile_flags.txt", "past the limit of 100 response files"),
    ],
)
def test_a_bad_file_is_named_with_its_line(tmp_path, name, text, message):
    (error,) = configured(tmp_path, {name: text}).errors
    assert str(error).startswith(str(tmp_path / name))
    assert message in str(error)
    assert configured(tmp_path, {}).errors == (error,)


def test_later_sources_win(tmp_path):
    files = {
        "compile_flags.txt": "-Ibuild\n-DN=1\n",
        "fuselens.toml": 'include-paths = ["toml"]\ndefines = ["N=2"]\nhints = false',
    }
    overrides, _ = from_editor(
        {"includePaths": ["editor"], "defines": ["N=3"], "hints": True, "lenses": None}, tmp_path
    )
    found = configured(tmp_path, files, overrides=overrides)
    assert [path.name for path in found.flags.include_paths] == ["editor", "toml", "build"]
    assert found.flags.defines == ("N=1", "N=2", "N=3")
    assert found.hints


def test_the_editor_keeps_its_good_settings_beside_bad_ones():
    section = {"levels": {"not-analysed": "off", "other": "off"}, "energy": {"read": 0, "write": None}, "path": "x"}
    settings, problems = from_editor(section, Path())
    assert settings == Settings(levels={"not-analysed": Level.OFF}, read_energy=0)
    assert len(problems) == 1


def test_compile_commands(tmp_path):
    build = str(tmp_path / "build")
    entries = [
        {
            "directory": build,
            "file": "../src/a.c",
            "command": "cc -I ../inc '-DS=\"a b\"' -DGONE -UGONE -isystem/s -c a.c",
        },
        {"directory": build, "file": "../src/b.c", "arguments": ["cc", "-DB"]},
        {"directory": build, "file": str(tmp_path / "lib/c.c"), "arguments": ["cc", "-D", "C"]},
    ]
    files = {"build/compile_commands.json": json.dumps(entries)}
    flags = configured(tmp_path, files).flags
    assert (flags.include_paths, flags.defines) == ((tmp_path / "inc", Path("/s")), ('S="a b"',))
    assert configured(tmp_path, {}, "src/b.h").flags.defines == ("B",)
    assert configured(tmp_path, {}, "lib/deep/new.c").flags.defines == ("C",)


def test_compile_flags_as_windows_saves_them(tmp_path):
    flags = configured(tmp_path, {"compile_flags.txt": "\ufeff-I\r\nmy include\r\n\r\n-std=c11\r\n-DN=2 \r\n"}).flags
    assert (flags.include_paths, flags.defines) == ((tmp_path / "my include",), ("N=2",))


def test_response_files_are_followed_as_they_change(tmp_path):
    entry = {"directory": str(tmp_path / "build"), "file": "../src/a.c", "command": "cc -DA @flags.rsp -DZ a.c"}
    files = {
        "compile_commands.json": json.dumps([entry]),
        "build/flags.rsp": '\ufeff-I"my include"\r\n@more/inner.rsp\r\n',
        "build/more/inner.rsp": "-D N=1",
    }
    flags = configured(tmp_path, files).flags
    assert (flags.include_paths, flags.defines) == ((tmp_path / "build/my include",), ("A", "N=1", "Z"))
    assert configured(tmp_path, {"build/more/inner.rsp": "-DN=22 -UA"}).flags.defines == ("N=22", "Z")


def test_flags_take_effect_in_the_compilers_order(tmp_path):
    arguments = """-idirafter d -isystem c --include-directory=b -iquote a -include 2.h -imacros 1.h --include=3.h
        -Xclang -include-pch -Xclang 4.pch -Xclang -include -Xclang 4.h -Wp,-DA,-DB --undefine-macro B -fopenmp"""
    flags = configured(tmp_path, {"compile_flags.txt": "\n".join(arguments.split())}).flags
    assert [path.name for path in flags.include_paths] == ["b", "c", "d"]
    assert flags.quote_paths == (tmp_path / "a",)
    assert flags.forced_headers == tuple((tmp_path, f"{number}.h") for number in (1, 2, 3, 4))
    assert flags.defines == ("A",)
    assert flags.target.macros == ("_OPENMP 201511",)


def test_rules_are_named_after_their_codes():
    assert known_codes() == [rule.code for rule in all_rules()]
