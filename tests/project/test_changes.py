"""After edits, renames and deletions across files, results that were kept equal those of a fresh run."""

import random
import shutil
import time
from argparse import Namespace

import pytest

from fuselens.cli import batch
from fuselens.frontend.c import CReader
from fuselens.workspace import checking
from fuselens.workspace.cache import entries
from tests.support.analyse import InlinePool
from tests.support.projects import Project, database, run, write
from tests.support.seeds import seeds

FILES = ["a.c", "b.c", "c.c", "lib/d.c", "tests/e.c"]
FUNCTIONS = ["f", "g", "h"]
PROTOTYPES = "".join(f"void {name}(int *x, int i);\n" for name in FUNCTIONS)
HEADERS = [f"#define STEP {step}\n{PROTOTYPES}" for step in ("0", "1", "(i / 2)")] + ["#define STEP 0\n"]
BODIES = ["x[i] += 2;", "x[i] = x[i + STEP];", "state = state * 3 + x[i];", "x[i] = state;", "CALL(x, i);", "x[i] = ;"]
CALLER = "void f(int *, int);\nvoid run(int *x) { for (int i = 0; i < 40; i++) f(x, i); }\n"
CALLEE = "void f(int *x, int i) { x[i] += 2; }\n"


def source(rng, name):
    """Each function mostly has its own file, so that many calls can be followed."""
    own = [each for at, each in enumerate(FUNCTIONS, 1) if rng.random() < (0.85 if FILES[at] == name else 0.07)]
    lines = ['#include "api.h"', rng.choice(["static int state;", "extern int state;"])]
    for each in own:
        head = rng.choice([""] * 8 + ["__attribute__((weak)) "])
        lines.append(f"{head}void {each}(int *x, int i) {{ {rng.choice(BODIES)} }}")
    loop = "for (int i = 0; i < 40; i++) { CALL(x, i); x[i] += state; }"
    lines.append(f"void run{rng.randrange(10**6)}(int *restrict x) {{ {loop} }}")
    lines += rng.choices(["", "int spawn(void) { return fork(); }", '#include "b.c"' * (name == "c.c")], [18, 1, 1])
    return "\n".join(line.replace("CALL", rng.choice(FUNCTIONS)) for line in lines) + "\n"


def change(rng, opened):
    folder, name = opened.folder, rng.choice(FILES)
    exists, kind = (folder / name).exists(), rng.random()
    if kind < 0.3:
        opened.change({name: source(rng, name)})
    elif kind < 0.5 and exists:
        opened.open(name, source(rng, name))
    elif kind < 0.6:
        opened.close(rng.choice([*FILES[1:], "api.h"]))
    elif kind < 0.7 and exists and (other := rng.choice(FILES[1:])) != name != "a.c":
        opened.change({other: (folder / name).read_text(), name: None})
    elif kind < 0.75 and exists and name != "a.c":
        opened.change({name: None})
    elif kind < 0.83:
        opened.change({rng.choice(["api.h", "lib/api.h"]): rng.choice(HEADERS)})
    elif kind < 0.9:
        opened.open("api.h", rng.choice(HEADERS))
    else:
        opened.change(database({each: rng.choice(["", "", "-fPIC"]) for each in FILES if rng.random() < 0.8}))


def results(opened):
    names = [name for name in opened.workspace.files if name.endswith(".c")]
    revisions = {name: opened.revision(name) for name in names}
    return {
        name: (revision.findings(), [one.inputs.context for one in revision.functions], opened.loops(name))
        for name, revision in revisions.items()
    }


class Pool(InlinePool):
    def __init__(self, size):
        pass

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        entries.close()


def check(folder):
    options = Namespace(include_paths=[], defines=[], target=None, levels=[])
    return run(
        batch.Batch(options, findings=True).each([folder], "", lambda _, one: checking.checked(one, describe=True))
    )


@pytest.mark.generated
@pytest.mark.parametrize("seed", seeds(4))
def test_kept_results_equal_fresh_ones(project, tmp_path, monkeypatch, seed):
    rng, folder = random.Random(seed), tmp_path / "project"
    cache = entries._Cache(entries.Store(tmp_path / "cache" / "results.db", entries.MAX_BYTES))
    monkeypatch.setattr(batch, "Pool", Pool)
    monkeypatch.setattr(entries, "_shared", lambda: cache)
    opened = project({name: source(rng, name) for name in FILES} | {"api.h": HEADERS[0]}, folder)
    opened.open("a.c")
    for _ in range(6):
        change(rng, opened)
        kept = results(opened), check(folder)
        with monkeypatch.context() as patch:
            patch.setattr(entries, "_shared", lambda: None)
            fresh = Project(folder)
            for name, file in opened.workspace.files.items():
                fresh.open(name, file.document.revision.text.content)
            assert kept == (results(fresh), check(folder))
            fresh.stop()


