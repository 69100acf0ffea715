"""Fuselens. Every Python module is private; docs/compatibility.md lists what is public."""
