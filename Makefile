PYTHON ?= python3
VENV ?= .venv
LOWEST ?= .venv-lowest
# DVC's stages call `fairgain` from PATH.
IN_VENV = PATH="$(abspath $(VENV))/bin:$$PATH"
FAST = tests/privacy tests/game tests/groups tests/decisions tests/data/test_table*.py tests/data/test_other_programs.py \
	tests/audit --deselect tests/audit/test_analysis.py --deselect tests/audit/test_census_estimates.py \
	tests/release/test_ledger.py tests/learners/test_contract.py tests/commands/test_registry.py

.PHONY: run test test-fast lint install test-lowest test-container

run: install
	$(IN_VENV) dvc repro

test: install
	$(IN_VENV) pytest -n 2 --dist worksteal

test-fast: install
	$(IN_VENV) pytest -n 2 --dist worksteal $(FAST)

lint: install
	$(IN_VENV) ruff check .
	$(IN_VENV) ruff format --check .
	$(IN_VENV) mypy
	$(IN_VENV) lint-imports

# The tests, with the lowest version of each library that pyproject.toml allows. Old libraries
# warn about each other.
test-lowest:
	$(PYTHON) -m venv $(LOWEST)
	$(LOWEST)/bin/pip install --quiet uv
	$(LOWEST)/bin/uv pip install --quiet --compile-bytecode --python $(LOWEST) --resolution lowest-direct --editable ".[test]"
	PATH="$(abspath $(LOWEST))/bin:$$PATH" pytest -n 2 -W ignore

test-container:
	.ci/container $(BUILD_FLAGS)

install: $(VENV)/.installed

# pip compiles on one core. The libraries hold a few files for other Pythons, which do not compile.
$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(IN_VENV) python -m pip install --quiet --quiet --disable-pip-version-check --no-compile --constraint constraints.txt --editable ".[test]"
	$(IN_VENV) python -W ignore -m compileall -qq -j 0 -x /tests/ $(VENV)/lib || true
	$(IN_VENV) python -m compileall -q src
	touch $@
