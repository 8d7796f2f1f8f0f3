cmake_minimum_required(VERSION 3.16.3...3.28.0 FATAL_ERROR)

project(MammoDensity)

# The project has no public address yet: docs/slicer.md says where to replace the placeholder. The extensions index
# reads these lines as text, so each URL is written out.
set(EXTENSION_HOMEPAGE "https://REPOSITORY-URL.invalid/SlicerMammoDensity")
set(EXTENSION_CONTRIBUTORS "The MammoDensity contributors")
set(EXTENSION_DESCRIPTION "Mammographic density, as a BI-RADS category and a VAS percentage, with uncertainty that can be calibrated to your site. The default models are for non-commercial use only, and their first use downloads an 88 MB backbone from huggingface.co; no image leaves the computer. Research use only. Not a medical device.")
set(EXTENSION_ICONURL "https://REPOSITORY-URL.invalid/SlicerMammoDensity/raw/main/MammoDensity/Resources/Icons/MammoDensity.png")
set(EXTENSION_SCREENSHOTURLS "https://REPOSITORY-URL.invalid/SlicerMammoDensity/raw/main/docs/images/panel.png")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# Sets `scripts` and `resources` to every file under the current folder, so that no list can fall behind.
macro(mammodensity_find_files)
  file(GLOB_RECURSE resources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" "*")
  list(FILTER resources EXCLUDE REGEX "(^|/)(\\.|__pycache__/|CMakeLists\\.txt$)")
  set(scripts ${resources})
  list(FILTER scripts INCLUDE REGEX "\\.py$")
  list(FILTER resources EXCLUDE REGEX "\\.py$")
endmacro()

add_subdirectory(MammoDensity)
add_subdirectory(MammoDensityLib)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
