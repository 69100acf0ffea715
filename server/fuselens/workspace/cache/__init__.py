"""Results that outlast the process. Whatever goes wrong here costs time only.

    entry = cache.look_up(("what is asked", text, flags))
    if entry.value is None:
        entry.keep(work_it_out(text, flags))

A question must hold all that its answer depends on, apart from the code of Fuselens. Both are plain data.
"""

from fuselens.workspace.cache.entries import Entry, close, is_on, look_up, look_up_all, own_edition, require_edition

__all__ = ["Entry", "close", "is_on", "look_up", "look_up_all", "own_edition", "require_edition"]
