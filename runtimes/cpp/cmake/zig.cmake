# A toolchain for static Linux programs, which Android runs too. ZIG is the compiler, and
# CMAKE_SYSTEM_PROCESSOR the processor as Zig calls it.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ZIG CMAKE_SYSTEM_PROCESSOR)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

string(REGEX REPLACE "^arm-linux-musl$" "\\0eabihf" triple ${CMAKE_SYSTEM_PROCESSOR}-linux-musl)
# Zig compiles its C and C++ libraries for each level of optimisation, so CMake's probes use ours.
set(CMAKE_C_COMPILER ${ZIG} cc -target ${triple} -O2 -s)
set(CMAKE_CXX_COMPILER ${ZIG} c++ -target ${triple} -O2 -s)
foreach(language C CXX)
  set(CMAKE_${language}_CREATE_STATIC_LIBRARY "\"${ZIG}\" ar rcs <TARGET> <OBJECTS>")
endforeach()
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)  # Zig's linker lacks that flag.

# Nothing of this machine's suits the phone.
set(CMAKE_FIND_ROOT_PATH ${CMAKE_BINARY_DIR})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
