# The libraries that the runtime builds on. One that is not installed for the target, as on a
# phone, is built from its archive, or from FETCHCONTENT_SOURCE_DIR_<NAME>, and linked statically.
include(FetchContent)
include(cmake/archives.cmake)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)  # What is unpacked is new, and so is built again.
endif()

find_package(Threads REQUIRED)
target_link_libraries(edward PRIVATE Threads::Threads)

# Links the installed library, or else sets <name>_SOURCE_DIR to its sources. A last argument is
# a pattern for a line that only the header of a release that is too old has.
macro(find_or_fetch name library header)
  find_library(EDWARD_${name}_LIBRARY ${library})
  find_path(EDWARD_${name}_INCLUDE ${header} PATH_SUFFIXES ${name})
  string(TOUPPER ${name} upper_name)
  set(too_old "")
  if(EDWARD_${name}_INCLUDE AND ${ARGC} GREATER 3)
    file(STRINGS ${EDWARD_${name}_INCLUDE}/${header} too_old REGEX "${ARGN}")
  endif()
  if(FETCHCONTENT_SOURCE_DIR_${upper_name})
    set(${name}_SOURCE_DIR ${FETCHCONTENT_SOURCE_DIR_${upper_name}})
  elseif(EDWARD_${name}_LIBRARY AND EDWARD_${name}_INCLUDE AND NOT too_old)
    target_include_directories(edward SYSTEM PRIVATE ${EDWARD_${name}_INCLUDE})
    target_link_libraries(edward PRIVATE ${EDWARD_${name}_LIBRARY})
  else()
    message(STATUS "${name} is not installed, or too old: building it from its sources")
    fetch_archive(${name} ${${name}_archive})
    if(archive)
      # That subfolder does not exist, so that none of the project's tools and tests is built.
      FetchContent_Declare(${name} URL ${archive} SOURCE_SUBDIR none)
      FetchContent_MakeAvailable(${name})
    else()
      string(APPEND faults "${fault}")
    endif()
  endif()
endmacro()

set(faults "")
find_or_fetch(cjson cjson cJSON.h)
find_or_fetch(utf8proc utf8proc utf8proc.h)
# Before 10.40 it would link, but lack the Unicode properties that the patterns use.
find_or_fetch(pcre2 pcre2-32 pcre2.h "define PCRE2_MINOR +[0-3]?[0-9]$")
find_or_fetch(sentencepiece sentencepiece sentencepiece_processor.h)
if(faults)
  message(FATAL_ERROR "Download these archives into this folder:\n  ${EDWARD_ARCHIVES}\n${faults}")
endif()

# For a library that is one C file.
function(add_single_file name file)
  add_library(edward_${name} STATIC ${${name}_SOURCE_DIR}/${file})
  target_include_directories(edward_${name} SYSTEM PUBLIC ${${name}_SOURCE_DIR})
  target_compile_definitions(edward_${name} PUBLIC ${ARGN})
  target_link_libraries(edward PRIVATE edward_${name})
endfunction()

if(cjson_SOURCE_DIR)
  add_single_file(cjson cJSON.c ENABLE_LOCALES)
endif()
if(utf8proc_SOURCE_DIR)
  add_single_file(utf8proc utf8proc.c UTF8PROC_STATIC)
endif()

if(pcre2_SOURCE_DIR)
  set(CMAKE_POLICY_VERSION_MINIMUM 3.5)  # It asks for CMake 3.1, which CMake 4 no longer accepts.
  set(CMAKE_POLICY_DEFAULT_CMP0063 NEW)  # Static libraries hide their symbols too.
  set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)  # The variables below set its options.
  set(CMAKE_MACOSX_BUNDLE OFF)
  set(BUILD_SHARED_LIBS OFF)
  set(PCRE2_BUILD_PCRE2_8 OFF)
  set(PCRE2_BUILD_PCRE2_32 ON)
  set(PCRE2_BUILD_PCRE2GREP OFF)
  set(PCRE2_BUILD_TESTS OFF)
  set(PCRE2_STATIC_PIC ON)
  set(PCRE2_SHOW_REPORT OFF)
  add_subdirectory(${pcre2_SOURCE_DIR} pcre2 EXCLUDE_FROM_ALL)
  target_compile_options(pcre2-32-static PRIVATE -Os)
  target_link_libraries(edward PRIVATE pcre2-32-static)
  target_include_directories(edward SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/pcre2)
endif()

# Not by its own CMake files, which fail if our path holds a space, and compile 40 units.
if(sentencepiece_SOURCE_DIR)
  set(root ${sentencepiece_SOURCE_DIR})
  set(files bpe_model char_model error filesystem model_factory model_interface normalizer
    sentencepiece_processor unigram_model util word_model ../third_party/absl/flags/flag
    builtin_pb/sentencepiece.pb builtin_pb/sentencepiece_model.pb)
  list(TRANSFORM files REPLACE ".+" "${root}/src/\\0.cc")
  file(GLOB protobuf ${root}/third_party/protobuf-lite/*.cc)
  set_source_files_properties(${files} PROPERTIES UNITY_GROUP own)
  set_source_files_properties(${protobuf} PROPERTIES UNITY_GROUP protobuf)
  configure_file(${root}/config.h.in sentencepiece/config.h)
  add_library(edward_sentencepiece STATIC ${files} ${protobuf})
  set_target_properties(edward_sentencepiece PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
    UNITY_BUILD_CODE_AFTER_INCLUDE  # Some files leave defined what the next will define.
    "#ifdef PROTOBUF_NAMESPACE\n#include <google/protobuf/port_undef.inc>\n#endif")
  target_compile_features(edward_sentencepiece PRIVATE cxx_std_17)
  target_compile_definitions(edward_sentencepiece PRIVATE HAVE_PTHREAD _USE_INTERNAL_STRING_VIEW)
  target_compile_options(edward_sentencepiece PRIVATE -Os -w -include cstdint)
  target_include_directories(edward_sentencepiece SYSTEM PUBLIC ${root}/src PRIVATE ${root}
    ${root}/src/builtin_pb ${root}/third_party/protobuf-lite ${CMAKE_CURRENT_BINARY_DIR}/sentencepiece)
  target_link_libraries(edward PRIVATE edward_sentencepiece $<$<PLATFORM_ID:Android>:log>)
endif()
