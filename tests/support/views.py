"""A view's JSON, and what annotators show, from text."""

import json
import re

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


def hover(annotator, text, at):
    """At the first place where the function's text holds `at`, with links reduced to their labels."""
    subject = subject_of(text)
    found = annotator.hover(subject, subject.function.text.index(at))
    return found and re.sub(r"\[(\d+)\]\(offset:\d+\)", r"\1", found.markdown)
