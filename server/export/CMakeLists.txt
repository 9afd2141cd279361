hf_module(export
  SOURCES csv.c folded.c numbers.c pprof.c pprof_tables.c samples.c
  PUBLIC hf_compare hf_query
  PRIVATE hf_formats hf_present PkgConfig::ZLIB m)
