"""The C front end: `reader` cuts a file into units, and `unit` lowers one of them."""

from fuselens.frontend.c.reader import CReader

__all__ = ["CReader"]
