# ExecuTorch, built from its sources: its Android archive offers Java, but no C++ to link against.
# EXECUTORCH_TAG names the release, and PYTHON_EXECUTABLE a Python that has its wheel.
# FETCHCONTENT_SOURCE_DIR_EXECUTORCH may name a checkout with its submodules instead.

foreach(part XNNPACK KERNELS_OPTIMIZED KERNELS_QUANTIZED)
  set(EXECUTORCH_BUILD_${part} ON CACHE BOOL "")
endforeach()
set(EXECUTORCH_BUILD_EXECUTOR_RUNNER OFF CACHE BOOL "")
# Both are off in a release, and a damaged program must be refused with a reason.
set(EXECUTORCH_ENABLE_PROGRAM_VERIFICATION ON CACHE BOOL "")
set(EXECUTORCH_ENABLE_LOGGING ON CACHE BOOL "")

set(executorch_SOURCE_DIR "${FETCHCONTENT_SOURCE_DIR_EXECUTORCH}")
if(NOT executorch_SOURCE_DIR)
  # Outside the build, so that another, or a retry, fetches only what is still missing.
  include(${CMAKE_CURRENT_LIST_DIR}/archives.cmake)
  set(release "${EDWARD_ARCHIVES}/executorch-${EXECUTORCH_TAG}")
  set(executorch_SOURCE_DIR "${release}/executorch")  # It builds under no other name.
  file(LOCK "${release}" DIRECTORY GUARD FILE)
  if(NOT EXISTS "${executorch_SOURCE_DIR}")
    file(REMOVE_RECURSE "${release}/partial")
    execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND git clone --depth 1
      --branch ${EXECUTORCH_TAG} https://github.com/pytorch/executorch.git "${release}/partial")
    file(RENAME "${release}/partial" "${executorch_SOURCE_DIR}")
  endif()
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND git -C "${executorch_SOURCE_DIR}"
    submodule update --init --depth 1 backends/xnnpack kernels/optimized third-party)
endif()
add_subdirectory("${executorch_SOURCE_DIR}" executorch)

cmake_path(GET executorch_SOURCE_DIR PARENT_PATH EXECUTORCH_INCLUDE)
set(EXECUTORCH_LIBRARIES executorch executorch::backends executorch::kernels extension_threadpool)
