"""Facts to text edits."""
