# Each target makes .venv and installs what it needs.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test test-desktop lint

demo: .venv/product
	$(BIN)/mammodensity demo

test: .venv/tests
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

# SLICER is the launcher of a desktop Slicer 5.12. On Linux without a display, the window opens in Xvfb.
XVFB := $(if $(DISPLAY),,$(shell command -v xvfb-run >/dev/null && echo xvfb-run -a -s \"-screen 0 1920x1080x24\"))
test-desktop: .venv/tests
	$(if $(SLICER),,$(error Name Slicer's launcher: make test-desktop SLICER=PATH))
	$(XVFB) $(BIN)/python -m pytest Testing/desktop --slicer "$(SLICER)" $(ARGS)

lint: .venv/tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml setup.py constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

.venv/tests: pyproject.toml setup.py constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[test]'
	@touch $@ .venv/product
