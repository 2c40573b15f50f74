PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
DEMO := bundles/starter-256

.PHONY: help setup demo test format constraints

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' Makefile

setup: $(INSTALLED) ## Create the environment, with every extra

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "EDWARD needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: setup ## Export the starter to ONNX and ExecuTorch, validate it, profile it and translate with it
	$(BIN)/edward export starter --width 256 --target onnx,executorch
	$(BIN)/edward validate $(DEMO)-executorch-int8
	$(BIN)/edward bench $(DEMO)-onnx-int8 $(DEMO)-executorch-int8
	echo 'Wo ist der Bahnhof?' | $(BIN)/edward translate $(DEMO)-onnx-int8 --direction de-en
	echo 'I would like a cup of coffee.' | $(BIN)/edward translate $(DEMO)-executorch-int8 --direction en-de

test: setup ## Run ruff, mypy, import-linter and pytest
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy $(wildcard bench/*.py)
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

format: setup ## Format the code and sort its imports
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

constraints: ## Pin what the environment holds now
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt
