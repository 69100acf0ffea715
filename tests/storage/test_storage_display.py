"""The storage view, the lens and a variable's hover."""

from fuselens.analysis.subject import Options
from fuselens.render.annotations.storage import ANNOTATOR
from fuselens.render.fitting import joined
from fuselens.render.pictures import draw
from fuselens.render.view import ViewRequest
from fuselens.render.views.storage import VIEW
from tests.support.analyse import Source, example
from tests.support.views import as_read


def view_of(source, first_line=1):
    return VIEW.data(source.subject(), ViewRequest(first_line))


def hover_at(source, text):
    subject = source.subject()
    return as_read(joined([ANNOTATOR.hover(subject, subject.function.text.index(text))]))


def test_the_example_needs_64_cells_of_160():
    data = view_of(Source(example("share_arrays.c")), first_line=8)
    assert (data["cells_before"], data["cells_after"], data["lower_bound"]) == (160, 64, 64)
    assert [(scope["name"], scope["cell"], scope["size_text"], scope["live"]) for scope in data["scopes"]] == [
        ("first", 1, "N", [[10, 13]]),
        ("second", 1, "N", [[14, 17]]),
        ("half", 1, "N / 2", [[18, 21]]),
    ]
    assert "160 as written, 64 shared" in VIEW.formats["text"](data)
    assert "second" in draw("storage", data, "svg")


def test_packed_arrays_have_offsets():
    body = "int a[16], x[8], y[8]; a[n] = 1; g = a[n]; x[n] = 1; y[n] = 2; g = x[n] + y[n];"
    data = view_of(Source(f"int g;\nvoid kernel(int n) {{ {body} }}"))
    assert [(scope["cell"], scope["offset"], scope["incompatible"]) for scope in data["scopes"]] == [
        (1, 0, []),
        (1, 0, [3]),
        (1, 8, [2]),
    ]


def test_a_size_known_at_run_time_is_a_guess_until_it_is_set():
    text = "int g;\nvoid kernel(int n) { int a[n], b[n]; a[0] = 1; g = a[0]; b[0] = 2; g = b[0]; }"
    assert view_of(Source(text))["estimated"]
    data = view_of(Source(text, options=Options(sizes=(("n", 6),))))
    assert (data["cells_before"], data["cells_after"], data["estimated"]) == (12, 6, False)


def test_the_lens_applies_the_fix():
    source = Source(example("share_arrays.c"))
    (lens,) = ANNOTATOR.lenses(source.subject())
    assert lens.title == "Share storage: 640 → 256 bytes"
    assert lens.offer == source.offers("share")[0].key


def test_a_hover_gives_scopes_row_and_cell():
    markdown = hover_at(Source(example("chain.pseudo"), "chain.pseudo"), "M2\nF2")
    assert "`M2#2` is set on line 5 and read on line 6." in markdown
    assert "in use at the same time: `M1#2` (its row of the incompatibility matrix)" in markdown
    assert "Cell 2, with `M2#1`" in markdown


def test_a_hover_says_why_storage_is_not_shared():
    assert "the address of `first` is taken" in hover_at(Source(example("traps/address_identity.c")), "first")


def test_a_hover_stays_short_in_a_long_function():
    body = "".join(f"int v{at} = g; t = v{at}; g = t + s;\n" for at in range(200))
    source = Source(f"int g;\nvoid kernel(int s) {{ int t;\n{body}}}")
    assert max(len(hover_at(source, text)) for text in ("t = v100", "s;")) < 1000
