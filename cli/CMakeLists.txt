# Every file here is part of the command; a subcommand also needs its line in main.c.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
hf_module(cli
  SOURCES ${sources}
  PUBLIC hf_naming hf_present hf_wire
  PRIVATE hf_backup hf_endpoint hf_formats hf_http hf_store hf_summary hf_symbols hf_uplink)
hf_program(heapfleet SOURCES main.c LIBS hf_cli)
