# What `tunewright --version` tells. Only a wheel names its commit: another build would keep that of
# its first configuration.
if(SKBUILD AND EXISTS ${PROJECT_SOURCE_DIR}/.git)
  execute_process(COMMAND git describe --always --dirty WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
                  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
string(REPLACE GNU GCC compiler "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
set(definitions TUNEWRIGHT_VERSION="${PROJECT_VERSION}" TUNEWRIGHT_COMMIT="${commit}"
                TUNEWRIGHT_COMPILER="${compiler}" TUNEWRIGHT_OS_LAYER="${os_layer}"
                TUNEWRIGHT_TARGET="${CMAKE_SYSTEM_NAME} ${CMAKE_SYSTEM_PROCESSOR}")
set_source_files_properties(src/os/build_info.cpp PROPERTIES COMPILE_DEFINITIONS "${definitions}")
