PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint docs install lock

run: install
	$(BIN)/pt2check serve

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python -m tools.write_rule_reference

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[torch,dev]'
	$(BIN)/python -m compileall -q app schemas verifier
	touch $@

lock:
	echo 'torch==2.13.0' | uv pip compile pyproject.toml --constraints - --universal --all-extras \
		--python-version 3.11 --no-header --no-annotate --quiet --output-file constraints.txt
