file(GLOB sources CONFIGURE_DEPENDS *.c)
hf_module(cluster
  SOURCES ${sources}
  PUBLIC hf_base hf_ingest hf_naming PkgConfig::GLIB PkgConfig::NATS
  PRIVATE hf_endpoint PkgConfig::XXHASH PkgConfig::YAJL PkgConfig::ZSTD)
