hf_module(uplink
  SOURCES backlog.c compose.c gauges.c journal.c journal_dir.c journal_file.c journal_image.c link.c log.c
          modules.c snapshots.c source.c stream.c symbolizer.c uplink.c
  PUBLIC hf_ledger hf_symbols hf_wire
  PRIVATE hf_endpoint hf_present PkgConfig::XXHASH)
hf_program(heapfleet-uplink SOURCES main.c LIBS hf_uplink hf_endpoint)
