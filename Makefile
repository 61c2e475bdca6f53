PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-long lint

# All that the demo, the tests and the linters need.
install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch .venv/product $@

# Nextstop alone, which needs no compiler.
.venv/product: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable .
	touch $@

demo: .venv/product
	$(BIN)/nextstop demo

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-long: install
	$(BIN)/pytest -m long

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
