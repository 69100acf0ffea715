import pytest

from fuselens.workspace.suppression import invalid_ignores
from fuselens.workspace.text import Text


@pytest.mark.parametrize(
    ("line", "marked", "advice"),
    [
        ("// fuselens: ignore[fusible-loops]", "fusible-loops", "did you mean `fusable-loops`?"),
        ('puts("é"); /* fuselens: ignore[contour, dead_statement] */', "dead_statement", "mean `dead-statement`?"),
        ("x = 1  # fuselens:ignore [Contour]", "Contour", "did you mean `contour`?"),
        ("// fuselens: ignore fusable-loops", "fuselens: ignore", "write `fuselens: ignore[CODE]`"),
        (" * fuselens: ignore[]", "fuselens: ignore[]", "write `fuselens: ignore[CODE]`"),
    ],
)
def test_a_comment_that_silences_nothing_says_what_to_write(line, marked, advice):
    text = f"int x;\r\n{line}\r\n"
    (note,) = invalid_ignores(Text(text))
    assert (note.code, text[slice(*note.span)]) == ("invalid-ignore", marked)
    assert advice in note.message


def test_right_comments_and_strings_are_left_alone():
    text = '// fuselens: ignore[contour, data-race]\nputs("// fuselens: ignore[x]");\nputs("fuselens: ignore");\n'
    assert not list(invalid_ignores(Text(text + "// fuselens: ignores nothing\n")))
