hf_test(test_present LIBS hf_present)

# scripts/demo builds the example as a user would. This holds it to the tree's warnings and linters too.
file(GLOB checkout_sources ${PROJECT_SOURCE_DIR}/examples/checkout/*.c)
add_executable(checkout ${checkout_sources})
target_link_libraries(checkout PRIVATE hf_agent PkgConfig::MHD)
