"""Reports each `todo_` name, and goes wrong in the way that a function's name asks for."""

import ctypes
import os
import re
import time
from pathlib import Path

from fuselens import ir
from fuselens.limits import LimitExceeded
from fuselens.rules.rule import Finding, Level, Related, Rule


def _recurse():
    _recurse()


def _spin():
    while True:
        pass


def _exceed():
    raise LimitExceeded("more than 3 widgets")


def _wait():
    while not Path(os.environ["PROBE_FOLDER"], "go").exists():
        time.sleep(0.01)


FAULTS = {
    "raises": lambda: 1 / 0,
    "exceeds": _exceed,
    "recurses": _recurse,
    "hoards": lambda: bytes(1 << 32),
    "spins": _spin,
    "sticks": lambda: sum(range(1 << 62)),  # Never returns to the interpreter, so no signal handler runs.
    "segfaults": lambda: ctypes.string_at(0),
    "waits": _wait,
}


def check(subject):
    function = subject.function
    with Path(os.environ["PROBE_FOLDER"], "analysed").open("a") as log:
        log.write(f"{function.name} {os.getpid()}\n")
    FAULTS.get(function.name.rstrip("0123456789"), int)()
    for found in re.finditer(r"todo_\w+", function.text):
        related = (Related(function.name_span, "in here"),)
        yield Finding("probe", ir.Span(*found.span()), f"`{found[0]}` is not done", related)


RULE = Rule("probe", Level.WARNING, "A name that starts with `todo_`.", check)
