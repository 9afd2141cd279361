hf_test(test_corpus SOURCES import.c LIBS hf_formats)
target_compile_definitions(test_corpus PRIVATE CORPUS="${CMAKE_CURRENT_SOURCE_DIR}/corpus")

# scripts/fuzz sets the compiler and the flags for this.
if(CMAKE_C_FLAGS MATCHES fuzzer-no-link)
  add_executable(fuzz_import import.c)
  target_include_directories(fuzz_import PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(fuzz_import PRIVATE hf_formats -fsanitize=fuzzer)
  hf_sanitize(fuzz_import)
endif()
