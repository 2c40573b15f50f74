# The text rules go into the library, so that an app needs no file but the bundle.
set(EDWARD_RULES ${CMAKE_CURRENT_SOURCE_DIR}/../rules CACHE PATH "The folder of patterns.toml")

set(embedded "")
foreach(name languages patterns tables)
  file(READ ${EDWARD_RULES}/${name}.toml content)
  string(APPEND embedded "{\"${name}\", R\"toml(${content}\n)toml\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${EDWARD_RULES}/${name}.toml)
endforeach()
file(CONFIGURE OUTPUT generated/rules.inc CONTENT "@embedded@" @ONLY)
target_include_directories(edward PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

# The detector's data is a file of its own, which is looked for beside the library or program.
configure_file(${EDWARD_RULES}/edward-languages.bin ${CMAKE_BINARY_DIR}/ COPYONLY)
