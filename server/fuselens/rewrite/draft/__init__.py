"""A tree of the user's statements that can be rearranged freely, and printed with all its comments."""
