file(GLOB sources CONFIGURE_DEPENDS *.c)
hf_module(formats SOURCES ${sources} PUBLIC hf_wire PkgConfig::GLIB PRIVATE hf_present PkgConfig::XXHASH m)
