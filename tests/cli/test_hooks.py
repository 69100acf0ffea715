import re
from pathlib import Path

from tests.support.probing import function

HOOKS = (Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text()


def test_the_hooks_leave_excluded_files_and_cplusplus_alone(fuselens, write, tmp_path):
    text = function("f", "todo_a")
    files = {"a.c": text, "b.gen.c": text, "vendor/deep/c.c": text, "d.h": f"class A {{}};\n{text}"}
    write(files | {"fuselens.toml": 'exclude = ["vendor", "*.gen.c"]'})
    check, fix = (entry.split() for entry in re.findall(r"entry: fuselens (.*)", HOOKS))
    assert fuselens(*fix, "-j1", *files).returncode == 0
    assert [name for name, old in files.items() if (tmp_path / name).read_text() != old] == ["a.c"]
    checked = fuselens(*check, "-j1", *files)
    assert (checked.returncode, checked.stdout) == (0, "Checked 1 file: no findings.\n")
