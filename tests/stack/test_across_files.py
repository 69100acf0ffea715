"""`fuselens show stack` follows calls into the project's other files."""

import json
import subprocess
import sys

FILL = "for (int i = 0; i < g; i++) v[i] = i; g = v[g / 2];"
FILES = {
    "fuselens.toml": "",
    "main.c": f"""extern int g;
void stage(void), twice(void);
static void helper(void) {{ int v[100]; {FILL} }}
void top(void) {{ int v[100]; helper(); {FILL} stage(); twice(); }}
""",
    "stage.c": f"""int g;
void top(void);
static void helper(void) {{ int v[2000]; {FILL} }}

void stage(void) {{ int v[1000]; {FILL} helper(); if (g) top(); }}
""",
    "one.c": "void twice(void) {}\n",
    "other.c": "void twice(void) {}\n",
}


def test_the_chain_leads_through_another_files_static_function(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    command = [sys.executable, "-m", "fuselens", "show", "stack", "main.c", "--function", "top", "--format", "json"]
    data = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True, text=True).stdout)
    assert data["chain"] == ["top", "stage", "helper"]
    assert 12_800 < data["bytes"] < 13_000
    own, other = data["frames"]
    assert (own["file"], own["inlined"]) == (None, ["helper"])
    assert (other["file"], other["line"], other["inlined"]) == (str(tmp_path / "stage.c"), 5, ["helper"])
    assert [(array["line"], array["bytes"]) for array in other["arrays"]] == [(3, 8000), (5, 4000)]
    assert sorted((gap["cause"], gap["function"]) for gap in data["gaps"]) == [
        ("recursion", "stage"),
        ("unknown-callee", "top"),
    ]
