"""The values and types of numbers, characters and strings."""

import re
from functools import lru_cache

from fuselens import ir
from fuselens.frontend.c import arithmetic

_INTEGER = re.compile(r"(0x[0-9a-f]{1,64}|0b[01]{1,128}|0[0-7]{0,64}|[1-9][0-9]{0,40})(u?l{0,2}|l{1,2}u)")
_REAL = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|0x(?:[0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)p[-+]?\d{1,4})([fl]?)")
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))", re.DOTALL)
_ESCAPED = dict(zip("abefnrtv", "\a\b\x1b\f\n\r\t\v", strict=True))
_REAL_TYPES = {"": arithmetic.DOUBLE, "f": arithmetic.FLOAT, "l": arithmetic.LONG_DOUBLE}
_WIDE_TYPES = {"L": ir.INT, "u": ir.IntType(16, False, spelling="unsigned short"), "U": arithmetic.UNSIGNED}


@lru_cache(maxsize=4096)
def number(text: str) -> tuple[int | float, ir.Type] | None:
    """Of a number or a character; None if it is malformed or of a kind that the ir lacks."""
    if text.endswith("'"):
        return _character(text)
    text = text.lower().replace("'", "")
    if found := _INTEGER.fullmatch(text):
        return _integer(*found.groups())
    if len(text) < 400 and (found := _REAL.fullmatch(text)) and not found[1].isdigit():
        try:
            return float.fromhex(found[1]) if "x" in text else float(found[1]), _REAL_TYPES[found[2]]
        except OverflowError:
            return None
    return None


def _integer(digits: str, suffix: str) -> tuple[int, ir.Type] | None:
    value = int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
    for type_ in (ir.INT, arithmetic.UNSIGNED, arithmetic.LONG, arithmetic.UNSIGNED_LONG):
        sign_fits = "u" not in suffix if type_.signed else "u" in suffix or digits[0] == "0"
        if sign_fits and (type_.bits == 64 or "l" not in suffix) and type_.limits and value <= type_.limits[1]:
            return value, type_
    return None


def _character(text: str) -> tuple[int, ir.Type] | None:
    prefix, _, inside = text[:-1].partition("'")
    value = unescaped(inside)
    if len(value) != 1 or not (prefix or inside.isascii()):
        return None
    if prefix in _WIDE_TYPES:
        return ord(value), _WIDE_TYPES[prefix]
    return ((ord(value) ^ 128) - 128, ir.INT) if ord(value) < 256 and not prefix else None


def string(texts: list[str]) -> tuple[str, ir.Type]:
    """The value and the element type of adjacent string literals."""
    parts = [text[:-1].partition('"') for text in texts]
    element = next((_WIDE_TYPES[prefix] for prefix, _, _ in parts if prefix in _WIDE_TYPES), arithmetic.CHAR)
    return "".join(unescaped(inside) for _, _, inside in parts), element


def unescaped(text: str) -> str:
    return _ESCAPE.sub(_escape, text)


def _escape(found: re.Match[str]) -> str:
    if found[5]:
        return _ESCAPED.get(found[5], found[5])
    return chr(min(int(found[found.lastindex or 0], 8 if found[1] else 16), 0x10FFFF))
