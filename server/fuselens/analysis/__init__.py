"""Ir to facts: pure functions of one `Subject`. Knows no parser and writes no text."""
