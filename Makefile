PYTHON ?= python3
VENV ?= .venv
# DVC's stages call `fairgain` from PATH.
IN_VENV = PATH="$(abspath $(VENV))/bin:$$PATH"

.PHONY: run test lint install

run: install
	$(IN_VENV) dvc repro

test: install
	$(IN_VENV) pytest -n 2

lint: install
	$(IN_VENV) ruff check .
	$(IN_VENV) ruff format --check .
	$(IN_VENV) mypy
	$(IN_VENV) lint-imports

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(IN_VENV) python -m pip install --quiet --quiet --disable-pip-version-check --constraint constraints.txt --editable ".[test]"
	touch $@
