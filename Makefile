PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-long lint

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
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
