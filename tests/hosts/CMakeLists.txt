# Ordinary programs that know nothing of heapfleet, for the tests that run it on real hosts.
find_program(RUSTC rustc REQUIRED)

add_executable(catalog_cc catalog.cc)
target_compile_options(catalog_cc PRIVATE -O2 -g -std=gnu++17)
target_link_libraries(catalog_cc PRIVATE Threads::Threads)

add_executable(basket basket.cc)
target_compile_options(basket PRIVATE -O1 -g -std=gnu++17)

add_custom_command(OUTPUT catalog_rs COMMAND ${RUSTC} -O -g ${CMAKE_CURRENT_SOURCE_DIR}/catalog.rs -o catalog_rs
                   DEPENDS catalog.rs)
add_custom_target(rust_host ALL DEPENDS catalog_rs)

find_program(GO go REQUIRED)
add_custom_command(OUTPUT profiles_go
                   COMMAND ${CMAKE_COMMAND} -E env GOCACHE=${CMAKE_CURRENT_BINARY_DIR}/go-cache
                           ${GO} build -o profiles_go ${CMAKE_CURRENT_SOURCE_DIR}/profiles.go
                   DEPENDS profiles.go)
add_custom_target(go_host ALL DEPENDS profiles_go)

# One service in three builds. The last two rename a function and inline another, with and without debug information.
foreach(build storefront storefront_refactored storefront_refactored_bare)
  add_executable(${build} storefront.c)
  target_compile_options(${build} PRIVATE -O2 -g -fno-builtin -fno-optimize-sibling-calls)
  target_link_libraries(${build} PRIVATE hf_agent m)
endforeach()
target_compile_definitions(storefront_refactored PRIVATE REFACTORED)
target_compile_definitions(storefront_refactored_bare PRIVATE REFACTORED)
target_compile_options(storefront_refactored_bare PRIVATE -g0)

# The tests build these examples by their own makefiles. Here they get the project's warnings, and the linter their flags.
execute_process(COMMAND ocamlopt -where OUTPUT_VARIABLE ocaml_dir OUTPUT_STRIP_TRAILING_WHITESPACE)
add_library(runtime_examples OBJECT ${PROJECT_SOURCE_DIR}/examples/boehm/trees.c
                                    ${PROJECT_SOURCE_DIR}/examples/ocaml/heapfleet_stubs.c)
target_include_directories(runtime_examples SYSTEM PRIVATE ${ocaml_dir})
target_link_libraries(runtime_examples PRIVATE hf_agent)

# The tests build these in many ways. They are targets so that clang-tidy has flags for them.
add_executable(keeper EXCLUDE_FROM_ALL keeper.c)
add_executable(warehouse EXCLUDE_FROM_ALL warehouse.c)
add_library(loopback_only MODULE loopback_only.c)
set_target_properties(loopback_only PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_library(shifted_clock MODULE shifted_clock.c)
set_target_properties(shifted_clock PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_library(killed_copying MODULE killed_copying.c)
target_link_libraries(killed_copying PRIVATE PkgConfig::LMDB)
set_target_properties(killed_copying PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
