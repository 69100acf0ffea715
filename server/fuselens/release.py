"""The version of Fuselens. A test holds it equal to the one in pyproject.toml."""

RELEASE = "0.1.0"
