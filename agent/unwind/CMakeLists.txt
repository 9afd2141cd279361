option(HEAPFLEET_PORTABLE_UNWINDER "Unwind with libgcc on x86-64 too, as on other architectures" OFF)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND CMAKE_SIZEOF_VOID_P EQUAL 8 AND NOT HEAPFLEET_PORTABLE_UNWINDER)
  hf_guest_module(unwind SOURCES x86_64/cfi.c x86_64/eh_frame.c x86_64/expression.c x86_64/general.c x86_64/readable.c
                                 x86_64/rules.c x86_64/trail.c x86_64/walk.c)
  # Pairing neighbouring stores in vector registers takes more instructions than it saves.
  target_compile_options(hf_unwind_guest PRIVATE -fno-tree-slp-vectorize)
  set(HF_CACHED_UNWINDER ON PARENT_SCOPE)
else()
  hf_guest_module(unwind SOURCES libgcc.c)
  target_link_options(hf_unwind_guest INTERFACE -static-libgcc LINKER:--exclude-libs,libgcc_eh.a)
endif()
# Only for the header of limits: nothing of hf_base is linked into a host.
target_include_directories(hf_unwind_guest PUBLIC $<TARGET_PROPERTY:hf_base,INTERFACE_INCLUDE_DIRECTORIES>)
