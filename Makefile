PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
XLA := .venv-xla
ENGINE := $(shell find runtimes/cpp/engine -type f) # Installing compiles it.
DEMO := bundles/demo
QUICK_TESTS := tests/data tests/model tests/runtime
# pip can work beside apt, unless it needs something from it.
INSTALLERS = $(shell (c++ --version && $(PYTHON) -m ensurepip --version) >/dev/null 2>&1 && echo 2 || echo 1)

export ORT_DISABLE_TELEMETRY := 1
# pip compiles nothing, so the first import must keep what it has compiled.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help setup demo check quick-tests test test-tools test-swift test-android test-gradle test-phone test-xla lint lint-python benchmark format constraints

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-17s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

setup: $(INSTALLED) ## Create the environment, with every extra

# Each command installs no more than it needs: the converters alone take minutes.
$(VENV)/.core: PROJECT := .
$(VENV)/.check: PROJECT := .[check]
$(INSTALLED): PROJECT := .[dev]
$(VENV)/.core $(VENV)/.check $(INSTALLED): pyproject.toml constraints.txt $(ENGINE)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "EDWARD needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable '$(PROJECT)'
	touch $@

demo: $(VENV)/.core ## Export the starter, validate it, profile it and translate with it
	$(BIN)/edward export starter --target native --out $(DEMO)
	$(BIN)/edward bench $(DEMO)
	echo 'Wo ist der Bahnhof?' | $(BIN)/edward translate $(DEMO) --direction de-en
	echo 'I would like a cup of coffee.' | $(BIN)/edward translate $(DEMO) --direction en-de

check: $(VENV)/.check ## Run Python's linters and the quick tests; needs no system package
	$(MAKE) --jobs 2 --output-sync lint-python quick-tests

quick-tests:
	$(BIN)/pytest --quiet $(QUICK_TESTS)

test: ## Install what the tests need, run the linters, make every native build, and run all tests
	$(MAKE) --jobs $(INSTALLERS) --output-sync test-tools setup
	$(MAKE) --jobs 2 --output-sync lint native-wasm native native-sanitized native-aarch64
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup

test-tools:
	PYTHON=$(PYTHON) tests/install-tools.sh

test-swift: setup native ## Build and test the Swift package (needs Swift 6)
	$(BIN)/pytest tests/apps/check_swift.py

test-android: setup native ## Compile the Android library and its sample against ANDROID_JAR
	$(BIN)/pytest tests/apps/check_android.py

test-gradle: setup ## Run the wrapper and the Gradle scripts, with stand-ins for Android's plugins
	$(BIN)/pytest tests/apps/check_gradle.py

test-phone: setup ## Build a phone's runners as a first run does, and run them under qemu (minutes)
	$(BIN)/pytest tests/bench/devices/check_building.py

test-xla: $(XLA)/.installed ## Train on XLA's CPU backend, in an environment of its own (7 GB)
	$(XLA)/bin/pytest tests/train/on_xla.py

$(XLA)/.installed: pyproject.toml
	$(PYTHON) -m venv $(XLA)
	$(XLA)/bin/python -m pip install --quiet --editable '.[xla]' pytest hypothesis
	touch $@

lint: lint-python lint-web ## Run every linter

lint-python: $(VENV)/.check ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy $(wildcard bench/scripts/*.py)
	$(BIN)/lint-imports

benchmark: setup ## Race CTranslate2 and print the tables of docs/benchmarks.md; ARGS=--help for options
	$(BIN)/python bench/scripts/benchmark.py $(ARGS)

format: $(VENV)/.check ## Format the code and sort its imports
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

constraints: ## Pin what the environment holds now
	$(BIN)/python -m pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

include runtimes/cpp/builds.mk
include runtimes/web/builds.mk
