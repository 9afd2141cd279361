hf_guest_module(unwind SOURCES libgcc.c)
# Only for the header of limits: nothing of hf_base is linked into a host.
target_include_directories(hf_unwind_guest PUBLIC $<TARGET_PROPERTY:hf_base,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_options(hf_unwind_guest INTERFACE -static-libgcc LINKER:--exclude-libs,libgcc_eh.a)
