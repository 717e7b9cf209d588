PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PIP := $(BIN)/pip install --quiet
DEMO := examples/city-requests

.PHONY: test demo

test: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	$(BIN)/pytest -q --numprocesses 2 --dist loadgroup --no-loadscope-reorder

demo: export RAZBOR_HOME := $(CURDIR)/.demo/home
demo: $(VENV)/.plain
	@rm -rf .demo/home/servers && mkdir -p .demo
	@echo; echo "1. With no labels nothing can be checked, so every row waits for a person."
	$(BIN)/razbor classify $(DEMO)/requests.csv --task $(DEMO)/task.yaml -o .demo/without-labels.csv
	@echo; echo "2. With a labelled history, rows are accepted at the task's error rate."
	$(BIN)/razbor classify $(DEMO)/requests.csv --task $(DEMO)/task.yaml --labels $(DEMO)/history.csv -o .demo/with-labels.csv
	@echo; echo "3. Review the rest in a browser: RAZBOR_HOME=.demo/home $(BIN)/razbor up"

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit("razbor needs Python 3.11 or newer: make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.plain: pyproject.toml | $(BIN)/pip
	$(PIP) --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/pip
	$(PIP) --editable '.[dev]'
	@touch $@ $(VENV)/.plain
