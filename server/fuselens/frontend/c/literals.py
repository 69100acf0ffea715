"""The values and types of numbers, characters and strings."""

import re
from functools import lru_cache

from fuselens import ir
from fuselens.frontend.c.basic_types import FLOAT, BasicTypes

_INTEGER = re.compile(r"(0x[0-9a-f]{1,64}|0b[01]{1,128}|0[0-7]{0,64}|[1-9][0-9]{0,40})(u?l{0,2}|l{1,2}u)")
_REAL = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|0x(?:[0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)p[-+]?\d{1,4})([fl]?)")
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|(.))", re.DOTALL)
_ESCAPED = dict(zip("abefnrtv", "\a\b\x1b\f\n\r\t\v", strict=True))
_WIDE = ("L", "u", "U")


@lru_cache(maxsize=4096)
def number(text: str, types: BasicTypes) -> tuple[int | float, ir.Type] | None:
    """Of a number or a character; None if it is malformed or of a kind that the ir lacks."""
    if text.endswith("'"):
        return _character(text, types)
    text = text.lower().replace("'", "")
    if found := _INTEGER.fullmatch(text):
        return _integer(found[1], found[2], types)
    if len(text) < 400 and (found := _REAL.fullmatch(text)) and not found[1].isdigit():
        type_ = {"": types.double, "f": FLOAT, "l": types.long_double}[found[2]]
        try:
            return float.fromhex(found[1]) if "x" in text else float(found[1]), type_
        except OverflowError:
            return None
    return None


def _integer(digits: str, suffix: str, types: BasicTypes) -> tuple[int, ir.Type] | None:
    value = int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
    type_ = types.literal(value, suffix, decimal=digits[0] != "0")
    return (value, type_) if type_ else None


def _character(text: str, types: BasicTypes) -> tuple[int, ir.Type] | None:
    """A plain one has the value of its byte: a cast to `char` gives it its sign."""
    prefix, _, inside = text[:-1].partition("'")
    value = unescaped(inside)
    if len(value) != 1 or not (prefix or inside.isascii()):
        return None
    if prefix in _WIDE:
        return ord(value), element_type([text], types)
    return (ord(value), types.int) if ord(value) < 256 and not prefix else None


def string(texts: list[str]) -> str:
    """The value of adjacent string literals."""
    return "".join(unescaped(text[:-1].partition('"')[2]) for text in texts)


def element_type(texts: list[str], types: BasicTypes) -> ir.Type:
    """Of adjacent string literals, or of a wide character."""
    match next((text[0] for text in texts if text[0] in _WIDE and text[1] != "8"), ""):
        case "L":
            return types.wide_char
        case "u":
            return types.exact(16, False, "unsigned short")
        case "U":
            return types.exact(32, False)
    return types.char


def unescaped(text: str) -> str:
    return _ESCAPE.sub(_escape, text)


def _escape(found: re.Match[str]) -> str:
    if found[5]:
        return _ESCAPED.get(found[5], found[5])
    return chr(min(int(found[found.lastindex or 0], 8 if found[1] else 16), 0x10FFFF))
