hf_test(test_rollups LIBS hf_ingest hf_query)
