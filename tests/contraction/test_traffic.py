import pytest

from fuselens import ir
from fuselens.analysis.memory.model import function_model
from fuselens.analysis.subject import Options
from fuselens.analysis.traffic import as_written, gain
from fuselens.render.annotations.traffic import ANNOTATOR
from fuselens.render.view import ViewRequest
from fuselens.render.views.traffic import VIEW
from fuselens.transform.fusion.proposals import outlook
from tests.support import pipelines
from tests.support.analyse import Source, example
from tests.support.native import output_of
from tests.support.seeds import samples

COUNTERS = (
    "#include <stdio.h>\nstatic long reads, writes;\n"
    "static int tick(int r, int w) { reads += r; writes += w; return 0; }\n"
)


def sized(text, name="case.c", **sizes):
    return Source(text, name, options=Options(sizes=tuple(sizes.items())))


def instrumented(source):
    """Each element in the kernel counts itself as it is evaluated. It goes by the syntax tree, not by the model."""
    subject = source.subject()
    body, start = subject.function.body, source.starts[subject]
    targets = {store.target: bool(store.operator) for store in ir.find(ir.Assign, body)}
    addressed = {unary.operand for unary in ir.find(ir.Unary, body) if unary.operator == "&"}
    edits = {}
    for element in ir.find(ir.Index, body):
        if not isinstance(element.type, ir.ArrayType) and element not in addressed:
            edits[element.span.end - 1] = f" + tick({int(targets.get(element, True))}, {int(element in targets)})"
    return ir.apply_edits(source.text, [ir.Edit(ir.Span(at, at).shifted(start), text) for at, text in edits.items()])


def counted(stage):
    return stage["reads"], stage["writes"]


def test_five_loops_at_six_agree_with_instrumented_runs():
    source = sized(example("fuse_five.c"), n=6)
    data = VIEW.data(source.subject(), ViewRequest())
    assert (counted(data["before"]), counted(data["after"])) == ((39, 30), (0, 12))
    assert (data["before"]["energy"], data["before"]["bytes"], data["after"]["bytes"]) == (8.61, 768, 16)
    for stage, version in (("before", source), ("emitted", source.settled())):
        text = instrumented(version).split("int main")[0]
        report = output_of(COUNTERS + text + 'int main(void) { kernel(6); printf("%ld %ld", reads, writes); }')
        assert tuple(map(int, report.split())) == counted(data[stage])


@pytest.mark.generated
def test_counts_of_generated_kernels_agree_with_instrumented_runs():
    sources = {name: sized(text, n=9, m=5) for name, text in map(pipelines.kernel, range(samples(25)))}
    runs = "".join(f'reads = writes = 0; {name}(9, 5); printf("%ld %ld\\n", reads, writes);' for name in sources)
    main = f"void inspect(const void *cells, int count) {{}}\nint main(void) {{ {runs} }}"
    report = output_of(COUNTERS + "".join(map(instrumented, sources.values())) + main)
    exact = 0
    for source, line in zip(sources.values(), report.splitlines(), strict=True):
        traffic = as_written(source.subject(), function_model(source.subject()).accesses)
        for formula, seen in zip((traffic.reads, traffic.writes), map(int, line.split()), strict=True):
            assert formula.value == seen if formula.exact else formula.value >= seen, source.text
            exact += formula.exact
    assert exact >= 10


@pytest.mark.parametrize(
    ("loops", "formula", "at_seven"),
    [
        ("for (int i = 1; i < n - 1; i++)", "n - 2", 5),
        ("for (int i = 0; i < n; i += 2)", "(n + 1) / 2", 4),
        ("for (int i = n; i > 0; i--) if (i != 3)", "n - 1", 6),
        ("for (int i = 0; i < n; i++) for (int j = 0; j <= i; j++)", "(n*n + n) / 2", 28),
        ("for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) if (i < 2 || j < 2)", "4*n - 4", 24),
        ("for (int i = 9; i < n; i++)", "n - 9", 0),
        ("for (int i = 0; i < n; i++) if (drawn())", "≤ n", 7),
        ("while (drawn())", "≤ trips", "trips"),
    ],
)
def test_formulas(loops, formula, at_seven):
    text = f"int a[9], drawn(void); void kernel(int n) {{ {loops} a[0] = 1; }}"
    symbolic, numeric = (
        as_written(s.subject(), function_model(s.subject()).accesses) for s in (Source(text), sized(text, n=7))
    )
    assert (str(symbolic.writes), numeric.writes.value) == (formula, at_seven)


