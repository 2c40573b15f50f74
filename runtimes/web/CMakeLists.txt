# The C library as one WebAssembly module, without Emscripten's JavaScript: `make web`.
cmake_minimum_required(VERSION 3.22)
project(edward_web LANGUAGES C CXX)

add_compile_options(-msimd128 $<$<COMPILE_LANGUAGE:CXX>:-fwasm-exceptions> -fno-pic)
add_compile_options(-finline-functions)  # Under -Os, Emscripten 3.1.6 would inline nothing at all.
add_link_options(-fwasm-exceptions -sALLOW_MEMORY_GROWTH -sTOTAL_STACK=4MB)

# Each start of the compiler takes a second, so PCRE2's probes are answered, and it is one unit.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(HAVE_MEMMOVE 1)
foreach(unneeded ATTRIBUTE_UNINITIALIZED BCOPY DIRENT_H MEMFD_CREATE REALPATH SECURE_GETENV
    STRERROR SYS_STAT_H SYS_TYPES_H UNISTD_H WINDOWS_H)
  set(HAVE_${unneeded} 0)
endforeach()
add_subdirectory(../cpp cpp)
get_target_property(sources pcre2-32-static SOURCES)
list(FILTER sources EXCLUDE REGEX "convert|dfa_match|serialize")
set_target_properties(pcre2-32-static PROPERTIES SOURCES "${sources}" COMPILE_FLAGS -w
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

set(calls close detect directions free glossary_free glossary_new last_error manifest open
  open_several profile stream translate_batch translate_detailed)
list(TRANSFORM calls PREPEND _edward_)
list(JOIN calls , exports)

file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_executable(edward_wasm ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
set_target_properties(edward_wasm PROPERTIES OUTPUT_NAME edward SUFFIX .wasm)
target_link_libraries(edward_wasm PRIVATE edward::edward)
# -O1 leaves out Binaryen, which is slower than any unit is to compile.
target_link_options(edward_wasm PRIVATE -O1)
target_link_options(edward_wasm PRIVATE --no-entry -sSTANDALONE_WASM -sALLOW_TABLE_GROWTH
  -sEXPORTED_FUNCTIONS=_memalign,_mallinfo,${exports})  # The tests find leaks with mallinfo.

# For the test that every set of kernels gives the same bits. It runs in Node.
add_executable(engine-check EXCLUDE_FROM_ALL ../cpp/tests/engine_check.cpp)
set_target_properties(engine-check PROPERTIES SUFFIX .cjs)
target_compile_options(engine-check PRIVATE -O0)
target_link_libraries(engine-check PRIVATE edward_engine)
target_link_options(engine-check PRIVATE -O0 -sNODERAWFS -sWASM_ASYNC_COMPILATION=0)

file(STRINGS ../cpp/src/bundle/manifest.h line REGEX "kVersion")
string(REGEX MATCH "[0-9][0-9.]+" version "${line}")
configure_file(package.json.in package.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../cpp/src/bundle/manifest.h)

# The licences of all that is linked in ask to go with it.
file(STRINGS ../rules/edward-languages.bin credit LIMIT_COUNT 1)
set(notices "${credit}\nThe C library is Emscripten's musl, under the MIT licence.\n\n")
foreach(name cjson pcre2 sentencepiece utf8proc)
  get_directory_property(root DIRECTORY ../cpp DEFINITION ${name}_SOURCE_DIR)
  file(GLOB_RECURSE licences RELATIVE ${root} ${root}/LICEN[CS]E*)
  foreach(licence IN LISTS licences)
    file(READ ${root}/${licence} text)
    string(APPEND notices "==== ${name}/${licence}\n\n${text}\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT NOTICE CONTENT "@notices@" @ONLY)

# src is there so that a file's removal counts as a change.
file(GLOB files CONFIGURE_DEPENDS src/* ../rules/edward-languages.bin ../../LICENSE)
list(APPEND files ${CMAKE_BINARY_DIR}/NOTICE ${CMAKE_BINARY_DIR}/package.json)
set(package ${CMAKE_BINARY_DIR}/../web)
set(manual ${CMAKE_SOURCE_DIR}/../../docs/web.md)
add_custom_command(OUTPUT ${package}/README.md DEPENDS edward_wasm src ${files} ${manual}
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${package}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${package}
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:edward_wasm> ${files} ${package}
  COMMAND ${CMAKE_COMMAND} -E copy ${manual} ${package}/README.md VERBATIM)
add_custom_target(npm_package ALL DEPENDS ${package}/README.md)
