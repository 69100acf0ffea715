"""Safe rewrites that rest on other files' summaries keep the behaviour of the whole program."""

import random

import pytest

from fuselens import ir
from tests.support.projects import output_of_folder, write
from tests.support.seeds import batches, name_of

# Both files have their own `t` and `count`. They share `total` and `table`.
STATE = "static unsigned t[48], count;\nextern unsigned total, table[48];\n"
BODIES = [
    "return x[i] * 3;",
    "return x[i + 1] ^ x[i];",
    "x[i] += 5; return 1;",
    "x[i + 1] += x[i]; return 2;",
    "t[i] += x[i]; return t[i + 1];",
    "t[i] = x[i]; return 3;",
    "return ++count;",
    "total = total * 3 + x[i]; return 4;",
    "return total + table[i + 1];",
    "table[i] += x[i]; return 5;",
    "return helper(i) + x[i];",
    "return back(i);",
]
STATEMENTS = [
    "y[i] += F(x, i);",
    "t[i] += F(y, i);",
    "table[i] = F(x, i) + count;",
    "x[i] = t[i] + total;",
    "count += F(t, i);",
]


def program(seeds):
    callees, kernels, calls = [], [], []
    for seed in seeds:
        rng, loops = random.Random(seed), []
        for at in range(2):
            callees.append(f"unsigned f{seed}_{at}(unsigned *x, int i) {{ {rng.choice(BODIES)} }}\n")
            kernels.append(f"unsigned f{seed}_{at}(unsigned *, int);\n")
            statement = rng.choice(STATEMENTS).replace("F", f"f{seed}_{at}")
            loops.append(f"  for (int i = 0; i < 40; i++)\n    {statement}\n")
        kernels.append(f"void kernel{seed}(unsigned *restrict x, unsigned *restrict y) {{\n{''.join(loops)}}}\n")
        calls.append(f"void kernel{seed}(unsigned *, unsigned *); kernel{seed}(x, y); show(x, y);\n")
    dump = "unsigned {}(void) {{ unsigned h = count; for (int i = 0; i < 48; i++) h = h * 31 + t[i]; return h; }}\n"
    ours = "static unsigned helper(int i) { return i; }\nunsigned back(int i) { return t[i + 1] + helper(i); }\n"
    theirs = "unsigned back(int);\nstatic unsigned helper(int i) { return count += i; }\n"
    main = f"""
    #include <stdio.h>
    unsigned total, table[48], ours(void), theirs(void);
    static void show(unsigned *x, unsigned *y) {{
      unsigned h = total;
      for (int i = 0; i < 48; i++) h = ((h * 31 + x[i]) * 31 + y[i]) * 31 + table[i];
      printf("%u %u %u\\n", h, ours(), theirs());
    }}
    int main(void) {{
      unsigned x[48], y[48];
      for (int i = 0; i < 48; i++) x[i] = i * i + 1, y[i] = 7 * i, table[i] = i;
      {"".join(calls)}
    }}
    """
    return {
        "a.c": STATE + ours + dump.format("ours") + "".join(kernels),
        "b.c": STATE + theirs + dump.format("theirs") + "".join(callees),
        "main.c": main,
    }


@pytest.mark.generated
@pytest.mark.parametrize("seeds", batches(24, 24), ids=name_of)
def test_safe_rewrites_keep_a_program_of_three_files(project, tmp_path, seeds):
    files = program(seeds)
    opened, expected = project(files), output_of_folder(tmp_path)
    offers = [one for one in opened.safe_offers() if one.function.name.startswith("kernel")]
    for name in ("fuse", "parallelise"):
        chosen = {one.function: one for one in offers if one.action.name == name}
        assert len(chosen) >= len(seeds) // 6
        edits = [edit for one in chosen.values() for edit in opened.edits(one)]
        write(tmp_path, {"a.c": ir.apply_edits(files["a.c"], sorted(set(edits), key=lambda edit: edit.span))})
        assert output_of_folder(tmp_path) == expected
