# One program per file, built on request: cmake --build --preset dev --target <name>_benchmark
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name}_benchmark EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name}_benchmark PRIVATE tunewright_engine)
  tunewright_warnings(${name}_benchmark)
endforeach()
