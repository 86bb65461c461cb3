PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo demo-android install test lint

demo: install
	$(BIN)/wheelforge build markupsafe --abi linux-aarch64

demo-android: install
	$(BIN)/wheelforge build markupsafe --abi arm64-v8a

install: .venv/.installed

# One worker more than there are cores, since tests also wait for servers and downloads.
test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses $$(($$(getconf _NPROCESSORS_ONLN) + 1)) --maxprocesses 4 --dist loadfile

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	$(BIN)/python -m compileall -q src
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	$(BIN)/python -m compileall -q src
	touch $@ .venv/.installed
