# One program per folder. Tests compile without optimisation: the libraries do the work.
add_custom_target(tests)
foreach(area os model search schedule store exec analysis engine driver api ui)
  file(GLOB sources CONFIGURE_DEPENDS ${area}/*.cpp)
  if(TUNEWRIGHT_THREADED_TESTS_ONLY AND area MATCHES "^(store|exec)$")
    list(FILTER sources INCLUDE REGEX "/((mirror|transfer|transfer_queue|relay|cluster_executor)_test|faulty_cluster)\\.cpp$")
  endif()
  if(NOT sources)
    continue()
  endif()
  add_executable(${area}_test ${sources})
  target_link_libraries(${area}_test PRIVATE tunewright_${area} GTest::gmock_main)
  target_include_directories(${area}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_options(${area}_test PRIVATE -O0)
  target_compile_definitions(${area}_test PRIVATE
                             TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")
  tunewright_warnings(${area}_test)
  add_dependencies(tests ${area}_test)
  add_test(NAME ${area} COMMAND ${area}_test --gtest_brief=1)
  set_tests_properties(${area} PROPERTIES TIMEOUT 900)
endforeach()

# Advice is tried on what the real searchers do.
target_link_libraries(analysis_test PRIVATE tunewright_driver)
# The vector code is tried with each instruction set.
target_link_libraries(search_test PRIVATE hwy::hwy)

add_executable(exec_test_worker exec/programs/test_worker.cpp)
target_link_libraries(exec_test_worker PRIVATE tunewright_exec)
target_compile_options(exec_test_worker PRIVATE -O0)
tunewright_warnings(exec_test_worker)
add_dependencies(exec_test exec_test_worker tunewright-supervisor tunewright-agent)
target_compile_definitions(exec_test PRIVATE TEST_WORKER="$<TARGET_FILE:exec_test_worker>"
                                             AGENT="$<TARGET_FILE:tunewright-agent>"
                                             SUPERVISOR="$<TARGET_FILE:tunewright-supervisor>")

# The Python tests run this one.
add_executable(cpp_door api/programs/door.cpp)
target_link_libraries(cpp_door PRIVATE tunewright_api)
target_compile_options(cpp_door PRIVATE -O0)
tunewright_warnings(cpp_door)
add_dependencies(cpp_door tunewright-supervisor tunewright-agent)
target_compile_definitions(cpp_door PRIVATE SUPERVISOR="$<TARGET_FILE:tunewright-supervisor>")
