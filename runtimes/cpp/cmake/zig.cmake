# A toolchain for static Linux programs, which Android runs too. ZIG is the compiler, and
# CMAKE_SYSTEM_PROCESSOR the processor as Zig calls it.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ZIG CMAKE_SYSTEM_PROCESSOR)

string(REGEX REPLACE "^arm-linux-musl$" "\\0eabihf" triple ${CMAKE_SYSTEM_PROCESSOR}-linux-musl)
set(CMAKE_C_COMPILER ${ZIG} cc -target ${triple} -O2 -s)
set(CMAKE_CXX_COMPILER ${ZIG} c++ -target ${triple} -O2 -s)
# Zig compiles its C and C++ libraries at the first link, for minutes. So no probe links, and what
# is missing is reported before that.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
foreach(language C CXX)
  set(CMAKE_${language}_COMPILER_ID_FLAGS_ALWAYS -c)
  set(CMAKE_${language}_CREATE_STATIC_LIBRARY "\"${ZIG}\" ar rcs <TARGET> <OBJECTS>")
endforeach()
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)  # Zig's linker lacks that flag.

# Nothing of this machine's suits the phone.
set(CMAKE_FIND_ROOT_PATH ${CMAKE_BINARY_DIR})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
