file(GLOB sources CONFIGURE_DEPENDS *.c)
hf_module(cluster
  SOURCES ${sources}
  PUBLIC hf_base PkgConfig::GLIB PkgConfig::NATS
  PRIVATE hf_endpoint PkgConfig::XXHASH)
