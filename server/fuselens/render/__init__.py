"""Facts to Markdown, tables, DOT, SVG and SARIF."""
