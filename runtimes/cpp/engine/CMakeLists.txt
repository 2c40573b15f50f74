# The engine alone. runtimes/python/hatch_build.py compiles the same files, and binding.cpp.
cmake_minimum_required(VERSION 3.22)
project(edward_engine LANGUAGES CXX)

add_library(edward_engine STATIC
  engine.cpp layers.cpp model.cpp router.cpp threads.cpp weights.cpp kernels/choice.cpp)
set_target_properties(edward_engine PROPERTIES UNITY_BUILD ON)
# Each of these defines the same names, for its own processor.
foreach(set avx2 avx512_vnni neon neon_dot portable simd128)
  target_sources(edward_engine PRIVATE kernels/${set}.cpp)
  set_source_files_properties(kernels/${set}.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endforeach()

find_package(Threads REQUIRED)
target_link_libraries(edward_engine PUBLIC Threads::Threads)
target_compile_features(edward_engine PUBLIC cxx_std_17)
target_compile_options(edward_engine PRIVATE -Wall -Wextra -ffp-contract=off -fno-math-errno
  $<IF:$<CONFIG:Debug>,-O1,-O3>)
