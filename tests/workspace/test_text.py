import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fuselens import ir
from fuselens.workspace.suppression import Suppressions, silencing_edit
from fuselens.workspace.text import Text

texts = st.text("a \n\r\f\u2028é😀\ud800", max_size=12)


@settings(deadline=None, derandomize=True)
@given(texts, st.sampled_from(["utf-8", "utf-16", "utf-32"]))
def test_every_offset_comes_back_from_its_position(content, encoding):
    text = Text(content)
    for offset in range(len(content) + 1):
        if content[offset - 1 : offset + 1] != "\r\n":
            assert text.offset(*text.position(offset, encoding), encoding) == offset


@settings(deadline=None, derandomize=True)
@given(texts, texts, st.integers(0, 12), st.integers(0, 12))
def test_an_edited_text_has_the_lines_of_a_fresh_one(content, new, one, other):
    text = Text(content)
    text.line(0)
    edited = text.replaced(ir.Span(*sorted(min(each, len(content)) for each in (one, other))), new)
    assert edited.lines.starts == Text(edited.content).lines.starts


@settings(deadline=None, derandomize=True)
@given(texts, texts)
def test_line_edits_turn_one_text_into_the_other(old, new):
    assert ir.apply_edits(old, ir.line_edits(old, new)) == new


def test_columns():
    text = Text("x\fé😀y\r\nz")
    assert [text.position(4, encoding) for encoding in ("utf-8", "utf-16", "utf-32")] == [(0, 8), (0, 5), (0, 4)]
    assert text.offset(0, 99, "utf-16") == 5
    assert text.offset(0, 4, "utf-16") == 3  # Inside a surrogate pair.
    assert text.offset(9, 0) == 8


def test_people_do_not_count_the_byte_order_mark():
    assert Text("\ufeffab\ncd").place(1) == (1, 1)
    assert Text("\ufeffab\ncd").place(5) == (2, 2)


@pytest.mark.parametrize(
    ("source", "silenced"),
    [
        ("X; // fuselens: ignore[contour]", True),
        ("X; /* slow, but fuselens:ignore[dead-statement, contour] */", True),
        ("/* fuselens: ignore[contour] */ X;", True),
        ("X # fuselens: ignore[contour]", True),
        ("\ufeff  // fuselens: ignore[contour]\r\n  X;", True),
        ("# fuselens: ignore[contour]\nX", True),
        ("1: ▷ fuselens: ignore[contour]\n2: X", True),
        ("% fuselens: ignore[contour]\nX", True),
        ("/* fuselens: ignore[contour] */\n// why\n#pragma omp for\nX;", True),
        ("/* Why:\n * fuselens: ignore[contour]\n */\nX;", True),
        ("a; // fuselens: ignore[contour]\nX;", False),
        ("/* fuselens: ignore[contour] */ a;\nX;", False),
        ("// fuselens: ignore[contour]\na;\nX;", False),
        ("X;\n// fuselens: ignore[contour]", False),
        ("X; // fuselens: ignore[dead-statement]", False),
        ('X("fuselens: ignore[contour]");', False),
    ],
)
def test_suppression_comments(source, silenced):
    at = source.index("X")
    assert Suppressions(Text(source)).silences("contour", ir.Span(at, at + 1)) == silenced


@pytest.mark.parametrize(
    ("language", "source", "written"),
    [
        (ir.Language.C, "#define F a \\\n  /X", "#define F a \\\n  / @ X"),
        (ir.Language.C, "/* one\n two /* three */ X;", "/* one\n two /* three */ @ X;"),
        (ir.Language.C, "if (a)\n#pragma omp for\n  X;", "if (a)\n#pragma omp for\n  @\n  X;"),
        (ir.Language.PSEUDOCODE, "a = 1\ny = a + \\\n  X\n", "a = 1\n@\ny = a + \\\n  X\n"),
        (ir.Language.PSEUDOCODE, " 9: y = a\r\n       - X\r\n", " @\r\n 9: y = a\r\n       - X\r\n"),
    ],
)
def test_a_silencing_comment_breaks_no_line(language, source, written):
    after = ir.apply_edits(source, [silencing_edit(Text(source), language, "contour", source.index("X"))])
    comment = "/* fuselens: ignore[contour] */" if language is ir.Language.C else "# fuselens: ignore[contour]"
    assert after == written.replace("@", comment)
    assert Suppressions(Text(after)).silences("contour", ir.Span(0, 1).shifted(after.index("X")))
