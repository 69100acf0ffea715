"""Plain data as bytes: numbers, strings, paths, containers, and the records and enumerations of Fuselens.

A cache folder may come with a checkout, so this is not pickle. Decoding builds data and can call nothing else.
"""

import dataclasses
import json
from collections.abc import Callable, Iterable
from enum import Enum
from functools import cache
from hashlib import blake2b
from importlib import import_module
from itertools import chain
from pathlib import PosixPath
from typing import Any, NamedTuple

from fuselens.workspace.failure import Failure

_ATOMS = frozenset([str, int, bool, float, type(None)])
_LAYERS = "ir", "frontend", "analysis", "edit", "transform", "rules", "render", "workspace"
_PACKAGES = tuple(f"fuselens.{name}." for name in _LAYERS)
_LONG = 200


class NotPlain(Exception):
    pass


class Incomplete(Exception):
    """It holds a `Failure`, and another try may do better."""


class _Form(NamedTuple):
    """How the values of one type are taken apart and put together."""

    name: str
    parts: Callable[[Any], Iterable[Any]]
    make: Callable[..., Any]
    compared: Callable[[Any], Iterable[Any]] | None = None
    """The parts that decide equality, if not all do."""


_BUILT_IN: dict[type, _Form] = {
    tuple: _Form("tuple", iter, lambda *parts: parts),
    list: _Form("list", iter, lambda *parts: list(parts)),
    set: _Form("set", iter, lambda *parts: set(parts)),
    frozenset: _Form("frozenset", iter, lambda *parts: frozenset(parts)),
    dict: _Form(
        "dict",
        lambda value: chain.from_iterable(value.items()),
        lambda *parts: dict(zip(parts[::2], parts[1::2], strict=True)),
    ),
    bytes: _Form("bytes", lambda value: [value.hex()], bytes.fromhex),
    range: _Form("range", lambda value: [value.start, value.stop, value.step], range),
    PosixPath: _Form("path", lambda value: [str(value)], PosixPath),
}


@cache
def _form(kind: type[Any]) -> _Form:
    if kind in _BUILT_IN:
        return _BUILT_IN[kind]
    if kind is Failure:
        raise Incomplete
    name = f"{kind.__module__}:{kind.__qualname__}"
    if name.startswith(_PACKAGES):
        if issubclass(kind, Enum):
            return _Form(name, lambda member: [member.value], kind)
        if issubclass(kind, tuple) and hasattr(kind, "_fields"):
            return _Form(name, iter, kind)
        if dataclasses.is_dataclass(kind) and kind.__eq__ is not object.__eq__:
            return _record_form(name, kind)
    raise NotPlain(f"{name} is not plain data")


def _record_form(name: str, kind: Any) -> _Form:
    fields = [field for field in dataclasses.fields(kind) if field.init]
    names, compared = [field.name for field in fields], [field.name for field in fields if field.compare]

    def by_keyword(*parts: Any) -> Any:
        return kind(**dict(zip(names, parts, strict=True)))

    return _Form(
        name,
        lambda record: [getattr(record, each) for each in names],
        by_keyword if any(field.kw_only for field in fields) else kind,
        lambda record: [getattr(record, each) for each in compared],
    )


@cache
def _maker(name: str) -> Callable[..., Any]:
    module, _, own_name = name.partition(":")
    if module.startswith(_PACKAGES):
        return _form(getattr(import_module(module), own_name)).make
    return {form.name: form.make for form in _BUILT_IN.values()}[name]


def encode(value: object) -> bytes:
    """Raises `NotPlain` or `Incomplete`. An object that is shared is written once."""
    atoms: dict[tuple[type, object], int] = {}
    forms: dict[str, int] = {}
    rows: list[list[int]] = []
    # Each object is held, so that no other can take its id.
    written: dict[int, tuple[int, object]] = {}

    def place(part: object) -> int:
        kind: Any = type(part)
        if kind in _ATOMS:
            return atoms.setdefault((kind, part), ~len(atoms))
        if id(part) not in written:
            form = _form(kind)
            rows.append([forms.setdefault(form.name, len(forms)), *[place(each) for each in form.parts(part)]])
            written[id(part)] = len(rows) - 1, part
        return written[id(part)][0]

    root = place(value)
    document = [root, list(forms), rows, [atom for _, atom in reversed(atoms)]]
    return json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode(errors="surrogatepass")


def decode(data: bytes) -> Any:
    """Data that `encode` did not write may raise any `Exception`."""
    root, names, rows, atoms = json.loads(data)
    makers, table = [_maker(name) for name in names], [None] * len(rows) + atoms
    at = table.__getitem__
    for number, (form, *parts) in enumerate(rows):
        table[number] = makers[form](*map(at, parts))
    return table[root]


class Fingerprints:
    """Equal values get one fingerprint, in any process. Values must not change while this is in use."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[str, object]] = {}

    def of(self, value: object) -> bytes:
        """Raises `NotPlain` or `Incomplete`."""
        return _hash(self._spelled(value))

    def _spelled(self, value: object) -> str:
        kind: Any = type(value)
        if kind in _ATOMS:
            return repr(value)
        if known := self._known.get(id(value)):
            return known[0]
        form = _form(kind)
        parts = [self._spelled(part) for part in (form.compared or form.parts)(value)]
        text = f"{form.name}({','.join(sorted(parts) if kind in (set, frozenset) else parts)})"
        text = f"#{_hash(text).hex()}" if len(text) > _LONG else text
        self._known[id(value)] = text, value
        return text


def _hash(text: str) -> bytes:
    return blake2b(text.encode(), digest_size=20).digest()
