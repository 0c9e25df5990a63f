# Each target builds the environment that it needs, in .venv.
PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11 python; do \
	$$p -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin

.PHONY: demo test check docs

demo: .venv/has-demo
	$(BIN)/neurosim run lfa-network-vs-serial

test: .venv/has-test
	$(BIN)/pytest

check: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/has-demo
	$(BIN)/neurosim describe >docs/reference.md

.venv/has-%: pyproject.toml | .venv/made
	@echo "Installing neurosim into .venv. This takes a minute, once."
	$(BIN)/python -m pip install --quiet --editable ".$(if $(filter-out demo,$*),[$*])"
	@touch $@

.venv/made:
	$(if $(PYTHON),,$(error neurosim needs Python 3.11 or later. Name one with: make PYTHON=/path/to/python))
	$(PYTHON) -m venv .venv
	@touch $@
