find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_STRIP_TRAILING_WHITESPACE OUTPUT_VARIABLE nanobind_ROOT)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(SKBUILD_SABI_COMPONENT)
  set(abi STABLE_ABI)
endif()
nanobind_add_module(_engine ${abi} NB_STATIC NB_SUPPRESS_WARNINGS NOMINSIZE NOSTRIP ${sources})
target_link_libraries(_engine PRIVATE tunewright_driver)
tunewright_warnings(_engine)
# The process may hold other copies of SQLite and of the C++ library, which must not mix with these.
target_link_options(_engine PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
add_dependencies(_engine tunewright-supervisor tunewright-agent)

add_executable(tunewright-launcher ${PROJECT_SOURCE_DIR}/src/cli/launcher_main.cpp)
target_link_libraries(tunewright-launcher PRIVATE tunewright_os)
tunewright_warnings(tunewright-launcher)

if(SKBUILD)
  install(PROGRAMS $<TARGET_FILE:tunewright-launcher> DESTINATION ${SKBUILD_SCRIPTS_DIR}
          RENAME tunewright)
  install(TARGETS _engine LIBRARY DESTINATION tunewright)
  install(TARGETS tunewright-supervisor tunewright-agent RUNTIME DESTINATION tunewright)
  # The stub is made by importing the module, which in a cross build takes an emulated Python.
  if(TUNEWRIGHT_TARGET_PYTHON)
    set(Python_EXECUTABLE ${TUNEWRIGHT_TARGET_PYTHON})
  endif()
  nanobind_add_stub(engine_stub MODULE _engine OUTPUT _engine.pyi
                    PYTHON_PATH $<TARGET_FILE_DIR:_engine> DEPENDS _engine)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_engine.pyi DESTINATION tunewright)
else()
  # Next to the Python sources, so that a checkout runs without being installed.
  set(TUNEWRIGHT_PACKAGE ${PROJECT_SOURCE_DIR}/python/tunewright CACHE PATH "Where the module goes")
  set(package ${TUNEWRIGHT_PACKAGE})
  set_target_properties(_engine PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})
  set_target_properties(tunewright-supervisor tunewright-agent
                        PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${package})
  nanobind_add_stub(engine_stub MODULE tunewright._engine OUTPUT ${package}/_engine.pyi
                    PYTHON_PATH ${package}/.. DEPENDS _engine)
endif()
add_dependencies(product engine_stub)
