hf_test(test_leak LIBS hf_analysis)
