# One libFuzzer program per source file. The `fuzz` preset instruments the libraries; in other builds
# they are only there for the linter.
foreach(pair protocol:exec parsers:cli)
  string(REPLACE ":" ";" pair ${pair})
  list(GET pair 0 name)
  list(GET pair 1 area)
  add_executable(${name}_fuzz EXCLUDE_FROM_ALL ${name}_fuzz.cpp)
  target_link_libraries(${name}_fuzz PRIVATE tunewright_${area})
  target_link_options(${name}_fuzz PRIVATE -fsanitize=fuzzer)
  tunewright_warnings(${name}_fuzz)
endforeach()
