"""Facts to findings: one module for each diagnostic code, exporting `RULE`."""
