cmake_minimum_required(VERSION 3.25)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "What the benchmarks measure")
project(tunewright VERSION 0.1.0 LANGUAGES CXX)

option(TUNEWRIGHT_PYTHON "Build the Python module" OFF)
option(TUNEWRIGHT_TESTS "Build the tests and benchmarks" OFF)
option(TUNEWRIGHT_THREADED_TESTS_ONLY "Of the store and exec tests, build those that use threads" OFF)
option(TUNEWRIGHT_FUZZ "Build the libFuzzer targets (needs Clang)" OFF)
option(TUNEWRIGHT_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
# Most of a file's time goes to its headers, so files compile in batches. Names in anonymous
# namespaces must therefore differ within a library.
option(CMAKE_UNITY_BUILD "Compile several files at once" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 13)
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

tunewright_library(base PRIVATE msgpack-cxx nlohmann_json::nlohmann_json Boost::headers xxhash)
tunewright_library(os PUBLIC tunewright_base PRIVATE ${CMAKE_DL_LIBS})
tunewright_library(model PUBLIC tunewright_base PRIVATE Boost::headers xxhash)
tunewright_library(search PUBLIC tunewright_model PRIVATE Eigen3::Eigen Boost::headers hwy::hwy lbfgspp)
# Highway includes each of these once for every instruction set.
set_source_files_properties(src/search/numerics/simd_gp.cpp src/search/numerics/simd_parzen.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
tunewright_library(schedule PUBLIC tunewright_search PRIVATE Eigen3::Eigen Boost::headers)
tunewright_library(store PUBLIC tunewright_model tunewright_os PRIVATE SQLite3::SQLite3 protozero Boost::headers)
tunewright_library(exec PUBLIC tunewright_model tunewright_os)
tunewright_library(analysis PUBLIC tunewright_store PRIVATE Boost::headers)
tunewright_library(engine PUBLIC tunewright_schedule tunewright_store tunewright_exec)
tunewright_library(driver PUBLIC tunewright_engine tunewright_analysis)
tunewright_library(api PUBLIC tunewright_driver)

add_executable(tunewright-supervisor src/exec/supervisor/supervisor_main.cpp)
target_link_libraries(tunewright-supervisor PRIVATE tunewright_exec)
tunewright_warnings(tunewright-supervisor)
add_executable(tunewright-agent src/driver/agent_main.cpp src/driver/courier.cpp)
target_link_libraries(tunewright-agent PRIVATE tunewright_exec tunewright_store)
tunewright_warnings(tunewright-agent)

include(cmake/Dashboard.cmake)
include(cmake/Program.cmake)
include(cmake/Install.cmake)

# All that users run, without tests and benchmarks.
add_custom_target(product)
add_dependencies(product tunewright tunewright-supervisor tunewright-agent)

if(TUNEWRIGHT_PYTHON)
  add_subdirectory(bindings)
endif()

if(TUNEWRIGHT_FUZZ OR TUNEWRIGHT_TESTS)
  add_subdirectory(tests/fuzz)
endif()

if(TUNEWRIGHT_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
  add_subdirectory(benchmarks)
endif()
