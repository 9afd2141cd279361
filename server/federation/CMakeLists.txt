file(GLOB sources CONFIGURE_DEPENDS *.c)
hf_module(federation SOURCES ${sources} PUBLIC hf_cluster hf_store)
