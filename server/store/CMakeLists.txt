hf_module(store
  SOURCES block.c columns.c copy.c db.c details.c expire.c horizons.c instances.c live_state.c log.c packed.c
          notes.c quotas.c records.c retention.c rollup.c scan.c stacks.c store.c sweep.c tending.c view.c writer.c
  PUBLIC hf_wire
  PRIVATE PkgConfig::LMDB PkgConfig::ZSTD)
target_compile_options(hf_store PRIVATE -ffp-contract=off) # See plain.h.
target_sources(hf_store PRIVATE block_sum.c claims.c live_sum.c memos.c packed_sketch.c rollup_sums.c terse.c terse_of_profile.c)
target_sources(hf_store PRIVATE id_map.c merged.c merged_errands.c merged_stacks.c share.c)
