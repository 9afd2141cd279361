hf_module(ingest SOURCES apply.c ingest.c placement.c PUBLIC hf_store PRIVATE Threads::Threads)
