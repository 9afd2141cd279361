file(GLOB sources CONFIGURE_DEPENDS *.c)
hf_module(analysis SOURCES ${sources} PUBLIC hf_summary PkgConfig::GLIB m)
