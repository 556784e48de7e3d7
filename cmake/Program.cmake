# The `tunewright` program. It looks for the supervisor and the agent in its own folder.
tunewright_library(cli PUBLIC tunewright_api tunewright_ui
                       PRIVATE CLI11::CLI11 yaml-cpp::yaml-cpp ${RE2_LIBRARY})
# The module that stands before wandb in a sweep's trials is part of the program.
set(wandb_module ${PROJECT_SOURCE_DIR}/src/cli/trial/wandb_module.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${wandb_module})
file(READ ${wandb_module} wandb_module)
file(CONFIGURE OUTPUT generated/wandb_module.h @ONLY CONTENT
     "#pragma once\ninline constexpr const char* kWandbModule = R\"python(@wandb_module@)python\";\n")
target_include_directories(tunewright_cli SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
# CLI11 runs once and is slow to compile.
set_source_files_properties(src/cli/command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)

set(program_folder ${PROJECT_BINARY_DIR}/bin)
add_executable(tunewright src/cli/tunewright_main.cpp)
target_link_libraries(tunewright PRIVATE tunewright_cli)
set_target_properties(tunewright PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${program_folder})
tunewright_warnings(tunewright)

foreach(helper tunewright-supervisor tunewright-agent)
  add_custom_command(OUTPUT ${program_folder}/${helper} DEPENDS ${helper}
                     COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:${helper}> ${program_folder})
  add_custom_target(${helper}-beside-program DEPENDS ${program_folder}/${helper})
  add_dependencies(tunewright ${helper}-beside-program)
endforeach()
