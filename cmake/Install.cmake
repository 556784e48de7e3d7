if(SKBUILD)
  install(TARGETS tunewright tunewright-supervisor RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
  return()
endif()

include(GNUInstallDirs)
install(TARGETS tunewright tunewright-supervisor)
