"""What hints, hovers and the JSON report say of a loop under a pragma."""

from fuselens.render.annotation import all_annotators
from fuselens.render.verdicts import verdicts_json
from tests.support.analyse import Source

SOURCE = Source("""void unknown(int);
void kernel(int n, double *restrict a, double *p, double *q, double g[8][8]) {
  int j;
#pragma omp parallel for
  for (int racy = 0; racy < 8; racy++)
    for (j = 0; j < 8; j++) g[racy][j] = 0;
#pragma omp parallel for
  for (int right = 0; right < n; right++)
    for (int inner = 0; inner < 8; inner++) a[right * 8 + inner] = 0;
#pragma omp parallel for
  for (int apart = 0; apart < n; apart++) p[apart] = q[apart + 1];
#pragma omp parallel for
  for (int unseen = 0; unseen < n; unseen++) unknown(unseen);
  for (int plain = 0; plain < n; plain++) a[plain] = 1;
}
""")


def _hover(text):
    subject = SOURCE.subject()
    offset = subject.function.text.index(text)
    found = (each.hover(subject, offset) for each in all_annotators() if each.hover)
    return "\n\n".join(hover.markdown for hover in found if hover)


def test_a_hint_says_whether_the_pragma_is_right():
    hints = [hint for each in all_annotators() if each.hints for hint in each.hints(SOURCE.subject())]
    headers = [span.end for span, _ in verdicts_json(SOURCE.subject())]
    assert [next(hint.label for hint in hints if hint.offset == end) for end in headers] == [
        "data race on j",
        "data race on j",
        "pragma is right",
        "parallel",
        "pragma is right unless pointers overlap",
        "pragma not checked",
        "parallel",
    ]


def test_a_hover_starts_with_the_race_and_links_both_accesses():
    hover = _hover("for (int racy")
    assert hover.startswith("Data race on `j`: thread 0")
    assert hover.split("\n\n")[1].count("](offset:") == 2
    assert "\n\nWithout OpenMP: parallel" in hover
    assert _hover("#pragma omp").startswith("Data race on `j`")
    assert "The pragma is right if `p` and `q` do not overlap" in _hover("for (int apart")
    assert "The pragma could not be checked: the call to `unknown`" in _hover("for (int unseen")


def test_the_report_gives_each_pragma_a_status():
    loops = [loop for _, loop in verdicts_json(SOURCE.subject())]
    statuses = [loop["pragma"] and loop["pragma"]["status"] for loop in loops]
    assert statuses == ["race", "race", "right", None, "right", "unchecked", None]
    assert loops[0]["pragma"]["variables"] == ["j"] and loops[0]["message"].startswith("Data race on `j`")
    assert loops[4]["pragma"]["conditions"] == ["`p` and `q` do not overlap"]
