"""Names the code that is running, so that no other code's results are taken for its own."""

import os
import re
import sys
from contextlib import suppress
from functools import cache
from hashlib import blake2b

import fuselens

_LIBRARY = re.compile(r"(islpy|networkx|pygraphviz|tree[-_]sitter).*\.(dist|egg)-info", re.IGNORECASE)


@cache
def edition() -> bytes:
    """The release alone would not do, since a checkout changes without it."""
    digest = blake2b(repr((sys.version, _libraries())).encode(), digest_size=20)
    top = os.path.dirname(fuselens.__file__)
    for folder, folders, files in os.walk(top):
        folders[:] = sorted(name for name in folders if name != "__pycache__")
        for name in sorted(name for name in files if name.endswith((".py", ".txt", ".so"))):
            with suppress(OSError), open(f"{folder}/{name}", "rb", buffering=0) as file:
                digest.update(b"%a\0%b\0" % (f"{folder[len(top) :]}/{name}", file.read()))
    return digest.digest()


def _libraries() -> list[str]:
    """With their versions. `importlib.metadata` takes longer to load than a small project takes to check."""
    found: set[str] = set()
    # `python -m` puts the working folder first, and a worker does not.
    for folder in sys.path[0 if sys.flags.safe_path else 1 :]:
        with suppress(OSError):
            found.update(filter(_LIBRARY.fullmatch, os.listdir(folder)))
    return sorted(found)
