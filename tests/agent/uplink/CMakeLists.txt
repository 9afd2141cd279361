hf_test(test_backlog LIBS hf_uplink)
hf_test(test_journal LIBS hf_uplink)
hf_test(test_gauges LIBS hf_uplink)

# For the end-to-end tests, which preload the probe into it. It is not sanitized, since ASan would hide its calls.
add_executable(scripted_host scripted_host.c)
target_compile_options(scripted_host PRIVATE -O2 -g -fno-optimize-sibling-calls)
target_link_options(scripted_host PRIVATE -Wl,--build-id)
