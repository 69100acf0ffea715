"""How often the validator can answer, how long it takes, and how many seeded slips it catches.

Usage, from the top of the repository:
    python -m benchmarks.validator rewrites FOLDER... [--actions all] [--most N] [--verbose]
    python -m benchmarks.validator slips [FOLDER...] [--programs N] [--each N] [--verbose]
"""

import argparse
import gc
import random
import statistics
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from fuselens import ir
from fuselens.analysis.refusal import Refused
from fuselens.validate import Answer
from fuselens.workspace import jobs, subjects, validation
from tests.support import slips
from tests.support.analyse import SAFE, Source, built_with

LOOPS_AND_STORAGE = "fuse,contract,retime,share,split,interchange,distribute,tile,jam,promote,interleave,optimise"


def sources(folder):
    paths = [folder] if folder.is_file() else sorted(folder.rglob("*"))
    for path in paths:
        if path.suffix in (".c", ".pseudo"):
            flags = replace(built_with("-O3"), root=folder.resolve())
            yield Source(path.read_text(errors="replace"), str(path.resolve()), flags)


def rewrites(source, actions, most):
    """Each safe rewrite as it is built, before the validator has seen it."""
    for function in source.revision.functions:
        subject, counts = subjects.subject_of(function.inputs), Counter()
        everywhere = ir.Span(0, len(subject.function.text))
        for offer in (*jobs.offers_of(subject)[0], *jobs.offers_of(subject, everywhere)[0]):
            if offer.build and offer.safety in SAFE and (actions == "all" or offer.name in actions.split(",")):
                counts[offer.name] += 1
                if counts[offer.name] <= most:
                    try:
                        yield function, subject, offer, subject.rewritten(offer.build().edits).function
                    except Refused:
                        continue


def measure_rewrites(options):
    print("| folder | rewrites | same | unchecked | differs | median | 90th percentile | slowest |\n|" + "---|" * 8)
    for folder in options.folders:
        answers, seconds = Counter(), []
        for source in sources(folder):
            for function, subject, offer, new in rewrites(source, options.actions, options.most):
                gc.disable()  # As in a worker, which collects between jobs.
                start = time.process_time()
                callees = source.callees(function.name)
                result = validation.validated(subject.function, new, subject.context, callees)
                seconds.append(time.process_time() - start)
                gc.enable()
                answers[result.answer] += 1
                if result.answer is Answer.DIFFERS or (options.verbose and result.answer is not Answer.SAME):
                    print(f"{source.path.name} {new.name} {offer.key} {result.answer.value}: {result.detail}")
        if seconds:
            times = statistics.median(seconds), sorted(seconds)[len(seconds) * 9 // 10], max(seconds)
            same = f"{answers[Answer.SAME]} ({answers[Answer.SAME] / len(seconds):.0%})"
            counts = len(seconds), same, answers[Answer.UNCHECKED], answers[Answer.DIFFERS]
            cells = folder.name, *counts, *(f"{each * 1000:.0f} ms" for each in times)
            print("|", " | ".join(map(str, cells)), "|", flush=True)


def measure_slips(options):
    """A slip counts if the program that gcc builds from it, with the sanitizers, prints something else or fails."""
    cases = [case for seed in range(options.first, options.first + options.programs) for case in slips.generated(seed)]
    for folder in options.folders:
        for source in sources(folder):
            if any(function.name == "main" for function in source.revision.functions):
                others = (each.name for each in source.revision.functions if each.name != "main")
                cases += [slips.Case(source, name, slips.whole_program) for name in others]
    counts, chooser = Counter(), random.Random(0)
    for case in cases:
        for slip, changes_run, result in slips.trials(case, chooser, options.each):
            counts[slip.kind, changes_run, result.answer] += 1
            if options.verbose and changes_run != (result.answer is Answer.DIFFERS):
                change = ir.edit_between(slip.right, slip.wrong)
                print(f"{slip.kind}, changes the run: {changes_run}, {result.answer.value}: {result.detail}")
                around = slip.wrong[max(0, change.span.start - 70) : change.span.end + 40]
                print(f"  {around!r}\n  was {slip.right[slice(*change.span)]!r}")
    print("| slip | change the run | caught | unchecked | missed | leave the run as it is | of those, differ |")
    print("|" + "---|" * 7)
    for kinds in (*([kind] for kind in slips.KINDS), slips.KINDS):
        bad, quiet = (
            {each: sum(counts[kind, how, each] for kind in kinds) for each in Answer} for how in (True, False)
        )
        total = sum(bad.values())
        caught = f"{bad[Answer.DIFFERS]} ({bad[Answer.DIFFERS] / (total or 1):.0%})"
        cells = total, caught, bad[Answer.UNCHECKED], bad[Answer.SAME], sum(quiet.values()), quiet[Answer.DIFFERS]
        print("|", " | ".join(map(str, (kinds[0] if len(kinds) == 1 else "all", *cells))), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("what", choices=["rewrites", "slips"])
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--actions", default=LOOPS_AND_STORAGE, help="names with commas between them, or `all`")
    parser.add_argument("--most", type=int, default=1000, help="rewrites of one name in one function")
    parser.add_argument("--programs", type=int, default=0, help="seeds for each generator of random programs")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--each", type=int, default=2, help="slips of each kind in one rewrite")
    parser.add_argument("--verbose", action="store_true", help="print each case without the expected answer")
    options = parser.parse_args()
    (measure_rewrites if options.what == "rewrites" else measure_slips)(options)


if __name__ == "__main__":
    main()
