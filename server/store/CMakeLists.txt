hf_module(store
  SOURCES block.c columns.c copy.c db.c details.c expire.c horizons.c instances.c live_state.c log.c packed.c
          notes.c quotas.c records.c retention.c rollup.c scan.c stacks.c store.c sweep.c tending.c view.c writer.c
  PUBLIC hf_wire
  PRIVATE PkgConfig::LMDB PkgConfig::ZSTD)
set_source_files_properties(packed.c PROPERTIES COMPILE_OPTIONS -ffp-contract=off)
target_sources(hf_store PRIVATE id_map.c merged.c merged_errands.c merged_stacks.c share.c)
