hf_test(test_rollups LIBS hf_ingest hf_query)
hf_test(test_packed LIBS hf_store)
hf_test(test_retention LIBS hf_ingest hf_query PkgConfig::LMDB PkgConfig::ZSTD)
