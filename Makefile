# Each target sets up .venv first if it has to. To choose the interpreter: make PYTHON=/path/to/python demo
PYTHON ?= $(if $(filter Windows_NT,$(OS)),py -,python)$(shell cat .python-version)
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

# An editable install maps each top-level package, so a new one needs another install.
PACKAGING := setup.py pyproject.toml $(wildcard compat/*/__init__.py)

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/tf-trainers demo

test: .venv/installed-dev
	$(BIN)/python -m pytest -n 2

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/created:
	$(PYTHON) -m venv .venv
	touch $@

.venv/installed: $(PACKAGING) | .venv/created
	$(BIN)/python -m pip install -e .
	touch $@

.venv/installed-dev: $(PACKAGING) | .venv/created
	$(BIN)/python -m pip install -e ".[dev,gym]"
	touch $@ .venv/installed
