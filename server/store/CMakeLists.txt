file(GLOB sources CONFIGURE_DEPENDS *.c)
hf_module(store SOURCES ${sources} PUBLIC hf_wire PRIVATE PkgConfig::LMDB PkgConfig::ZSTD)
