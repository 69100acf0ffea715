import itertools
from functools import partial
from xml.etree import ElementTree

import pygraphviz
import pytest

from fuselens.analysis.refusal import Refused, outcome
from fuselens.render import markdown
from fuselens.render.pictures import draw, formats, graph
from fuselens.render.pictures.canvas import COLOURS
from fuselens.render.pictures.picture import Setting
from fuselens.render.view import ViewRequest, all_views
from tests.support.analyse import EXAMPLES, Source, example

DRAWN = [name for name in all_views() if formats(name)]


def view(name, text, file="case.c", cursor=None, **request):
    source = Source(text, file)
    subject = source.subject()
    first_line = text.count("\n", 0, source.starts[subject]) + 1
    offset = subject.function.text.index(cursor) if cursor else None
    return all_views()[name].data(subject, ViewRequest(first_line, offset=offset, **request))


def picture(name, *arguments, **request):
    return ElementTree.fromstring(draw(name, view(name, *arguments, **request), "svg"))


def picture_of(name, file, **request):
    return picture(name, example(file), file, **request)


def texts(element):
    return [text.text for text in element.findall(".//{*}text") if text.text]


def items(root):
    return root.findall(".//*[@data-line]")


def drawing(root):
    return root.find("*[@data-part='body']")


def extent(rectangle):
    x, y, width, height = (float(rectangle.get(name)) for name in ("x", "y", "width", "height"))
    return x, y, x + width, y + height


def overlap(first, second):
    return first[0] < second[2] and second[0] < first[2] and first[1] < second[3] and second[1] < first[3]


@pytest.mark.parametrize(
    "file", ["fuse_five.c", "share_arrays.c", "structure_gotos.c", "retime.pseudo", "chain.pseudo"]
)
@pytest.mark.parametrize("name", DRAWN)
def test_a_picture_points_into_its_file_and_keeps_inside_its_frame(name, file):
    if name == "stack" and file.endswith(".pseudo"):
        pytest.skip("pseudocode has no stack")
    if name == "chain" and file != "chain.pseudo":
        pytest.skip("it is no chain")
    root = picture_of(name, file)
    assert texts(root)
    assert all(1 <= int(item.get("data-line")) <= example(file).count("\n") for item in items(root))
    for one in root.findall("*[@data-part]"):
        left, top, width, height = map(float, one.get("viewBox").split())
        assert width <= float(root.get("width")) and float(one.get("y")) + height <= float(root.get("height"))
        for box in map(extent, one.findall(".//{*}rect")):
            assert left <= box[0] <= box[2] <= left + width and top <= box[1] <= box[3] <= top + height


@pytest.mark.parametrize("name", ["graph", "flow", "storage", "tasks"])
@pytest.mark.parametrize("file", ["share_arrays.c", "chain.pseudo"])
def test_clickable_boxes_do_not_cover_each_other(name, file):
    boxes = [extent(box) for item in items(picture_of(name, file)) for box in item.findall("{*}rect")[:1]]
    assert len(boxes) >= 3
    assert not any(overlap(*pair) for pair in itertools.combinations(boxes, 2))


def test_source_text_stays_text():
    statement = r'p[0] = "<b>&lt;\N\"ж漢"'
    source = f"void kernel(char **p) {{ {statement}; }}"
    assert f"1: {statement}" in texts(picture("graph", source))
    drawn = pygraphviz.AGraph(string=draw("graph", view("graph", source), "dot")).draw(format="svg", prog="dot")
    assert f"1: {statement}" in texts(ElementTree.fromstring(drawn))


def test_characters_that_xml_forbids_are_replaced():
    data = view("graph", "void kernel(char **p) { p[0] = 0; }")
    data["operators"][0]["text"] = "a\x01\udce9"
    assert "1: a\ufffd\ufffd" in texts(ElementTree.fromstring(draw("graph", data, "svg")))


def test_a_contour_encloses_its_operators():
    root = picture_of("graph", "retime.pseudo")
    (contour,) = [extent(box) for box in drawing(root).findall(".//{*}rect[@class='orange']")]
    assert [overlap(contour, extent(item.find("{*}rect"))) for item in items(root)] == [True] * 4
    assert {"a (2)", "d (1)"} <= set(texts(root))


