# Each target sets up all that it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 4
# Python compiles the few modules that are imported, in less time than pip takes for all.
INSTALL := $(BIN)/pip install -q --no-compile -c constraints.txt
unexport PYTHONDONTWRITEBYTECODE  # or every process would compile them again

.PHONY: demo test test-slow lint pytest docs

demo: .venv/installed
	$(BIN)/nc-envs bench --suite demo --out results/demo

test: lint docs pytest

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# A first run is mostly compiling, which takes a fifth less time with fewer optimisations.
pytest: .venv/installed-test
	NUMBA_OPT=1 $(PYTEST) --dist loadfile -m "not slow"

test-slow: .venv/installed-test
	$(PYTEST) -m slow

docs: .venv/installed-test
	$(BIN)/mkdocs build

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) -e .
	touch $@

.venv/installed-test: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) -e ".[test]"
	touch $@ .venv/installed
