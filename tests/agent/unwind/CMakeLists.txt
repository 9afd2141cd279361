set(portable_source ${PROJECT_SOURCE_DIR}/agent/unwind/libgcc.c)
set(unwind_includes $<TARGET_PROPERTY:hf_unwind_guest,INTERFACE_INCLUDE_DIRECTORIES>)
set(private_libgcc -static-libgcc LINKER:--exclude-libs,libgcc_eh.a)

add_library(unwind_frames STATIC frames.c)
add_library(unwind_small_plugin MODULE plugin.c)
add_library(unwind_large_plugin MODULE plugin.c)
target_compile_definitions(unwind_small_plugin PRIVATE FRAME_BYTES=256)
target_compile_definitions(unwind_large_plugin PRIVATE FRAME_BYTES=1024)
target_compile_definitions(unwind_frames INTERFACE SMALL_PLUGIN="$<TARGET_FILE:unwind_small_plugin>"
                                                   LARGE_PLUGIN="$<TARGET_FILE:unwind_large_plugin>")
add_dependencies(unwind_frames unwind_small_plugin unwind_large_plugin)
set_target_properties(unwind_small_plugin unwind_large_plugin PROPERTIES LIBRARY_OUTPUT_DIRECTORY
                                                                         ${CMAKE_CURRENT_BINARY_DIR})

hf_test(test_unwind LIBS hf_unwind_guest unwind_frames Threads::Threads)
if(NOT HF_CACHED_UNWINDER)
  return()
endif()

# The same promises, of the walk that other architectures get.
add_executable(test_portable_unwind test_unwind.c ${portable_source})
target_include_directories(test_portable_unwind PRIVATE ${unwind_includes} ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_portable_unwind PRIVATE unwind_frames PkgConfig::CMOCKA Threads::Threads)
target_link_options(test_portable_unwind PRIVATE ${private_libgcc})
add_test(NAME test_portable_unwind COMMAND test_portable_unwind)

add_library(unwind_reference STATIC ${portable_source})
target_include_directories(unwind_reference PUBLIC ${unwind_includes} ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(unwind_reference PRIVATE hf_unwind=reference_unwind hf_unwind_forget=reference_forget
                                                    hf_unwind_is_in_handler=reference_is_in_handler)

hf_test(test_cached_unwind LIBS hf_unwind_guest unwind_reference unwind_frames Threads::Threads)
# Lazy binding would count towards the stack that a walk uses. The probe binds at start-up too.
target_link_options(test_cached_unwind PRIVATE LINKER:-z,now)

add_library(unwind_oracle MODULE oracle.c)
target_link_libraries(unwind_oracle PRIVATE hf_unwind_guest unwind_reference)
target_link_options(unwind_oracle PRIVATE ${private_libgcc})
set_target_properties(unwind_oracle PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
