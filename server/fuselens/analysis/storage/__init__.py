"""How long each value lives, and which values can share storage."""
