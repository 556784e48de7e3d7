# The library `ui`, with the page's files and Plotly embedded in it.
set(TUNEWRIGHT_PLOTLY_JS "" CACHE FILEPATH "plotly.min.js; by default that of Python's plotly")

# Sets `result` to the path of plotly.min.js, or leaves it empty.
function(tunewright_find_plotly result)
  if(TUNEWRIGHT_PLOTLY_JS)
    if(NOT EXISTS "${TUNEWRIGHT_PLOTLY_JS}")
      message(FATAL_ERROR "TUNEWRIGHT_PLOTLY_JS names no file: ${TUNEWRIGHT_PLOTLY_JS}")
    endif()
    set(${result} "${TUNEWRIGHT_PLOTLY_JS}" PARENT_SCOPE)
    return()
  endif()
  # Remembered, since a later reconfiguration may run with another PATH.
  if(NOT EXISTS "${tunewright_found_plotly}")
    foreach(python IN LISTS Python_EXECUTABLE ITEMS python3)
      execute_process(
        COMMAND ${python} -c "import importlib.util as u; print(u.find_spec('plotly').origin)"
        OUTPUT_VARIABLE module OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
      cmake_path(REPLACE_FILENAME module package_data/plotly.min.js)
      if(EXISTS "${module}")
        set(tunewright_found_plotly "${module}" CACHE INTERNAL "")
        break()
      endif()
    endforeach()
  endif()
  if(EXISTS "${tunewright_found_plotly}")
    set(${result} "${tunewright_found_plotly}" PARENT_SCOPE)
  endif()
endfunction()

# Writes a source file that defines ui::assets(). The assembler copies the bytes in, which takes no
# time, where the compiler would take many seconds over an array.
function(tunewright_embed source)
  set(index 0)
  set(section .rodata)
  if(APPLE)
    set(section __TEXT,__const)
  endif()
  foreach(file IN LISTS ARGN)
    cmake_path(GET file FILENAME name)
    if(file STREQUAL plotly_js)
      set(name plotly.min.js)
    endif()
    set(symbol tunewright_asset_${index})
    string(APPEND data
           "asm(R\"asm(.pushsection ${section}\n${symbol}: .incbin \"${file}\"\n"
           "L${symbol}_end: .balign 8\n${symbol}_size: .quad L${symbol}_end - ${symbol}\n"
           ".popsection)asm\");\n"
           "extern \"C\" [[gnu::visibility(\"hidden\")]] const char\n"
           "    ${symbol}[] asm(\"${symbol}\");\n"
           "extern \"C\" [[gnu::visibility(\"hidden\")]] const std::size_t\n"
           "    ${symbol}_size asm(\"${symbol}_size\");\n")
    string(APPEND entries "      {\"${name}\", {${symbol}, ${symbol}_size}},\n")
    math(EXPR index "${index} + 1")
  endforeach()
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
#include "ui/assets.h"

@data@
std::span<const tunewright::ui::Asset> tunewright::ui::assets() {
  static const Asset all[] = {
@entries@  };
  return all;
}
]])
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${ARGN}"
                                                   SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

tunewright_find_plotly(plotly_js)
if(NOT plotly_js)
  message(STATUS "Plotly was not found: `tunewright ui` and `tunewright report` will not work")
endif()
file(GLOB page_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/ui/page/*)
tunewright_embed(${PROJECT_BINARY_DIR}/embedded_assets.cpp ${page_files} ${plotly_js})

tunewright_library(ui PUBLIC tunewright_driver PRIVATE PkgConfig::httplib)
target_sources(tunewright_ui PRIVATE ${PROJECT_BINARY_DIR}/embedded_assets.cpp)
