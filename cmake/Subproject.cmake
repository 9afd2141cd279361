# Inside another project's build, as with FetchContent. What suits that project's own code is kept from the agent, which
# must be optimised, and whose hooks cannot be instrumented or merged across files.
foreach(property COMPILE_OPTIONS LINK_OPTIONS)
  set_property(DIRECTORY PROPERTY ${property} "")
endforeach()
add_compile_options(-O2 -fno-lto -fno-sanitize=all)
add_link_options(-fno-sanitize=all)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)
set(CMAKE_UNITY_BUILD OFF)
# The library finds the uplink by its name and place.
set(CMAKE_DEBUG_POSTFIX "")
