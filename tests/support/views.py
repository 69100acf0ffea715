"""A view's JSON, and what annotators show, from text."""

import json
import re

from fuselens.render.fitting import joined
from fuselens.render.lines import numbered
from fuselens.render.view import ViewRequest, all_views
from tests.support.analyse import Source


def subject_of(text):
    """Text with a brace in it is C."""
    return Source(text, "case.c" if "{" in text else "case.pseudo").subject()


def view(name, text, form=None, **request):
    """The function must start on the first line for `line` to be the text's."""
    shown = all_views()[name]
    data = json.loads(json.dumps(shown.data(subject_of(text), ViewRequest(**request)), allow_nan=False))
    return shown.formats[form](data) if form else data


def as_read(text):
    """Without links or emphasis, and with the lines of a function that starts on line 1."""
    return re.sub(r"\[([^\[\]]*)\]\(offset:\d+\)|\*\*|\*(?=\()|(?<=\))\*", r"\1", numbered(text, 1))


def hover(annotator, text, at):
    """At the first place where the function's text holds `at`."""
    subject = subject_of(text)
    found = annotator.hover(subject, subject.function.text.index(at))
    return found and as_read(joined([found]))
