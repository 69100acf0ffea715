"""The arguments of `fuselens`. A command's module is imported only when it runs."""

import argparse
import asyncio
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from fuselens.cli.terminal import FAILED, complain
from fuselens.release import RELEASE
from fuselens.rules.rule import Level
from fuselens.workspace import collector, settings
from fuselens.workspace.failure import MAX_RECURSION, InternalError

_VIEWS = "graph, matrix, traffic, storage, stack, iterations, flow, tasks, chain, postfix or tree"


def _define(text: str) -> str:
    try:
        return settings.checked_define(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _target(text: str) -> str:
    try:
        return settings.checked_target(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _codes(text: str) -> list[str]:
    codes = [code.strip() for code in text.split(",")]
    for code in codes:
        if code not in settings.known_codes():
            raise argparse.ArgumentTypeError(settings.unknown("code", code, settings.known_codes()))
    return codes


def _level(text: str) -> dict[str, Level]:
    code, _, level = text.partition("=")
    try:
        return settings.checked_level(code, level)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _sizes(text: str) -> list[tuple[str, int]]:
    pairs = [[part.strip() for part in pair.partition("=")] for pair in text.split(",")]
    if not all(name.isidentifier() and value.removeprefix("-").isdecimal() for name, _, value in pairs):
        raise argparse.ArgumentTypeError(f"`{text}` is not of the form NAME=INTEGER")
    return [(name, int(value)) for name, _, value in pairs]


def _count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= settings.MAX_COUNT:
        raise argparse.ArgumentTypeError(f"`{text}` is not a number from 1 to {settings.MAX_COUNT}")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fuselens", description="Shows dependences, fuses loops and shares storage in C and pseudocode."
    )
    parser.add_argument("--version", action="version", version=f"fuselens {RELEASE}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, *parents: argparse.ArgumentParser, alias: str = "") -> argparse.ArgumentParser:
        return commands.add_parser(
            name, help=summary, description=f"{summary.capitalize()}.", parents=parents, aliases=alias.split()
        )

    caching = argparse.ArgumentParser(add_help=False)
    caching.add_argument("--no-cache", action="store_true", help="neither read nor write the cache on disk")

    build = argparse.ArgumentParser(add_help=False, parents=[caching])
    add = build.add_argument
    add("-I", dest="include_paths", metavar="DIR", action="append", default=[], type=Path, help="look for headers here")
    add("-D", dest="defines", metavar="NAME[=VALUE]", action="append", default=[], type=_define, help="define a macro")
    add("--target", metavar="TRIPLE", type=_target, help="the machine to build for, such as arm-none-eabi")
    build.set_defaults(levels=[])

    many = argparse.ArgumentParser(add_help=False)
    add = many.add_argument
    add("paths", metavar="PATH", nargs="+", type=Path, help="a file, or a folder of .c, .h and .pseudo files")
    add("--level", dest="levels", metavar="CODE=LEVEL", action="append", default=[], type=_level, help="set a level")
    add("--force-exclude", action="store_true", help="apply `exclude` of fuselens.toml to the files named here too")
    add("-j", "--jobs", metavar="N", type=_count, help="worker processes (default: one for each core)")

    add = command("check", "report findings in files and folders", many, build).add_argument
    add("--format", choices=["text", "json", "sarif"], default="text")
    add("-v", "--verbose", action="store_true", help="say which target was taken for each file, and why")

    add = command("fix", "apply quick fixes until none is left", many, build).add_argument
    add("--diff", action="store_true", help="print the changes and write nothing")
    add("--select", metavar="CODE,...", action="extend", default=[], type=_codes, help="fix only these codes")

    optimise = command(
        "optimise", "apply the quick fixes and each loop nest's best safe plan", many, build, alias="optimize"
    )
    optimise.set_defaults(command="optimise")
    add = optimise.add_argument
    add("--diff", action="store_true", help="print the changes and write nothing")
    add("--function", metavar="NAME", help="(default: every function)")
    add("--measure", metavar="COMMAND", help="keep only what makes this build-and-run command faster")

    add = command("compare", "run two versions of each function on the same inputs", build).add_argument
    add("old", metavar="OLD", type=Path)
    add("new", metavar="NEW", type=Path)
    add("--function", metavar="NAME", help="(default: every function)")
    add("--format", choices=["text", "json"], default="text")

    add = command("show", "print one analysis of one function", build).add_argument
    add("view", metavar="VIEW", help=_VIEWS)
    add("file", metavar="FILE", type=Path)
    add("--function", metavar="NAME", help="(default: the first with loops, other than main)")
    add("--set", dest="sizes", metavar="NAME=N", action="extend", default=[], type=_sizes, help="a size, for counts")
    add("--kind", choices=settings.MATRIX_KINDS, type=str.upper, default="S", help="which matrix")
    add("--workers", metavar="K", type=_count, default=2, help="how many workers share the tasks (default: 2)")
    add("--format", choices=["text", "json", "csv", "dot", "svg"], default="text")

    add = command("server", "run the language server on standard input and output", caching).add_argument
    add("--stdio", action="store_true", help="the only transport; accepted because editors pass it")
    add("--clientProcessId", help=argparse.SUPPRESS)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if options.no_cache:
        os.environ["FUSELENS_NO_CACHE"] = "1"  # The workers inherit it.
    logging.basicConfig(format="fuselens: %(message)s")
    sys.setrecursionlimit(MAX_RECURSION)
    if isinstance(getattr(sys.stdout, "buffer", None), io.FileIO):
        # Under PYTHONUNBUFFERED, Python drops the rest of a write that Ctrl-Z or a full disk cuts short.
        sys.stdout = os.fdopen(sys.stdout.fileno(), "w", buffering=1, encoding=sys.stdout.encoding, closefd=False)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        gc.disable()
        command = import_module(f"fuselens.cli.{options.command}")
        collector.settle()
        status: int = asyncio.run(command.run(options))
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except InternalError as error:
        complain(str(error))
        return FAILED
    except OSError as error:
        # Python flushes again on exit, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 128 + signal.SIGPIPE
        complain(str(error))
        return FAILED
    return status
