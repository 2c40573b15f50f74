# The WebAssembly targets of the root Makefile.

NODE_TOOLS := runtimes/web/node_modules/.package-lock.json
NODE_BIN := runtimes/web/node_modules/.bin
SCRIPTS = $(shell git ls-files --cached --others --exclude-standard '*.js' '*.mjs' '*.ts')

.PHONY: web native-wasm node-tools lint-web format-web

web: build/wasm/Makefile ## Build the npm package in build/web (needs Emscripten)
	+cmake --build build/wasm -- --no-print-directory

# What the tests run of the engine alone.
native-wasm: web
	+cmake --build build/wasm --target engine-check -- --no-print-directory

build/wasm/Makefile:
	@command -v emcmake >/dev/null || { echo "error: Emscripten is not on PATH." \
		"Install it, as with 'apt install emscripten' or 'brew install emscripten'." >&2; exit 2; }
	emcmake cmake -S runtimes/web -B build/wasm -G 'Unix Makefiles' --log-level=WARNING \
		-DCMAKE_BUILD_TYPE=Release "-DEDWARD_ARCHIVES=$${EDWARD_ARCHIVES:-$(CURDIR)/build/archives}"

lint-web: $(NODE_TOOLS) ## Run eslint, tsc and prettier (needs Node 20.19)
	$(NODE_BIN)/eslint --config runtimes/web/eslint.config.js $(filter-out %.ts,$(SCRIPTS))
	$(NODE_BIN)/tsc --project runtimes/web
	$(NODE_BIN)/prettier --print-width 100 --log-level warn --check $(SCRIPTS)

format-web: $(NODE_TOOLS) ## Format the JavaScript
	$(NODE_BIN)/prettier --print-width 100 --log-level warn --write $(SCRIPTS)

node-tools: $(NODE_TOOLS)

$(NODE_TOOLS): runtimes/web/package-lock.json
	cd runtimes/web && npm ci --no-audit --no-fund --loglevel=error