def test_each_kind_of_change_reaches_the_caller(project):
    own, shifted = (f"void f(int *x, int i) {{ x[i] += x[i + {step}]; }}\n" for step in (0, 1))
    opened = project({"a.c": CALLER, "b.c": own})
    steps = [
        (lambda: None, "parallel"),
        (lambda: opened.open("b.c", shifted), "carried"),
        (lambda: opened.close("b.c"), "parallel"),
        (lambda: write(opened.folder, {"b.c": shifted}), "carried"),  # No watcher tells of this one.
        (lambda: opened.change({"b.c": None, "lib/c.c": own}), "parallel"),
        (lambda: opened.open("new.c", own), "unknown"),
        (lambda: opened.close("new.c"), "parallel"),
        (lambda: shutil.rmtree(opened.folder / "lib"), "unknown"),
    ]
    assert [(step(), opened.verdicts())[1] for step, _ in steps] == [[expected] for _, expected in steps]


@pytest.mark.parametrize("kind", ["a pragma", "a second build"])
def test_an_open_caller_stops_inlining_what_is_now_built_otherwise(project, kind):
    heads = "void fill(int *restrict t)", "void use(const int *restrict t, int *restrict y)"
    caller = f"{heads[0]};\n{heads[1]};\nvoid run(int *restrict y) {{\n  int t[4096];\n  fill(t);\n  use(t, y);\n}}\n"
    loop = "for (int i = 0; i < 4096; i++)"
    stages = f"{heads[0]} {{ {loop} t[i] = i; }}\n{heads[1]} {{ {loop} y[i] = t[i]; }}\n"
    opened = project({"a.c": caller, "b.c": stages} | database({"a.c": "", "b.c": ""}))
    assert opened.offers()
    if kind == "a pragma":
        write(opened.folder, {"b.c": '#pragma GCC optimize ("O0")\n' + stages})
    else:
        opened.change(database({"a.c": "", "b.c": ["", "-DNDEBUG"]}))
    assert not opened.offers()


def test_a_callee_that_moves_has_its_new_line_and_costs_no_revision(project):
    opened = project({"a.c": CALLER, "b.c": CALLEE})
    revision = opened.revision("a.c")
    opened.open("b.c", "\n\n" + CALLEE)
    assert opened.callees()["f"].site.line == 3
    assert opened.revision("a.c") is revision


def test_an_emptied_buffer_defines_nothing(project):
    opened = project({"a.c": CALLER, "b.c": CALLEE, "c.c": CALLEE})
    assert opened.verdicts() == ["unknown"]
    opened.open("c.c", "")
    assert opened.verdicts() == ["parallel"]


def test_a_rival_definition_goes_and_no_watcher_tells(project):
    opened = project({"a.c": CALLER, "b.c": CALLEE, "c.c": CALLEE})
    assert opened.verdicts() == ["unknown"]
    write(opened.folder, {"c.c": None})
    assert opened.verdicts() == ["parallel"]


def test_the_command_of_a_callee_changes_and_no_watcher_tells(project):
    callee = "void f(int *x, int i) { x[i] += x[i + STEP]; }\n"
    opened = project({"a.c": CALLER, "b.c": callee} | database({"a.c": "", "b.c": "-DSTEP=i*0"}))
    assert opened.verdicts() == ["parallel"]
    write(opened.folder, database({"a.c": "", "b.c": "-DSTEP=1+i*0"}))
    opened.do(opened.workspace.refresh, opened.workspace.files["a.c"])  # As the server does every second.
    assert opened.verdicts() == ["carried"]


def test_a_header_that_changes_while_it_is_read_is_read_again(project, monkeypatch):
    caller = '#include "step.h"\nvoid run(int *x) { for (int i = 0; i < 40; i++) x[i] += x[NEXT]; }\n'
    opened, read = project({"a.c": caller, "step.h": "#define NEXT i\n"}), CReader.read

    def read_and_change(*arguments):
        outline, started = read(*arguments), time.time_ns()
        while (opened.folder / "step.h").stat().st_ctime_ns < started:  # The file system's clock is coarse.
            write(opened.folder, {"step.h": "#define NEXT i + 1\n"})
        return outline

    with monkeypatch.context() as patch:
        patch.setattr(CReader, "read", read_and_change)
        assert opened.verdicts() == ["parallel"]
    opened.do(opened.workspace.refresh, opened.workspace.files["a.c"])
    assert opened.verdicts() == ["carried"]
