cmake_minimum_required(VERSION 3.22)
project(edward LANGUAGES C CXX)

set(engines native)
if(ONNXRUNTIME_LIBRARY OR ONNXRUNTIME_INCLUDE)
  list(APPEND engines onnx)
endif()
set(EDWARD_BACKENDS "${engines}" CACHE STRING "Engines to link: native, always; onnx; executorch")
option(EDWARD_SHARED "Build a shared library, not a static one" OFF)
option(EDWARD_RUNNER "Build edward-run" ${PROJECT_IS_TOP_LEVEL})
option(EDWARD_TESTS "Build the programs that tests/native runs" OFF)
option(EDWARD_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# Outside the engine, -O3 only makes the library larger.
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
string(REPLACE -O3 -O2 CMAKE_C_FLAGS_RELEASE "${CMAKE_C_FLAGS_RELEASE}")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
add_compile_options(-ffunction-sections -fdata-sections)

set(sources
  api catalogue details detection handles pack placing profile routes translation translator
  bundle/archive bundle/bundle bundle/documents bundle/files bundle/finding bundle/manifest
  engines/engines engines/host engines/native engines/unbatched
  search/cache
  text/document text/html text/messages text/paragraphs
  text/escapes text/glossary text/letters text/line text/loops text/masking text/numbers
  text/ordinals text/patterns text/planner text/punctuation text/rules text/sentences text/spans
  text/spelling text/stand_ins text/unicode text/vocabulary text/wrapping)
set(hot_sources bundle/sha256 search/search search/shortlist)
if(onnx IN_LIST EDWARD_BACKENDS)
  list(APPEND hot_sources engines/onnx engines/onnx_session engines/port_array search/roster)
endif()
if(executorch IN_LIST EDWARD_BACKENDS)
  list(APPEND hot_sources engines/executorch engines/executorch_program)
endif()
foreach(group sources hot_sources)
  list(TRANSFORM ${group} REPLACE ".+" "src/\\0.cpp")
  set_source_files_properties(${${group}} PROPERTIES UNITY_GROUP ${group})
endforeach()

if(EDWARD_SHARED)
  add_library(edward SHARED ${sources} ${hot_sources})
else()
  add_library(edward STATIC ${sources} ${hot_sources})
endif()
add_library(edward::edward ALIAS edward)
# Compiled as two units, it takes a third of the time.
set_target_properties(edward PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
target_compile_features(edward PRIVATE cxx_std_17)
# GCC would give that warning only because a unit includes its sources.
target_compile_options(edward PRIVATE -Wall -Wextra
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
target_include_directories(edward PUBLIC include)
if(NOT EDWARD_SHARED)
  # A project that enables only C links with the C compiler, which leaves out the C++ library.
  target_link_libraries(edward INTERFACE
    "$<$<LINK_LANGUAGE:C>:${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES}>")
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64" AND NOT APPLE)
  # Alone, so that only this file, which asks the processor first, may use them.
  set_source_files_properties(src/bundle/sha256.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
    COMPILE_OPTIONS $<IF:$<BOOL:${ZIG}>,-mcpu=baseline+sha2,-march=armv8-a+crypto>)
endif()
if(CMAKE_CROSSCOMPILING)
  # On a phone, size matters more than speed in all but the engine and these.
  target_compile_options(edward PRIVATE $<$<CONFIG:Release>:-Os>)
  set_property(SOURCE src/bundle/sha256.cpp src/search/search.cpp src/search/shortlist.cpp
    APPEND PROPERTY COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O2>)
endif()
if(NOT APPLE)
  # Android 15 refuses a library that is not aligned for 16 KB pages.
  target_link_options(edward PUBLIC LINKER:-z,max-page-size=16384 LINKER:--gc-sections)
endif()
if(EDWARD_SHARED AND NOT APPLE)
  # Hidden visibility leaves the standard library's templates exported.
  file(CONFIGURE OUTPUT exports.map CONTENT "{ global: edward_*; local: *; };")
  target_link_options(edward PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map")
endif()

add_subdirectory(engine)
target_link_libraries(edward PRIVATE edward_engine ${CMAKE_DL_LIBS})
if(ZIG)  # It reads -O3 as -O2, and the engine is to be timed as an app gets it.
  target_compile_options(edward_engine PRIVATE "SHELL:-Xclang -O3")
endif()
if(EDWARD_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  foreach(library edward edward_engine)
    target_compile_options(${library} PUBLIC ${sanitizers} -D_GLIBCXX_ASSERTIONS)
    target_link_options(${library} PUBLIC ${sanitizers})
  endforeach()
endif()

include(cmake/libraries.cmake)
include(cmake/rules.cmake)
list(REMOVE_ITEM EDWARD_BACKENDS native)
foreach(backend IN LISTS EDWARD_BACKENDS)
  if(NOT backend MATCHES "^(onnx|executorch)$")
    message(FATAL_ERROR "There is no backend '${backend}'. Choose native, onnx or executorch.")
  endif()
  include(cmake/${backend}.cmake)
endforeach()

function(add_program name)
  add_executable(${name} ${ARGN})
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON)
  target_compile_features(${name} PRIVATE cxx_std_17)
  target_compile_options(${name} PRIVATE -Wall -Wextra)
  target_link_libraries(${name} PRIVATE edward::edward Threads::Threads)
endfunction()

if(EDWARD_RUNNER)
  add_program(edward-run runner/main.cpp runner/input.cpp)
  target_link_libraries(edward-run PRIVATE $<$<PLATFORM_ID:Darwin>:iconv>)
endif()
if(EDWARD_TESTS)
  add_program(edward-stress tests/stress.cpp)
  add_program(edward-engine-check tests/engine_check.cpp)
  target_link_libraries(edward-engine-check PRIVATE edward_engine)
endif()
