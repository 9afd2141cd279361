# The three kinds of target that the tree is made of: modules, programs and unit tests.
add_compile_definitions(_GNU_SOURCE HF_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -ffunction-sections -fdata-sections)
if(HEAPFLEET_WERROR)
  add_compile_options(-Werror)
endif()

function(hf_sanitize target)
  if(HEAPFLEET_SANITIZE)
    set(flags -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    target_compile_options(${target} PRIVATE ${flags} -O1 -g1) # Compiles in under half the time.
    target_link_options(${target} PRIVATE ${flags})
  endif()
endfunction()

function(hf_library target name)
  cmake_parse_arguments(ARG "" "" "SOURCES;PUBLIC;PRIVATE" ${ARGN})
  # A module's headers are reachable as "<name>/x.h" only through a link that comes with its target, so that
  # including a module without depending on it fails the build.
  set(include_dir ${PROJECT_BINARY_DIR}/modules/${name})
  file(MAKE_DIRECTORY ${include_dir})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_dir}/${name} SYMBOLIC)
  add_library(${target} STATIC ${ARG_SOURCES})
  target_include_directories(${target} PUBLIC ${include_dir})
  target_link_libraries(${target} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# hf_module(<name> SOURCES ... [PUBLIC libs...] [PRIVATE libs...]) makes the static library hf_<name>.
function(hf_module name)
  hf_library(hf_${name} ${name} ${ARGN})
  hf_sanitize(hf_${name})
endfunction()

# hf_guest_module(...) takes the same arguments and makes hf_<name>_guest, for linking into the probe. It is never
# sanitized, because ASan replaces the allocator that the probe must sit in front of.
function(hf_guest_module name)
  hf_library(hf_${name}_guest ${name} ${ARGN})
endfunction()

# hf_program(<name> SOURCES ... LIBS ...) makes bin/<name>.
function(hf_program name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBS" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_LIBS})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  hf_sanitize(${name})
  install(TARGETS ${name} RUNTIME DESTINATION bin)
endfunction()

# hf_test(<name> [SOURCES more...] LIBS ...) makes a cmocka test of <name>.c and registers it with ctest.
function(hf_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBS" ${ARGN})
  add_executable(${name} ${name}.c ${ARG_SOURCES})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE ${ARG_LIBS} PkgConfig::CMOCKA m)
  hf_sanitize(${name})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT G_SLICE=always-malloc)
endfunction()
