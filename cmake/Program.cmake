# The `tunewright` program. It looks for the supervisor in its own folder.
find_package(CLI11 CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)
if(NOT TARGET yaml-cpp::yaml-cpp)
  add_library(yaml-cpp::yaml-cpp ALIAS yaml-cpp)
endif()

tunewright_library(cli PUBLIC tunewright_api tunewright_ui PRIVATE CLI11::CLI11 yaml-cpp::yaml-cpp)
# CLI11 runs once and is slow to compile.
set_source_files_properties(src/cli/command_line.cpp PROPERTIES COMPILE_OPTIONS -O0
                            COMPILE_DEFINITIONS TUNEWRIGHT_VERSION="${PROJECT_VERSION}")

set(program_folder ${PROJECT_BINARY_DIR}/bin)
add_executable(tunewright src/cli/tunewright_main.cpp)
target_link_libraries(tunewright PRIVATE tunewright_cli)
set_target_properties(tunewright PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${program_folder})
tunewright_warnings(tunewright)

add_custom_command(OUTPUT ${program_folder}/tunewright-supervisor DEPENDS tunewright-supervisor
                   COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:tunewright-supervisor>
                           ${program_folder}/tunewright-supervisor)
add_custom_target(supervisor_beside_program DEPENDS ${program_folder}/tunewright-supervisor)
add_dependencies(tunewright supervisor_beside_program)
