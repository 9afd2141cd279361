hf_test(test_present LIBS hf_present)

# scripts/demo builds the examples as a user would. This holds them to the tree's warnings and linters too.
foreach(example checkout pricing)
  file(GLOB sources ${PROJECT_SOURCE_DIR}/examples/${example}/*.c)
  add_executable(${example} ${sources})
  target_link_libraries(${example} PRIVATE hf_agent PkgConfig::MHD)
endforeach()
