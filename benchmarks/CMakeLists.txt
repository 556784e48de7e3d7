# One program per file, built on request: cmake --build --preset dev --target <name>_benchmark
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name}_benchmark EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name}_benchmark PRIVATE tunewright_driver)
  tunewright_warnings(${name}_benchmark)
endforeach()

# For the linter; the integration tests build it against the installed library.
add_executable(pbt_example EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/examples/cpp/pbt.cpp)
target_link_libraries(pbt_example PRIVATE tunewright_api)
