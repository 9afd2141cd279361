hf_test(test_backlog LIBS hf_uplink)
hf_test(test_journal LIBS hf_uplink)
hf_test(test_gauges LIBS hf_uplink)

# For the end-to-end tests, which preload the probe into them. They are not sanitized: ASan would hide their calls.
foreach(host scripted_host timed_host)
  add_executable(${host} ${host}.c)
  target_compile_options(${host} PRIVATE -O2 -g -fno-optimize-sibling-calls)
  target_link_options(${host} PRIVATE -Wl,--build-id)
endforeach()

add_executable(header_host header_host.c)
target_compile_options(header_host PRIVATE -O1 -g -fno-optimize-sibling-calls)
target_link_libraries(header_host PRIVATE hf_agent Threads::Threads)
