# The native builds of the root Makefile. Their engines are the ones in Python's wheels, so that
# both runtimes run the same kernels.

ORT := $(CURDIR)/build/onnxruntime
ARM := $(CURDIR)/build/aarch64-root
SITE = $(shell $(BIN)/python -c 'import sysconfig; print(sysconfig.get_path("platlib"))')

# $(call cmake-build,FOLDER,OPTIONS)
define cmake-build
	cmake -S runtimes/cpp -B build/$(1) --log-level=WARNING '-DEDWARD_BACKENDS=onnx;executorch' \
		-DONNXRUNTIME_INCLUDE="$(ORT)/include" $(2)
	+cmake --build build/$(1) -- --no-print-directory
endef
HOST_ENGINES = -DONNXRUNTIME_LIBRARY="$(ORT)/lib/libonnxruntime.so.1" -DEXECUTORCH_ROOT="$(SITE)/executorch"

.PHONY: native native-alone native-small native-sanitized native-aarch64

native: build/onnxruntime/.ready ## Build the C library and build/native/edward-run
	$(call cmake-build,native,$(HOST_ENGINES) -DEDWARD_SHARED=ON -DCMAKE_CXX_FLAGS_RELEASE=-O2)

native-alone: ## The same in build/alone, with only our own engine
	cmake -S runtimes/cpp -B build/alone --log-level=WARNING -DEDWARD_SHARED=ON
	+cmake --build build/alone -- --no-print-directory

native-small: ## Cross-build build/small/libedward.so as a phone gets it: stripped, and needing only libc
	cmake -S runtimes/cpp -B build/small --log-level=WARNING --toolchain cmake/aarch64-linux.cmake \
		-DCMAKE_FIND_ROOT_PATH=/nonexistent -DEDWARD_SHARED=ON -DEDWARD_RUNNER=OFF \
		'-DCMAKE_SHARED_LINKER_FLAGS=-s -static-libstdc++ -static-libgcc' $(ARGS)
	+cmake --build build/small -- --no-print-directory

native-sanitized: build/onnxruntime/.ready ## The same in build/sanitized, with ASan and UBSan
	$(call cmake-build,sanitized,$(HOST_ENGINES) -DEDWARD_SANITIZE=ON -DEDWARD_TESTS=ON \
		-DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-g1)

# It runs only under qemu, so only its hot code is optimised. It is there for the stock engines.
native-aarch64: build/onnxruntime/.ready build/aarch64-root/.ready ## Cross-build build/aarch64/edward-run
	$(call cmake-build,aarch64,--toolchain cmake/aarch64-linux.cmake -DCMAKE_FIND_ROOT_PATH="$(ARM)" \
		-DONNXRUNTIME_LIBRARY="$(ARM)/lib/libonnxruntime.so.1" -DEXECUTORCH_ROOT="$(ARM)" \
		-DCMAKE_BUILD_TYPE=None -DEDWARD_TESTS=ON)

build/onnxruntime/.ready: runtimes/cpp/scripts/onnxruntime.sh constraints.txt
	test -x $(BIN)/edward || $(MAKE) setup
	$< $(BIN)/python "$(ORT)"
	touch $@

build/aarch64-root/.ready: runtimes/cpp/scripts/aarch64-root.sh build/onnxruntime/.ready
	$< $(BIN)/python "$(ARM)"
	touch $@
