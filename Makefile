PYTHON ?= python3
SOURCE ?= sim:
BIN := .venv/bin
export ORT_DISABLE_TELEMETRY := 1

.PHONY: demo test lint bench models

demo: .venv/runtime
	$(BIN)/underfoot run "$$SOURCE" $(if $(filter sim:%,$(SOURCE)),--frames 150)
demo: export SOURCE := $(SOURCE)

test: .venv/dev
	$(BIN)/pytest

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/runtime: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

# Tests train a small net. An installed torch is kept; otherwise this is the release that they are known to pass on.
.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip show --quiet torch 2>/dev/null || $(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/runtime
