"""What a file shows of its names to the linker."""

import re
from collections.abc import Iterable

from fuselens.frontend.c import keywords
from fuselens.frontend.c.specifiers import Meaning
from fuselens.frontend.c.survey import Survey
from fuselens.frontend.outline import Linkage

_REDIRECTING = re.compile(rf"(?mi)^(\w*weak\w*|(_*(alias|ifunc|symver)_*|{'|'.join(keywords.ASSEMBLY)})\n\()$")
_VISIBILITY = re.compile(r'visibility_*\n\(\n"(\w+)"')
_PUSHED = re.compile(r"GCC\s+visibility\s+push\s*\(\s*default")


def linkage(survey: Survey, pragmas: Iterable[str]) -> Linkage:
    internal, defined, firm = set(), set(), {}
    for name, declared in survey.definitions.items():
        if any(each.static and each.names[name] is Meaning.VALUE for each in declared):
            internal.add(name)
        elif any(each.has_body and each.names[name] is Meaning.VALUE for each in declared):
            defined.add(name)
    unnamed = "default" if any(map(_PUSHED.match, pragmas)) else ""
    for name in defined.intersection(found.name for found in survey.functions):
        code = "\n".join(each.code for each in survey.definitions[name])
        is_redirected = any(found[0] != name for found in _REDIRECTING.finditer(code))
        if not (is_redirected or (name, "weak") in survey.attributes or name in survey.rivalled):
            firm[name] = next(iter(_VISIBILITY.findall(code)), unnamed)
    return Linkage(frozenset(internal), frozenset(defined), firm)
