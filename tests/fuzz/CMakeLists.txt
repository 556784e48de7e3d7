# The `fuzz` preset instruments the libraries; in other builds these are only there for the linter.
add_executable(protocol_fuzz EXCLUDE_FROM_ALL protocol_fuzz.cpp)
target_link_libraries(protocol_fuzz PRIVATE tunewright_exec)

# Only the parsers, which spares an instrumented build of the whole program.
set(parsers cli/spec/document cli/spec/domain cli/spec/item cli/spec/key_table cli/spec/keys
            cli/spelling cli/subcommand cli/trial/program cli/trial/report_reader)
list(TRANSFORM parsers REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0.cpp")
add_executable(parsers_fuzz EXCLUDE_FROM_ALL parsers_fuzz.cpp ${parsers})
target_link_libraries(parsers_fuzz PRIVATE tunewright_model tunewright_os yaml-cpp::yaml-cpp ${RE2_LIBRARY})

foreach(target protocol_fuzz parsers_fuzz)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  tunewright_warnings(${target})
endforeach()
