# libiberty, the demangler, exists only as a static library, and parts of it are under the GPL. We call only
# cplus_demangle_v3 (GPL 2 or later) and rust_demangle (LGPL 2 or later), whose files both grant unlimited permission
# to link them into other programs. They bring in small helpers, such as safe-ctype, which Debian lists under the LGPL
# 2.1 or later: whoever ships our binaries passes on that licence and lets the recipient relink, as this source does.
find_library(IBERTY_LIBRARY iberty REQUIRED)

hf_module(symbols
  SOURCES
    call_sites.c dwarf_index.c dwarf_names.c elf_file.c inspect.c name_table.c name_table_writer.c names.c range_index.c
    symbol_table.c symbols.c worker.c
  PUBLIC hf_base PkgConfig::GLIB
  PRIVATE PkgConfig::DW PkgConfig::ZLIB ${IBERTY_LIBRARY})
