"""The verdicts on many small functions at once."""

from functools import cache

from fuselens.analysis.verdicts import verdicts
from tests.support.analyse import Source
from tests.support.verdicts import label

EACH = "for (int i = 0; i < m; i++)"


def labeller(above, parameters, bodies):
    """A function from each body to the label of its first loop. One file holds them all, so it is read once."""

    @cache
    def source():
        return Source(above + "".join(f"void f{at}({parameters}) {{ {body} }}\n" for at, body in enumerate(bodies)))

    def label_of(body):
        subject = source().subject(f"f{list(bodies).index(body)}")
        return label(subject.function, verdicts(subject)[0])

    return label_of
