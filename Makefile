PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
XLA := .venv-xla
DEMO := bundles/starter-256

.PHONY: help setup demo test test-swift test-android test-xla lint benchmark format constraints

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-17s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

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

test: setup ## Run the linters, make every native build, and run pytest
	$(MAKE) --jobs 2 --output-sync lint native native-sanitized native-aarch64 build/kotlin/bin/kotlinc
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

test-swift: setup native ## Build and test the Swift package (needs Swift 6)
	$(BIN)/pytest tests/apps/check_swift.py

test-android: setup native ## Compile the Android library and its sample against ANDROID_JAR
	$(BIN)/pytest tests/apps/check_android.py

test-xla: $(XLA)/.installed ## Train on XLA's CPU backend, in an environment of its own (7 GB)
	$(XLA)/bin/pytest tests/train/on_xla.py

$(XLA)/.installed: pyproject.toml
	$(PYTHON) -m venv $(XLA)
	$(XLA)/bin/python -m pip install --quiet --editable '.[xla]' pytest hypothesis
	touch $@

build/kotlin/bin/kotlinc:
	command -v kotlinc || micromamba create -qy -p "$(CURDIR)/build/kotlin" -c conda-forge --no-deps kotlin=2.3.20

lint: setup ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy $(wildcard bench/scripts/*.py)
	$(BIN)/lint-imports

benchmark: setup ## Race CTranslate2 and print the tables of docs/benchmarks.md; ARGS=--help for options
	$(BIN)/python bench/scripts/benchmark.py $(ARGS)

format: setup ## Format the code and sort its imports
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

constraints: ## Pin what the environment holds now
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

include runtimes/cpp/builds.mk
