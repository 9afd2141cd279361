hf_module(ledger SOURCES layout.c reader.c reader_allocator.c reader_bad_calls.c reader_collector.c reader_history.c
                         reader_sketches.c reader_stacks.c reader_tables.c spool.c spool_dir.c
          PUBLIC hf_wire PkgConfig::GLIB)
hf_guest_module(ledger SOURCES layout.c spool_dir.c spool_host.c writer.c writer_allocator.c writer_calls.c
                               writer_lifetimes.c writer_timeline.c
                PUBLIC hf_summary_guest)
