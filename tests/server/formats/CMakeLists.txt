hf_test(test_sites LIBS hf_formats)
