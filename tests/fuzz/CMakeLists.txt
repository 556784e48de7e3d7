# One libFuzzer program per source file. The `fuzz` preset instruments the libraries.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE tunewright_exec)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  tunewright_warnings(${name})
endforeach()