def test_the_cursor_marks_its_incompatible_operators():
    root = picture_of("graph", "closure.pseudo", cursor="2 -> 4")
    assert [texts(item) for item in items(root) if item.get("data-current")] == [["2", "excludes 3, 5"]]
    assert [texts(item)[0] for item in items(root) if item.find("*[@class='purple']") is not None] == ["3", "5"]


def test_a_large_graph_shows_what_the_cursor_depends_on():
    body = "".join(f"v{number} = {number}\n" for number in range(2, 200))
    data = view("graph", f"first = 1\n{body}last = first\n", "case.pseudo", cursor="last")
    drawn = [texts(item)[0] for item in items(ElementTree.fromstring(draw("graph", data, "svg", Setting(width=3000))))]
    assert len(drawn) == graph.MOST_AROUND_CURSOR[0]
    assert (drawn[0], drawn[-1]) == ("1: first = 1", "200: last = first")
    narrow = ElementTree.fromstring(draw("graph", data, "svg", Setting(width=600)))
    assert int(narrow.get("width")) < 750 and {"1: first = 1", "200: last = first"} <= set(texts(narrow))
    assert len(pygraphviz.AGraph(string=draw("graph", data, "dot"))) == 200


def test_a_matrix_has_its_entries_in_their_rows():
    root = picture_of("matrix", "closure.pseudo", kind="L")
    tips = [title.text for title in root.findall(".//{*}title") if title.text.startswith("row")]
    pairs = [(2, 3), (2, 5), (3, 2), (3, 4), (4, 3), (4, 5), (5, 2), (5, 4)]
    assert tips == [f"row {row}, column {column}: 1" for row, column in pairs]


def backward_arrows(root):
    """How many there are under each heading."""
    counts = {}
    for element in drawing(root).iter():
        if element.text in ("As written", "After the shift"):
            heading = element.text
            counts[heading] = 0
        elif counts and element.tag.endswith("path") and element.get("class") == "red":
            counts[heading] += 1
    return counts


def test_the_shift_turns_backward_arrows_round():
    counts = backward_arrows(picture_of("iterations", "fuse_ahead.c"))
    assert counts["As written"] > 0
    assert counts["After the shift"] == 0
    assert backward_arrows(picture_of("iterations", "fuse_plain.c")) == {"As written": 0}
    blocked = backward_arrows(picture_of("iterations", "blocked_last.c"))
    assert list(blocked) == ["As written"]
    assert blocked["As written"] > 0


def test_loops_far_apart_leave_no_empty_columns():
    text = "for i = 1, 4\na[i] = i\nend for\nfor i = 500001, 500004\nb[i] = a[500005 - i] + a[i - n]\nend for"
    data = view("iterations", text, "case.pseudo")
    numbers = [text for text in texts(ElementTree.fromstring(draw("iterations", data, "svg"))) if text.isdigit()]
    assert numbers == [*map(str, range(1, 5)), *map(str, range(500001, 500005))]
    last_row = all_views()["iterations"].formats["text"](data).splitlines()[-1]
    assert last_row.endswith(f"500004 {' ' * 7 * 4} 500001 500002 500003 500004")


def test_source_text_does_not_become_a_link():
    written = f"{markdown.escape('](offset:1)`')}{markdown.code('](offset:2)')} {markdown.link('x', 3)}"
    assert markdown.resolve_links(written, lambda at: f"#{at}") == "\\](offset:1)\\``](offset:2)` [x](#3)"


def test_the_panel_has_a_theme_colour_for_each_role():
    sheet = (EXAMPLES.parent / "vscode-extension/media/panel.css").read_text()
    assert [role for role in COLOURS if f".{role} {{" not in sheet] == []


def test_a_view_without_the_form_is_refused():
    with pytest.raises(Refused, match="no dot form"):
        draw("matrix", {}, "dot")


def test_a_graph_block_is_refused_just_where_a_view_needs_statements():
    answers = {name: outcome(partial(view, name, example("closure.pseudo"), "closure.pseudo")) for name in DRAWN}
    assert {name: str(answer) for name, answer in answers.items() if isinstance(answer, Refused)} == {
        "chain": "this is no chain: a chain is pseudocode with an output, and without loops, branches or arrays",
        "flow": "a `graph` block has dependences but no control flow",
        "stack": "pseudocode has no stack",
        "storage": "a graph has no variables",
        "traffic": "a graph has no arrays",
        "tree": "a `graph` block has no statements",
    }
