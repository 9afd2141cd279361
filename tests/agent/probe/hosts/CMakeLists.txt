# Hosts for tests/e2e/test_probe*.py and test_host_safety*.py. Every call that they make must stay as it is written.
add_compile_options(-O1 -g -fno-builtin -fno-optimize-sibling-calls $<$<C_COMPILER_ID:GNU>:-Wno-use-after-free>)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_CXX_STANDARD 17)

add_library(first_plugin MODULE plugin.c)
add_library(second_plugin MODULE plugin.c)
target_compile_definitions(first_plugin PRIVATE FRAME_BYTES=512)
target_compile_definitions(second_plugin PRIVATE FRAME_BYTES=2048)
add_library(cxx_plugin MODULE cxx_plugin.cc)
add_library(static_cxx_plugin MODULE cxx_plugin.cc)
target_link_options(static_cxx_plugin PRIVATE -static-libstdc++)
add_library(own_new_plugin MODULE own_new_plugin.cc)
add_library(jemalloc_plugin MODULE jemalloc_plugin.c)
target_link_libraries(jemalloc_plugin PRIVATE jemalloc)
add_library(weak_plugin MODULE weak_plugin.c)
target_link_options(weak_plugin PRIVATE LINKER:-z,relro,-z,now)
add_library(no_mprotect MODULE no_mprotect.c)
add_library(early MODULE early.c)
add_library(stepping_clock MODULE stepping_clock.c)

# The tests link this themselves, with the flags that users are given.
add_library(entry_points STATIC entry_points.cc)
target_compile_options(entry_points PRIVATE -std=gnu++17 -fsized-deallocation) # clang-tidy needs it spelled out.

add_library(scenarios OBJECT code.c counting.c forks.c host.c surroundings.c threads.c)
target_compile_definitions(scenarios PRIVATE FIRST_PLUGIN="$<TARGET_FILE:first_plugin>"
                                             SECOND_PLUGIN="$<TARGET_FILE:second_plugin>")
foreach(program host linked_host)
  add_executable(${program})
  target_link_libraries(${program} PRIVATE scenarios Threads::Threads)
  set_target_properties(${program} PROPERTIES ENABLE_EXPORTS ON)
endforeach()
target_link_libraries(linked_host PRIVATE hf_agent)
target_link_options(linked_host PRIVATE -no-pie)

add_executable(memory_host asking.c heap_shapes.c host.c)
target_link_libraries(memory_host PRIVATE hf_agent Threads::Threads m)
set_target_properties(memory_host PROPERTIES ENABLE_EXPORTS ON)

add_custom_target(probe_hosts DEPENDS host linked_host entry_points first_plugin second_plugin cxx_plugin
                                      static_cxx_plugin own_new_plugin early stepping_clock ledger_dump libheapfleet
                                      memory_host jemalloc_plugin weak_plugin no_mprotect)
