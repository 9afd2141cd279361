# Ordinary programs that know nothing of heapfleet, for the tests that run it on real hosts.
find_program(RUSTC rustc REQUIRED)

add_executable(catalog_cc catalog.cc)
target_compile_options(catalog_cc PRIVATE -O2 -g)
target_link_libraries(catalog_cc PRIVATE Threads::Threads)

add_custom_command(OUTPUT catalog_rs COMMAND ${RUSTC} -O -g ${CMAKE_CURRENT_SOURCE_DIR}/catalog.rs -o catalog_rs
                   DEPENDS catalog.rs)
add_custom_target(rust_host ALL DEPENDS catalog_rs)
