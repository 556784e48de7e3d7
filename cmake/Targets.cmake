function(tunewright_warnings target)
  # Designated initialisers leave defaults out on purpose.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                                           $<$<BOOL:${TUNEWRIGHT_WERROR}>:-Werror>)
endfunction()

# The static library tunewright_<area>, from src/<area>/. A file named *_main.cpp is a program.
function(tunewright_library area)
  set(target tunewright_${area})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${area}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "_main\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "/src/os/${unused_os_layer}/[^/]*$")
  add_library(${target} STATIC ${sources})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/include
                                              ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PUBLIC fmt::fmt Threads::Threads ${ARGN})
  tunewright_warnings(${target})
endfunction()
