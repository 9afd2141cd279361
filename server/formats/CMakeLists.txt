set(generated ${PROJECT_BINARY_DIR}/generated/formats)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/pprof.pb-c.c ${generated}/pprof.pb-c.h
  COMMAND ${PROTOC_C} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --c_out=${generated} pprof.proto
  DEPENDS pprof.proto)

file(GLOB sources CONFIGURE_DEPENDS *.c)
hf_module(formats SOURCES ${sources} ${generated}/pprof.pb-c.c
  PUBLIC hf_wire PkgConfig::GLIB PkgConfig::JANSSON
  PRIVATE hf_present hf_symbols PkgConfig::YAJL PkgConfig::EXPAT PkgConfig::XXHASH PkgConfig::ZSTD PkgConfig::ZLIB m)
target_include_directories(hf_formats SYSTEM PUBLIC ${generated})
