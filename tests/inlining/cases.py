"""What the tests of fusion across calls share."""

from dataclasses import replace

from fuselens import ir
from fuselens.workspace import queries
from tests.support.analyse import SAFE, Source, built_with
from tests.support.native import output_of
from tests.support.projects import Project, database, run, write
from tests.support.stage_programs import hashing_program

EXACT = built_with("-O2", "-ffp-contract=off")
WARNINGS = (
    *("-Werror=unused-function", "-Werror=unused-variable", "-Werror=address"),
    *("-Werror=div-by-zero", "-Werror=shift-count-negative", "-Werror=tautological-compare"),
)
CODES = ("fusable-loops", "fusable-if-disjoint", "fusion-blocked")


class InProject:
    """The file main.c among others, with as much of `Source` as these tests use."""

    def __init__(self, project, text=None):
        self.project = project
        project.open("main.c", text)
        self.text = project.revision("main.c").text.content

    def _offered(self):
        self.project.open("main.c", self.text)
        return [one for one in self.project.offers("main.c") if one.function.name == "run"]

    def offers(self, name=None, safety=SAFE, function="run"):
        return [
            one.action for one in self._offered() if name in (None, one.action.name) and one.action.safety in safety
        ]

    def edits(self, offer, function):
        return self.project.edits(next(one for one in self._offered() if one.action.key == offer.key), "main.c")

    def changed(self, text):
        return InProject(self.project, text)

    def refusals(self):
        offered, _ = run(queries.offers(self.project.revision("main.c"), ir.Span(0, len(self.text))))
        return [one.action.refusal for one in offered if one.action.refusal]


def in_project(folder, files, flags="-O2 -ffp-contract=off"):
    commands = {name: flags for name in files if name.endswith(".c")} if isinstance(flags, str) else flags
    return InProject(Project(folder, files | (database(commands) if commands else {})))


def opened(program, folder, flags=EXACT):
    """The main file, with the program's other files beside it. Without flags, the build is not known."""
    files = {"stages.h": program.header, "stages.c": program.other, "main.c": program.main}
    if program.other:
        return in_project(folder, files) if flags else in_project(folder, files, None)
    write(folder, files)
    return Source(program.main, folder / "main.c", flags)


def inlining(source, safety=SAFE):
    return [one for name in ("contract", "fuse") for one in source.offers(name, safety, "run") if one.inlines]


def text_after(source, offer):
    return ir.apply_edits(source.text, source.edits(offer, "run"))


def findings(source):
    return [(one.code, one.message) for code in CODES for one in source.findings(code, "run")]


def assert_all_alike(cases, output=lambda program: output_of(program, *WARNINGS)):
    """Each case is a program, and new texts of its main file."""
    versions = [replace(program, main=text) for program, texts in cases for text in (program.main, *texts)]
    results = iter(output(hashing_program(versions)).splitlines())
    for program, texts in cases:
        expected = next(results)
        for text in texts:
            assert next(results) == expected, f"{program.header}\n{program.other}\n{program.main}\n{text}"
