find_program(PROTOC_C protoc-c REQUIRED)
set(generated ${PROJECT_BINARY_DIR}/generated/wire)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/heapfleet.pb-c.c ${generated}/heapfleet.pb-c.h
  COMMAND ${PROTOC_C} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --c_out=${generated} heapfleet.proto
  DEPENDS heapfleet.proto)

hf_module(wire
  SOURCES ack.c decode.c decode_details.c decode_identity.c decode_rows.c decode_stacks.c decoder.c encode.c
          encode_details.c encode_plain.c encode_rows.c keys.c ${generated}/heapfleet.pb-c.c
  PUBLIC hf_summary PkgConfig::PROTOBUF_C PkgConfig::GLIB
  PRIVATE PkgConfig::XXHASH)
target_include_directories(hf_wire SYSTEM PUBLIC ${generated})
