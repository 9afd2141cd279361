hf_module(ingest
  SOURCES apply.c folding.c ingest.c intake.c numbering.c placement.c roller.c shares.c upkeep.c
  PUBLIC hf_store
  PRIVATE Threads::Threads)
