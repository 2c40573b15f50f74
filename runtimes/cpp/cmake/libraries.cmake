# The libraries that the runtime builds on. One that is not installed for the target, as on a
# phone, is fetched and linked statically. Offline, set FETCHCONTENT_SOURCE_DIR_<NAME>.
include(FetchContent)

find_package(Threads REQUIRED)
target_link_libraries(edward PRIVATE Threads::Threads)

# Links the installed library, or else sets <name>_SOURCE_DIR to its sources. A last argument is
# a pattern for a line that only the header of a release that is too old has.
macro(find_or_fetch name library header repository tag)
  find_library(EDWARD_${name}_LIBRARY ${library})
  find_path(EDWARD_${name}_INCLUDE ${header} PATH_SUFFIXES ${name})
  string(TOUPPER ${name} upper_name)
  set(too_old "")
  if(EDWARD_${name}_INCLUDE AND ${ARGC} GREATER 5)
    file(STRINGS ${EDWARD_${name}_INCLUDE}/${header} too_old REGEX "${ARGN}")
  endif()
  if(EDWARD_${name}_LIBRARY AND EDWARD_${name}_INCLUDE AND NOT too_old
     AND NOT FETCHCONTENT_SOURCE_DIR_${upper_name})
    target_include_directories(edward SYSTEM PRIVATE ${EDWARD_${name}_INCLUDE})
    target_link_libraries(edward PRIVATE ${EDWARD_${name}_LIBRARY})
  else()
    message(STATUS "${name} is not installed, or too old: building ${tag} from its sources")
    # That subfolder does not exist, so that none of the project's tools and tests is built.
    FetchContent_Declare(${name} GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag}
      GIT_SHALLOW ON GIT_SUBMODULES "" SOURCE_SUBDIR none)
    FetchContent_MakeAvailable(${name})
  endif()
endmacro()

# For a library that is one C file.
function(add_single_file name file)
  add_library(edward_${name} STATIC ${${name}_SOURCE_DIR}/${file})
  target_include_directories(edward_${name} SYSTEM PUBLIC ${${name}_SOURCE_DIR})
  target_compile_definitions(edward_${name} PUBLIC ${ARGN})
  target_link_libraries(edward PRIVATE edward_${name})
endfunction()

find_or_fetch(cjson cjson cJSON.h DaveGamble/cJSON v1.7.18)
if(cjson_SOURCE_DIR)
  add_single_file(cjson cJSON.c ENABLE_LOCALES)
endif()

find_or_fetch(utf8proc utf8proc utf8proc.h JuliaStrings/utf8proc v2.8.0)
if(utf8proc_SOURCE_DIR)
  add_single_file(utf8proc utf8proc.c UTF8PROC_STATIC)
endif()

# These two say that they suit CMake 3.1, which CMake 4 no longer accepts.
set(CMAKE_POLICY_VERSION_MINIMUM 3.5)
set(CMAKE_POLICY_DEFAULT_CMP0063 NEW)  # Static libraries hide their symbols too.
set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)  # The variables below set their options.
set(CMAKE_MACOSX_BUNDLE OFF)

# Before 10.40 it would link, but lack the Unicode properties that the patterns use.
find_or_fetch(pcre2 pcre2-32 pcre2.h PCRE2Project/pcre2 pcre2-10.42
  "define PCRE2_MINOR +[0-3]?[0-9]$")
if(pcre2_SOURCE_DIR)
  set(BUILD_SHARED_LIBS OFF)
  set(PCRE2_BUILD_PCRE2_8 OFF)
  set(PCRE2_BUILD_PCRE2_32 ON)
  set(PCRE2_BUILD_PCRE2GREP OFF)
  set(PCRE2_BUILD_TESTS OFF)
  set(PCRE2_STATIC_PIC ON)
  set(PCRE2_SHOW_REPORT OFF)
  add_subdirectory(${pcre2_SOURCE_DIR} ${pcre2_BINARY_DIR} EXCLUDE_FROM_ALL)
  target_compile_options(pcre2-32-static PRIVATE -Os)
  target_link_libraries(edward PRIVATE pcre2-32-static)
  target_include_directories(edward SYSTEM PRIVATE ${pcre2_BINARY_DIR})
endif()

find_or_fetch(sentencepiece sentencepiece sentencepiece_processor.h google/sentencepiece v0.2.0)
if(sentencepiece_SOURCE_DIR)
  set(SPM_ENABLE_SHARED OFF)
  set(SPM_ENABLE_TCMALLOC OFF)
  # For iOS it calls this, which only one toolchain file defines.
  if(NOT COMMAND set_xcode_property)
    function(set_xcode_property)
    endfunction()
  endif()
  add_subdirectory(${sentencepiece_SOURCE_DIR} ${sentencepiece_BINARY_DIR} EXCLUDE_FROM_ALL)
  target_compile_options(sentencepiece-static PRIVATE -Os -w -include cstdint)
  target_link_libraries(edward PRIVATE sentencepiece-static $<$<PLATFORM_ID:Android>:log>)
  target_include_directories(edward SYSTEM PRIVATE ${sentencepiece_SOURCE_DIR}/src)
endif()
