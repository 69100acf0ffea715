PYTHON ?= python3
VENV ?= .venv
EXAMPLE = examples/fuse_five.c

.PHONY: run setup test lint

run: setup
	$(VENV)/bin/fuselens check $(EXAMPLE) || [ $$? -eq 1 ]
	$(VENV)/bin/fuselens fix --diff $(EXAMPLE)

setup: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml setup.py grammars/pseudocode/src/parser.c
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable '.[dev]'
	$(VENV)/bin/python -m compileall -q -j 0 server
	touch $@

test: setup
	$(VENV)/bin/pytest --quiet -rfEs --numprocesses auto --dist worksteal

lint: setup
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

include editors.mk
