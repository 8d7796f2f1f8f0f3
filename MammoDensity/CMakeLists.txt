mammodensity_find_files()

slicerMacroBuildScriptedModule(
  NAME MammoDensity
  SCRIPTS ${scripts}
  RESOURCES ${resources}
  WITH_GENERIC_TESTS
  )

if(BUILD_TESTING)
  slicer_add_python_unittest(SCRIPT MammoDensity.py)
endif()
