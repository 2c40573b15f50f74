# The sources of the text libraries, as pinned archives. They are kept in EDWARD_ARCHIVES, where
# each is known by its hash alone, so offline they can be put there under any name.
if(DEFINED ENV{EDWARD_ARCHIVES})
  set(default "$ENV{EDWARD_ARCHIVES}")
else()
  set(default "${CMAKE_BINARY_DIR}/archives")
endif()
set(EDWARD_ARCHIVES "${default}" CACHE PATH "The folder that the libraries' archives are kept in")

# Each is: its address, the release of Debian that has it too, and its SHA-256.
set(cjson_archive https://github.com/DaveGamble/cJSON/archive/refs/tags/v1.7.18.tar.gz trixie
  3aa806844a03442c00769b83e99970be70fbef03735ff898f4811dd03b9f5ee5)
set(utf8proc_archive https://github.com/JuliaStrings/utf8proc/archive/refs/tags/v2.8.0.tar.gz
  bookworm a0a60a79fe6f6d54e7d411facbfcc867a6e198608f2cd992490e46f04b1bcecc)
set(pcre2_archive
  https://github.com/PCRE2Project/pcre2/releases/download/pcre2-10.42/pcre2-10.42.tar.gz bookworm
  c33b418e3b936ee3153de2c61cc638e7e4fe3156022a5c77d0711bcbb9d64f1f)
# Debian packed this one anew, and so it has two.
set(sentencepiece_archive https://github.com/google/sentencepiece/archive/refs/tags/v0.2.0.tar.gz
  trixie 9970f0a0afee1648890293321665e5b2efa04eaec9f1671fcf8048f456f5bb86
  d72556a0cb343d6ea23264ecdbc0ff04dfecd879be4d2d7a7026b9de1af2e4d1)

# Sets `archive` to the file that has one of these hashes, or to nothing.
function(find_archive)
  set(archive "" PARENT_SCOPE)
  file(GLOB files "${EDWARD_ARCHIVES}/*.tar.gz")
  foreach(file IN LISTS files)
    file(SHA256 "${file}" hash)
    if(hash IN_LIST ARGN)
      set(archive "${file}" PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# From this machine's own mirror, which a closed network often reaches when it reaches no other.
# apt gets lists of its own, so it changes nothing here, and the hash stands in for a signature.
function(fetch_with_apt name release)
  cmake_host_system_information(RESULT own_release QUERY DISTRIB_VERSION_CODENAME)
  execute_process(OUTPUT_VARIABLE mirrors ERROR_QUIET COMMAND /usr/bin/apt-get
    indextargets --no-release-info --format "$(REPO_URI)" "Release: ${own_release}")
  string(REGEX MATCHALL "[^\n]+" mirrors "${mirrors}")
  list(POP_FRONT mirrors mirror)
  set(state "${CMAKE_BINARY_DIR}/apt/${release}")
  file(MAKE_DIRECTORY "${state}/partial")
  file(WRITE "${state}.list" "deb-src [trusted=yes] ${mirror} ${release} main\n")
  set(apt /usr/bin/apt-get -qq -o Dir::Etc::SourceParts=/dev/null -o Dir::State::Status=/dev/null
    -o "Dir::Etc::SourceList=${state}.list" -o "Dir::State::Lists=${state}" -o "Dir::Cache=${state}")
  execute_process(COMMAND ${apt} update ERROR_QUIET)
  execute_process(COMMAND ${apt} source --download-only --tar-only ${name} ERROR_QUIET
    WORKING_DIRECTORY "${EDWARD_ARCHIVES}")
endfunction()

# Sets `archive` to a library's archive. If it cannot be had, sets `fault` to a line that says why.
function(fetch_archive name url release)
  file(LOCK "${EDWARD_ARCHIVES}" DIRECTORY GUARD FUNCTION RESULT_VARIABLE may_be_read_only)
  find_archive(${ARGN})
  cmake_host_system_information(RESULT system QUERY DISTRIB_ID)
  set(cause "fetching is turned off")
  if(NOT archive AND NOT FETCHCONTENT_FULLY_DISCONNECTED AND system STREQUAL debian)
    fetch_with_apt(${name} ${release})
    find_archive(${ARGN})
  endif()
  if(NOT archive AND NOT FETCHCONTENT_FULLY_DISCONNECTED)
    set(file "${EDWARD_ARCHIVES}/${name}.download")
    file(DOWNLOAD ${url} "${file}" STATUS status INACTIVITY_TIMEOUT 30)
    list(POP_FRONT status has_failed cause)
    if(NOT has_failed)
      set(cause "it has another hash")
      file(RENAME "${file}" "${EDWARD_ARCHIVES}/${name}.tar.gz")
      find_archive(${ARGN})
    endif()
  endif()
  set(archive "${archive}" PARENT_SCOPE)
  set(fault "  ${url} (${cause})\n" PARENT_SCOPE)
endfunction()
