set(include_dir ${PROJECT_SOURCE_DIR}/agent/include)
# In the soname. It rises only if a program that was built with an earlier heapfleet.h would break.
set(abi 0)

# The parts that hold no hook, and so can be tested in any program.
hf_guest_module(probe SOURCES heap_table.c key_map.c lifetimes.c live_table.c lock.c sampler.c ticker.c
                PUBLIC hf_ledger_guest hf_unwind_guest)

add_library(libheapfleet SHARED complain.c dormant.c hooks_c.c hooks_cxx.c hooks_jemalloc.c hooks_process.c instance.c
            launch.c modules.c next.c record.c settings.c settings_names.c settings_uplink.c sites.c start.c work.c)
# The calls of heapfleet.h.
target_sources(libheapfleet PRIVATE collector.c heap_record.c heaps.c label_table.c labels.c sites_labelled.c)
# The allocator's statistics and free blocks.
target_sources(libheapfleet PRIVATE allocator_glibc.c allocator_jemalloc.c allocator_tcmalloc.c free_bins.c free_report.c
                                    statistics.c)
set_target_properties(libheapfleet PROPERTIES OUTPUT_NAME heapfleet VERSION ${PROJECT_VERSION} SOVERSION ${abi})
target_include_directories(libheapfleet PRIVATE ${include_dir})
target_link_libraries(libheapfleet PRIVATE hf_probe_guest)
# In every kind of build: the hooks must tail-call, or they would show in stacks, and bad_alloc must get through them.
# A compiler that knew malloc's meaning could turn one hook into a call of another.
target_compile_options(libheapfleet PRIVATE -O2 -fexceptions -fno-builtin-malloc -fno-builtin-calloc
                                            -fno-builtin-realloc -fno-builtin-free)
# Lazy binding would take the loader's locks, and kilobytes of stack, inside a hook.
target_link_options(libheapfleet PRIVATE LINKER:-z,now,-z,nodelete,-z,defs,--gc-sections,--as-needed)
# Waking a hook writes to the table of versions, so that shares no page with code.
target_link_options(libheapfleet PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/dormant.map,-z,separate-code)
set_target_properties(libheapfleet PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/dormant.map)

add_library(heapfleet_link_stub MODULE stub.c)
set_target_properties(heapfleet_link_stub PROPERTIES OUTPUT_NAME heapfleet-link
                                                     LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/heapfleet)
target_link_options(heapfleet_link_stub PRIVATE LINKER:-soname,libheapfleet.so.${abi})
add_dependencies(libheapfleet heapfleet_link_stub)

# The build tree has the same shape as an installation, so one relocatable file serves both.
configure_file(heapfleet.pc.in ${PROJECT_BINARY_DIR}/lib/pkgconfig/heapfleet.pc @ONLY)
configure_file(${include_dir}/heapfleet.h ${PROJECT_BINARY_DIR}/include/heapfleet.h COPYONLY)
install(TARGETS libheapfleet LIBRARY DESTINATION lib)
install(TARGETS heapfleet_link_stub LIBRARY DESTINATION lib/heapfleet)
install(FILES ${PROJECT_BINARY_DIR}/lib/pkgconfig/heapfleet.pc DESTINATION lib/pkgconfig)
install(FILES ${include_dir}/heapfleet.h DESTINATION include)

# heapfleet::agent does what the pkg-config flags do. As a link option the stub precedes every library, so the agent
# comes before an allocator in whatever order the two are named. CMake makes a run path of the link directory.
add_library(hf_agent INTERFACE)
add_library(heapfleet::agent ALIAS hf_agent)
set_target_properties(hf_agent PROPERTIES EXPORT_NAME agent)
target_include_directories(hf_agent INTERFACE $<BUILD_INTERFACE:${include_dir}> $<INSTALL_INTERFACE:include>)
target_link_directories(hf_agent INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/lib> $<INSTALL_INTERFACE:lib>)
set(stub $<BUILD_INTERFACE:$<TARGET_FILE:heapfleet_link_stub>>)
string(APPEND stub $<INSTALL_INTERFACE:$<INSTALL_PREFIX>/lib/heapfleet/libheapfleet-link.so>)
target_link_options(hf_agent INTERFACE -Wl,--push-state,--no-as-needed,${stub},--pop-state)
add_dependencies(hf_agent libheapfleet heapfleet-uplink)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(heapfleet-config-version.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS hf_agent EXPORT heapfleet-targets)
install(EXPORT heapfleet-targets NAMESPACE heapfleet:: FILE heapfleet-config.cmake DESTINATION lib/cmake/heapfleet)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/heapfleet-config-version.cmake DESTINATION lib/cmake/heapfleet)
