file(GLOB sources CONFIGURE_DEPENDS *.c)
hf_module(pyroscope SOURCES ${sources} PUBLIC hf_ingest PRIVATE hf_formats PkgConfig::JANSSON PkgConfig::XXHASH m)
