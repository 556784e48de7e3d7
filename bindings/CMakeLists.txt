find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_STRIP_TRAILING_WHITESPACE OUTPUT_VARIABLE nanobind_ROOT)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_engine NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP ${sources})
target_link_libraries(_engine PRIVATE tunewright_driver)
tunewright_warnings(_engine)
add_dependencies(_engine tunewright-supervisor tunewright-agent)

add_executable(tunewright-launcher ${PROJECT_SOURCE_DIR}/src/cli/launcher_main.cpp
                                   ${PROJECT_SOURCE_DIR}/src/os/launch.cpp)
target_include_directories(tunewright-launcher PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(tunewright-launcher PRIVATE
  TUNEWRIGHT_PYTHON_FOLDER="python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}")
tunewright_warnings(tunewright-launcher)

if(SKBUILD)
  install(PROGRAMS $<TARGET_FILE:tunewright-launcher> DESTINATION ${SKBUILD_SCRIPTS_DIR}
          RENAME tunewright)
  install(TARGETS _engine LIBRARY DESTINATION tunewright)
  install(TARGETS tunewright-supervisor tunewright-agent RUNTIME DESTINATION tunewright)
  nanobind_add_stub(engine_stub MODULE _engine OUTPUT _engine.pyi
                    PYTHON_PATH $<TARGET_FILE_DIR:_engine> DEPENDS _engine)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_engine.pyi DESTINATION tunewright)
else()
  # Next to the Python sources, so that a checkout runs without being installed.
  set(package ${PROJECT_SOURCE_DIR}/python/tunewright)
  set_target_properties(_engine PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  set_target_properties(tunewright-supervisor tunewright-agent
                        PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${package})
  nanobind_add_stub(engine_stub MODULE tunewright._engine OUTPUT ${package}/_engine.pyi
                    PYTHON_PATH ${PROJECT_SOURCE_DIR}/python DEPENDS _engine)
endif()
add_dependencies(product engine_stub)
