# `demo`, `test`, `lint` and `bench` need only Python 3.10 or newer and make.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

STUBS := micropython-rp2-stubs==1.29.0.post1
BOARD_CODE := $(filter-out %/__init__.py,$(wildcard shared/*.py shared/*/*.py firmware/*/*.py firmware/*/*/*.py))
# A module there is a benchmark if it runs as a program. The others are helpers.
BENCHMARKS ?= $(basename $(notdir $(shell grep -l '^if __name__' tests/benchmarks/*.py)))

.PHONY: demo test lint bench emulators lock

demo: $(VENV)/product-installed
	$(BIN)/helihubot demo

# A file's tests share boards and trained models, so each file stays on one core.
test: $(VENV)/tools-installed
	$(BIN)/python -m pytest --numprocesses auto --dist loadfile $(TESTS)

lint: $(VENV)/tools-installed build/stubs build/typing
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy
	$(BIN)/mypy --config-file firmware/mypy.ini $(BOARD_CODE)

bench: $(VENV)/tools-installed build/aeon/installed
	@status=0; for name in $(BENCHMARKS); do \
		$(BIN)/python -m tests.benchmarks.$$name || status=1; \
	done; exit $$status

emulators:
	tests/emulator/install.sh build

lock: $(VENV)/tools-installed
	$(BIN)/uv pip compile --quiet --universal --python-version 3.10 --extra dev \
		--no-header --no-annotate pyproject.toml --output-file requirements.lock

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/product-installed: pyproject.toml | $(BIN)/python
	@echo "Installing helihubot and its libraries in $(VENV) ..."
	$(PIP) --editable .
	@touch $@

$(VENV)/tools-installed: pyproject.toml requirements.lock | $(BIN)/python
	@echo "Installing helihubot and the development tools in $(VENV) ..."
	$(PIP) --constraint requirements.lock --editable '.[dev]'
	@touch $@ $(VENV)/product-installed

# The motion benchmark's peer. It pins an older Numba than ours.
build/aeon/installed:
	$(PYTHON) -m venv build/aeon
	build/aeon/bin/python -m pip install --quiet --disable-pip-version-check aeon==1.6.0
	@touch $@

# Apart from the environment, where they would hide CPython's own types.
build/stubs: | $(BIN)/python
	$(PIP) --target $@ $(STUBS)

# mypy goes by folders, so this shows it shared/ under the name that it is installed by.
build/typing:
	mkdir -p $@/helihubot
	ln -s ../../../shared $@/helihubot/shared
