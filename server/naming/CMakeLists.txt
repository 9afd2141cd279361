hf_module(naming SOURCES debuginfod.c indexer.c library.c spool.c PUBLIC hf_symbols PRIVATE hf_endpoint)
