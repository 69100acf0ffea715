"""A draft is a tree of items that can be rearranged, and then printed."""

from fuselens.rewrite.draft.tree.items import *  # noqa: F403
from fuselens.rewrite.draft.tree.queries import *  # noqa: F403
