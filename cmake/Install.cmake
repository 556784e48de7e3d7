# The C++ library: the areas in one archive, so that its users see no name but tunewright::tunewright.
set(library_objects)
foreach(area base os model search schedule store exec import analysis engine driver api)
  list(APPEND library_objects $<TARGET_OBJECTS:tunewright_${area}>)
endforeach()

if(SKBUILD)
  install(TARGETS tunewright RUNTIME DESTINATION tunewright)
  return()
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
# The archive takes in the libraries that were built from their pins, and links the installed ones.
foreach(package_and_targets "fmt;fmt::fmt" "hwy;hwy::hwy;hwy" "SQLite3;SQLite3::SQLite3;sqlite")
  list(POP_FRONT package_and_targets package installed_target own_target)
  if(${package}_FOUND)
    list(APPEND linked_packages ${package})
    list(APPEND linked_targets ${installed_target})
  elseif(own_target)
    list(APPEND library_objects $<TARGET_OBJECTS:${own_target}>)
  endif()
endforeach()
add_library(tunewright_library STATIC ${library_objects})
add_library(tunewright::tunewright ALIAS tunewright_library)
set_target_properties(tunewright_library PROPERTIES OUTPUT_NAME tunewright EXPORT_NAME tunewright)
target_compile_features(tunewright_library PUBLIC cxx_std_20)
target_link_libraries(tunewright_library PRIVATE ${linked_targets} Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(tunewright_library INTERFACE ${standard_library_flags})
target_include_directories(tunewright_library INTERFACE
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(tunewright_library INTERFACE
  $<BUILD_INTERFACE:TUNEWRIGHT_SUPERVISOR="$<TARGET_FILE:tunewright-supervisor>">
  $<INSTALL_INTERFACE:TUNEWRIGHT_SUPERVISOR="$<INSTALL_PREFIX>/${CMAKE_INSTALL_BINDIR}/tunewright-supervisor">)
add_dependencies(tunewright_library tunewright-supervisor)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tunewright)
write_basic_package_version_file(tunewright-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(TARGETS tunewright tunewright-supervisor tunewright-agent)
install(TARGETS tunewright_library EXPORT tunewright-targets)
install(EXPORT tunewright-targets NAMESPACE tunewright:: DESTINATION ${package_folder})
configure_file(cmake/tunewright-config.cmake.in tunewright-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tunewright-config.cmake
              ${PROJECT_BINARY_DIR}/tunewright-config-version.cmake DESTINATION ${package_folder})
install(DIRECTORY include/tunewright TYPE INCLUDE)
install(FILES docs/experiment.schema.json DESTINATION ${CMAKE_INSTALL_DATADIR}/tunewright)
