hf_test(test_present LIBS hf_present)