def test_the_model_reads_each_input_once_and_the_emitted_code_may_read_more():
    data = VIEW.data(sized(example("traps/sliding_window.c"), n=6).subject(), ViewRequest())
    assert [data[stage]["reads"] for stage in ("before", "after", "emitted")] == [34, 8, 36]


def test_retiming_shows_as_cost():
    data = VIEW.data(Source(example("retime.pseudo"), "retime.pseudo").subject(), ViewRequest())
    assert (data["before"]["cost"], data["after"]["cost"]) == (5, 3)
    assert ["cost", "5", "3", "3"] in [line.split() for line in VIEW.formats["text"](data).splitlines()]


def test_reuse_within_one_loop_is_no_gain_of_fusion():
    loop = "for (int i = 1; i < n; i++)"
    subject = Source(
        f"int a[9], b[9], c[9]; void f(int n) {{ {loop} a[i] = b[i] + b[i - 1]; {loop} c[i] = 1; }}"
    ).subject()
    assert not gain(subject, subject.function.body.statements, outlook(subject).proposals[0].plan).text


@pytest.mark.parametrize(
    ("loops", "name", "figures"),
    [
        ("b[i] = a[i] * a[i] * a[i]; c[i] = a[i] + a[i] * a[i];", "fuse", "(about 2*n → n array reads)"),
        ("b[i] = a[i]; c[i] = b[i];", "fuse", "(reuses cached data)"),
        (
            "t[i] = a[i] * a[i]; c[i] = t[i] + t[i] * a[i];",
            "contract",
            "(about 3*n → n array reads, about 2*n → n array writes, ",
        ),
        ("t[i] = a[i] * a[i]; c[i] = t[i] + (i ? t[i - 1] : 0);", "contract", "(about 2*n → n array writes, "),
    ],
)
def test_a_title_counts_the_loads_of_the_emitted_code(loops, name, figures):
    body = "".join(f"for (int i = 0; i < n; i++) {one};" for one in loops.split(";") if one)
    source = Source(f"int a[99], b[99], c[99]; void f(int n) {{ int t[99]; {body} }}")
    assert figures in source.offers(name)[0].title


def test_the_lens_applies_the_fix_and_the_hover_gives_the_formula():
    source = Source(example("fuse_five.c"), options=Options(read_energy=1, write_energy=2))
    subject = source.subject()
    (lens,) = ANNOTATOR.lenses(subject)
    assert lens.offer == source.offers("contract")[0].key
    assert (lens.title, lens.gain) == ("Fuse 5 loops and shrink a2, a3, a4", "about 768 → 16 bytes")
    assert lens.tooltip.startswith(source.offers("contract")[0].title)
    hover = ANNOTATOR.hover(subject, lens.span.start).markdown.replace("\\", "")
    assert "| Array reads | 7*n - 3 | 0 |" in hover
    assert "| Energy (relative estimate) | 1*(7*n - 3) + 2*(5*n) | 2*(2*n) |" in hover
    assert "| `a2` | 256 bytes | 2 cells, 8 bytes |" in hover


def test_a_given_size_overrides_a_macro_in_every_count():
    loop = "for (int i = 0; i < N; i++) { t[i] = a[i]; b[i] = t[i]; }"
    text = f"#define N 64\nfloat a[N], b[N];\nvoid kernel(void) {{ float t[N]; {loop} }}"
    before = VIEW.data(sized(text, N=10).subject(), ViewRequest())["before"]
    assert (before["reads"], before["bytes"]) == (20, 40)


def test_the_hover_says_which_loop_an_unknown_count_belongs_to():
    each, inner = "for (int i = 0; i < n; i++)", "for (int k = a[i]; k > 1; k /= 2)"
    source = Source(f"int a[99], b[99], c[99]; void f(int n) {{ {each} b[i] = a[i]; {each} {inner} c[i] += b[i]; }}")
    subject = source.subject()
    hover = ANNOTATOR.hover(subject, subject.function.text.index("for"))
    assert "trips" in hover.markdown and f"trips is the most iterations of `{inner}`." in hover.details
