file(GLOB sources CONFIGURE_DEPENDS *.c)
hf_module(query SOURCES ${sources} PUBLIC hf_analysis hf_naming hf_store PRIVATE m PkgConfig::XXHASH)
