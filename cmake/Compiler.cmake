# What the compiler must offer, and what it needs to be told.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 11)
  message(FATAL_ERROR "Tunewright needs GCC 11 or later, and this is ${CMAKE_CXX_COMPILER_VERSION}. "
                      "Name a newer compiler in CXX, or build in the conda environment that "
                      "environment.yml describes.")
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_C_COMPILER_LAUNCHER ${CCACHE})
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# Before version 20, libc++ keeps std::jthread and std::stop_token behind a flag.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("#include <stop_token>\nint main() { std::stop_token token; }" has_stop_token)
if(NOT has_stop_token)
  set(standard_library_flags -fexperimental-library)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fexperimental-library>)
endif()
