hf_test(test_shares LIBS hf_ingest)
