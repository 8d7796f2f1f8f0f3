mammodensity_find_files()

# WITH_SUBDIR installs the library as a package beside the module, where Slicer does not take its files for modules.
slicerMacroBuildScriptedModule(
  NAME MammoDensityLib
  SCRIPTS ${scripts}
  RESOURCES ${resources}
  WITH_SUBDIR
  )
