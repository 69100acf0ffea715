"""The part of a hover that says why a call into another file is not followed."""

from collections.abc import Sequence

from fuselens import ir
from fuselens.workspace.index.imports import Imports

_MOST_NAMED = 3


def about_calls(imports: Imports, blamed: Sequence[str]) -> Sequence[str]:
    """Sentences on the callees that a verdict blames, and on what those call in their turn."""
    unknown = [name for name in imports.reached_from(blamed) if name in imports.causes]
    return [
        f"`{ir.own_name(name)}`{'' if name in blamed else ', which it leads to,'} is not followed, because "
        f"{imports.causes[name]}."
        for name in unknown[:_MOST_NAMED]
    ]
